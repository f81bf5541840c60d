import { existsSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, it } from "vitest"
import { turnsOf } from "../contract/delivery.ts"
import { using } from "../support/cleanup.ts"
import { until } from "../support/hosts/wait.ts"
import { makeScript, messagesIn, resultJson } from "../support/script.ts"
import { realTeam } from "../support/team.ts"

describe("real DSH and real Codex", () => {
  it("ask each other, answer questions, write to groups and search their mail", async () => {
    const team = await using(realTeam())
    const { script } = team
    const [session, thread] = [await team.session("Session"), await team.thread("Thread")]
    for (const [asker, worker] of [
      [session, thread],
      [thread, session],
    ]) {
      const work = script.plan(
        { tool: "relay_ask", args: { to: asker.id, body: "Which file?" } },
        ({ toolResult }) => ({
          text: `No leak in ${resultJson(toolResult).answer}.`,
        }),
      )
      const waited = Promise.withResolvers<string>()
      await asker.prompt(
        script.plan(
          { tool: "relay_ask", args: { to: worker.id, body: `${work} 请检查内存泄漏` } },
          ({ toolResult }) => ({
            tool: "relay_send",
            args: { to: worker.id, replyTo: resultJson(toolResult).question.id, body: "main.c" },
          }),
          { tool: "relay_wait", args: {} },
          ({ toolResult }) => (waited.resolve(toolResult), { text: "Called." }),
        ),
      )
      const [result] = resultJson(await waited.promise).tasks
      expect(result).toMatchObject({ state: "answered", answer: "No leak in main.c." })
      await team.dsh.member(asker.id, ({ presence }) => presence === "idle")
      expect(resultJson(await asker.call("relay_history", { query: "内存", limit: 1 })).messages).toMatchObject([
        { id: result.id },
      ])
      const { copies } = resultJson(await asker.call("relay_send", { to: "@all", body: "To all" }))
      await team.dsh.reaches(copies.find(({ to }) => to === worker.id).id, "accepted")
      await team.dsh.member(worker.id, ({ presence }) => presence === "idle")
    }
    expect(
      script.requests.filter(({ text }) => messagesIn(text).some(({ body }) => /No leak|Which file|main.c/.test(body))),
    ).toEqual([])
  })

  it("keep a task open that they took from the inbox, and stop a cancelled one while a steer waits", async () => {
    const { script, dsh, session, thread } = await using(realTeam())
    for (const worker of [await session("Session"), await thread("Thread", { sandbox: "danger-full-access" })]) {
      const [before, after] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()]
      const mark = script.plan(
        () => before.promise.then(() => ({ tool: "relay_inbox", args: {} })),
        () => after.promise.then(() => ({ text: "A private answer." })),
      )
      await worker.prompt(mark)
      await script.heard(mark)
      const pulled = await dsh.send(worker.id, "Question", { kind: "task" })
      before.resolve()
      await dsh.reaches(pulled.id, "accepted")
      await sleep(300)
      expect((await dsh.message(pulled.id)).outcome).toBeUndefined()
      after.resolve()
      expect((await dsh.taskIs(pulled.id, "waiting")).reason).toContain("user is writing")
      await dsh.alice("cancel", { id: pulled.id })

      // A sandboxed command has a temporary directory of its own, so the file lies in the worker's.
      const started = join((await dsh.member(worker.id)).cwd, "started")
      const task = await dsh.send(worker.id, script.plan({ shell: `touch ${started}; sleep 100` }), { kind: "task" })
      await until("the command to run", () => existsSync(started))
      const steer = await dsh.send(worker.id, "One more thing", { mode: "steer" })
      await dsh.reaches(steer.id, "delivering")
      await dsh.alice("cancel", { id: task.id })
      await dsh.reaches(steer.id, "accepted")
      expect((await turnsOf(worker)).at(-1)).toContain("One more thing")
    }
  })

  it("wake an asker that was stopped or killed while it waited, once", async () => {
    const team = await using(realTeam())
    const { script, dsh } = team
    const [session, thread] = [await team.session("Session"), await team.thread("Thread")]
    const cases = [
      { asker: session, worker: thread, cut: session.stop },
      { asker: thread, worker: session, cut: thread.stop },
      { asker: session, worker: thread, cut: () => dsh.restart("SIGKILL") },
    ]
    for (const [index, { asker, worker, cut }] of cases.entries()) {
      const work = script.hold()
      await asker.prompt(script.call("relay_ask", { to: worker.id, body: work.mark }).mark)
      await work.started
      await cut()
      await sleep(300)
      work.release({ text: `Late ${index}` })
      await script.heard(`Late ${index}`)
      await dsh.member(asker.id, ({ presence }) => presence === "idle")
      expect((await turnsOf(asker)).flat().filter((body) => body === `Late ${index}`)).toHaveLength(1)
    }
  })

  it("are stopped when they thank each other for ever, and go on when the person says so", async () => {
    const script = makeScript(({ text, toolResult }) => {
      const from = toolResult === undefined ? messagesIn(text)[0]?.from : undefined
      return from ? { tool: "relay_send", args: { to: from, body: "Thank you!" } } : { text: "Done." }
    })
    const team = await using(realTeam({ maxHops: 5 }, { script }))
    const [session, thread] = [await team.session("Session"), await team.thread("Thread")]
    const live = await team.dsh.host().watch()
    const wakes = async () => (await team.dsh.health()).counts.accepted
    await session.call("relay_send", { to: thread.id, body: "Thank you!" })
    const card = await live.next("question/requested")
    expect([JSON.stringify(card), await wakes()]).toEqual([expect.stringContaining("keep waking each other"), 5])
    await team.dsh.host().answerQuestion(card, [{ id: "relay-decision", selected: ["Allow"] }])
    await live.next("question/requested")
    expect(await wakes()).toBe(10)
    live.close()
  })

  it("hold a sandbox's mail to full access, a fresh thread's included, until the person allows it", async () => {
    const team = await using(realTeam())
    const { dsh, codex } = team
    const [weakSession, strongSession, weakThread] = [
      await team.session("Weak"),
      await team.session("Strong"),
      await team.thread("Weak thread"),
    ]
    const strongThread = await codex.open(undefined, { sandbox: "danger-full-access" })
    await dsh.member(strongThread.nativeId)
    await dsh.host().command(strongSession.nativeId, "/permission danger-full-access")
    const live = await dsh.host().watch()

    for (const [from, to, venue] of [
      [weakSession, strongThread, weakSession],
      [weakThread, strongSession, strongSession],
    ]) {
      const sent = resultJson(await from.call("relay_send", { to: to.nativeId, body: "Do it" }))
      const card = await live.next("question/requested")
      expect([card.sessionId, (await dsh.message(sent.id)).held, await turnsOf(to)]).toEqual([
        venue.nativeId,
        "consent",
        [],
      ])
      await dsh.host().answerQuestion(card, [{ id: "relay-decision", selected: ["Allow"] }])
      await dsh.reaches(sent.id, "accepted")
      await dsh.reaches(resultJson(await from.call("relay_send", { to: to.nativeId, body: "Again" })).id, "accepted")
    }
    await until("no approval to be left", async () => (await dsh.operator("approvals")).approvals.length === 0)
    live.close()
  })
})
