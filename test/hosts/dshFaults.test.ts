import { readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, it } from "vitest"
import { historyOf } from "../../src/testing/FakeDsh.ts"
import { join as joinSession, turnsOf } from "../contract/delivery.ts"
import { serve, using } from "../support/cleanup.ts"
import { whileNoCommit } from "../support/hosts/disk.ts"
import { projectRoot } from "../support/hosts/paths.ts"
import { descendants } from "../support/hosts/processes.ts"
import { freePort, until } from "../support/hosts/wait.ts"
import { realCodex } from "../support/realCodex.ts"
import { realDsh, relayRow } from "../support/realDsh.ts"
import { managedCodex } from "../support/roundTrip.ts"
import { resultJson } from "../support/script.ts"

async function started(config?: object) {
  const dsh = await using(realDsh(config))
  await dsh.listening()
  return dsh
}

describe("input that real DSH holds but has not read", () => {
  it.each(["SIGKILL", "SIGTERM"] as const)("arrives once after %s, and the backlog in order", async (signal) => {
    const dsh = await started()
    const session = await joinSession(dsh, "Victim")
    const hold = await session.busy()
    const steer = await dsh.send(session.id, "pending", { mode: "steer" })
    await dsh.reaches(steer.id, "delivering")
    const backlog = []
    for (const body of ["1", "2", "3", "4", "5"]) backlog.push(await dsh.send(session.id, body))
    // By then DSH has written its inbox, so after SIGKILL the steer is parked in it.
    await sleep(500)
    await dsh.restart(signal)
    for (const { id } of [steer, ...backlog]) await dsh.reaches(id, "accepted")
    await session.is("idle")
    await dsh.host().chat(session.nativeId, "last")
    expect((await session.turns()).flat()).toEqual([hold.mark, "pending", "1", "2", "3", "4", "5", "last"])
  })

  it("is discarded, and its sender told, when the user removes it", async () => {
    const dsh = await started()
    const session = await joinSession(dsh, "Picky")
    const hold = await session.busy()
    const steer = await dsh.send(session.id, "unwanted", { mode: "steer" })
    const itemId = await until(
      "DSH to hold it",
      async () => /relay-[\w-]{36}/.exec(JSON.stringify(await dsh.host().events(session.nativeId)))?.[0],
    )
    await dsh.host().rpc("session.updateQueue", { sessionId: session.nativeId, itemId, action: { kind: "remove" } })
    hold.release()
    expect((await dsh.replyTo(steer.id)).body).toMatch(/user removed/)
    expect((await dsh.message(steer.id)).state).toBe("discarded")
    expect((await session.turns()).flat()).toEqual([hold.mark])
  })
})

describe("real DSH beside other hosts", () => {
  it("shows as unreachable while it is frozen, and nothing counts as accepted", async () => {
    const relay = await serve()
    const dsh = await started({ home: relay.home })
    const session = await joinSession(dsh, "Frozen")
    await whileNoCommit(relay.home, () => dsh.host().signal("SIGSTOP"))
    const sent = await dsh.send(session.id, "hello")
    await session.is("unreachable")
    expect(await dsh.message(sent.id)).toMatchObject({
      state: "queued",
      waitingFor: expect.stringMatching(/not answering/),
    })
    dsh.host().signal("SIGCONT")
    await dsh.reaches(sent.id, "accepted")
  })

  it("lets two profiles' sessions talk, wakes a session in one of them only, and fails over", async () => {
    const codex = await using(realCodex())
    const config = { ...managedCodex(codex), bridgePort: await freePort() }
    const dsh = await started(config)
    const sleeper = await dsh.open("Sleeper")
    await dsh.host().chat(sleeper.nativeId, "hello")
    await dsh.home.addProfile("second")
    await dsh.home.addBundle(projectRoot, "second")
    await dsh.home.writePatch([relayRow(config)], "second")
    await dsh.restart("SIGTERM")
    const [first, second] = [dsh.host(), await dsh.boot("second")]

    const theirs = await second.createSession()
    const mine = await dsh.open("Mine")
    await dsh.member(theirs)
    await dsh.reaches(resultJson(await dsh.callTool(mine, "relay_send", { to: theirs, body: "across" })).id, "accepted")
    const call = dsh.script.call("relay_send", { to: "Mine", body: "and back" })
    await second.chat(theirs, call.mark)
    await dsh.script.heard("\nand back\n")

    for (const body of ["one", "two"]) await dsh.reaches((await dsh.send("Sleeper", body)).id, "accepted")
    expect(dsh.script.requests.filter(({ text }) => /\n(one|two)\n/.test(text))).toHaveLength(2)

    await first.stop("SIGKILL")
    await dsh.listening()
    for (const to of ["codex", "Mine", "Sleeper"]) await dsh.reaches((await dsh.send(to, "three")).id, "accepted")
    const history = historyOf(await second.events(sleeper.nativeId))
    expect(await turnsOf({ ...sleeper, history: async () => history })).toEqual([
      ["hello"],
      ["one"],
      ["two"],
      ["three"],
    ])
  })
})

describe("real DSH", () => {
  it("keeps running over a corrupt journal, and the relay starts once that is moved aside", async () => {
    const dsh = await started()
    const session = await dsh.open("Unbothered")
    const journal = join(dsh.relayHome, "journal.sqlite")
    const garbage = "not a database ".repeat(1000)
    await dsh.restart("SIGTERM", async () => writeFileSync(journal, garbage), { relay: false })
    expect(await dsh.callTool(session, "relay_members")).toMatch(/not running.*is damaged.*move it/)
    expect(readFileSync(journal, "utf8")).toBe(garbage)
    rmSync(journal)
    await dsh.listening()
  })

  it("is left with no file, port or child of the relay's after fifty reloads", async () => {
    const codex = await using(realCodex())
    const config = { ...managedCodex(codex), bridgePort: await freePort() }
    const dsh = await started(config)
    const session = await joinSession(dsh, "Steady")
    const { pid } = dsh.host()
    const status = () => JSON.parse(readFileSync(join(dsh.relayHome, "status.json"), "utf8"))
    const sent = []
    for (let reload = 1; reload <= 50; reload++) {
      sent.push(await dsh.send(session.id, `${reload}`))
      await until(`reload ${reload}`, async () => {
        // DSH can miss a change that follows the last one closely.
        await dsh.home.writePatch([relayRow({ ...config, maxHops: 100 + reload })])
        return until("it to apply", () => status().settings.maxHops === 100 + reload && status().bridgeUrl, 3000).catch(
          () => false,
        )
      })
      await dsh.listening()
    }
    for (const { id } of sent) await dsh.reaches(id, "accepted")
    expect((await session.turns()).flat()).toEqual(sent.map((_, index) => `${index + 1}`))

    const url = await dsh.listening()
    await dsh.home.writePatch([])
    const openFiles = () =>
      readdirSync(`/proc/${pid}/fd`).map((fd) => {
        try {
          return readlinkSync(`/proc/${pid}/fd/${fd}`)
        } catch {
          return ""
        }
      })
    await until(
      "the relay to let go",
      () => descendants(pid).length === 0 && !openFiles().some((file) => file.startsWith(dsh.relayHome)),
    )
    await expect(fetch(url)).rejects.toThrow()
    expect(await dsh.host().stop()).toEqual({ code: 0, signal: null })
  })
})
