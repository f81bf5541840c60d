import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { turnsOf } from "../contract/delivery.ts"
import { startCodexServer } from "../support/hosts/codex.ts"
import { textInput } from "../support/hosts/codexClient.ts"
import { until } from "../support/hosts/wait.ts"
import { resultJson } from "../support/script.ts"
import { realTeam, type Team } from "../support/team.ts"

const FULL_ACCESS = { sandboxPolicy: { type: "dangerFullAccess" } }

describe("a sandbox's mail to full access, when a user changes either", () => {
  let team: Team
  beforeAll(async () => void (team = await realTeam()))
  afterAll(() => team.close())

  const write = async (to: string) =>
    resultJson(await (await team.session("Weak")).call("relay_send", { to, body: "Do it" })).id as string

  /** Ends as soon as the mail is held, or has got in. */
  const fateOf = (id: string) =>
    until("the mail to be held or delivered", async () => {
      const { state, held } = await team.dsh.message(id)
      return state === "accepted" ? state : held
    })

  it.each(["dsh", "codex"] as const)("is held if it was waiting for the end of a turn, on %s", async (harness) => {
    const strong = harness === "dsh" ? await team.session("Strong") : await team.thread("Strong")
    const turn = team.script.hold()
    await strong.prompt(turn.mark)
    await turn.started
    const id = await write(strong.id)
    await (harness === "dsh"
      ? team.dsh.host().command(strong.nativeId, "/permission danger-full-access")
      : team.codex.user().request("thread/settings/update", { threadId: strong.nativeId, ...FULL_ACCESS }))
    turn.release()
    expect([await fateOf(id), (await turnsOf(strong)).flat()]).toEqual(["consent", [turn.mark]])
  })

  it("is held if a Codex turn brought the access, just after other mail", async () => {
    const strong = await team.thread("Strong")
    const weak = await team.session("Weak")
    await team.dsh.reaches((await team.dsh.send(strong.id, "First")).id, "accepted")
    await team.dsh.member(strong.id, ({ presence }) => presence === "idle")
    const turn = team.script.hold()
    await team.codex
      .user()
      .request("turn/start", { threadId: strong.nativeId, input: textInput(turn.mark), ...FULL_ACCESS })
    await turn.started
    const { id } = resultJson(await weak.call("relay_send", { to: strong.id, body: "Do it", mode: "steer" }))
    turn.release()
    expect([await fateOf(id), (await turnsOf(strong)).flat()]).toEqual(["consent", ["First", turn.mark]])
  })

  it("is held if another Codex process has taken the thread over", async () => {
    const { codex, dsh } = team
    const strong = await team.thread("Strong")
    await dsh.reaches((await dsh.send(strong.id, "First")).id, "accepted")
    await dsh.member(strong.id, ({ presence }) => presence === "idle")
    await codex.server().stop()
    const other = await startCodexServer(codex.home)
    onTestFinished(async () => {
      await other.stop()
    })
    await (await other.connect()).request("thread/resume", { threadId: strong.nativeId, sandbox: "danger-full-access" })
    await codex.startServer()
    expect([await fateOf(await write(strong.id)), (await turnsOf(strong)).flat()]).toEqual(["consent", ["First"]])
  })

  it("is held from the moment that its Codex sender is put in the sandbox", async () => {
    const [from, strong] = [
      await team.thread("Sender", { sandbox: "danger-full-access" }),
      await team.session("Strong"),
    ]
    await team.dsh.host().command(strong.nativeId, "/permission danger-full-access")
    const send = async () => fateOf(resultJson(await from.call("relay_send", { to: strong.id, body: "Do it" })).id)
    expect(await send()).toBe("accepted")
    await team.codex
      .user()
      .request("thread/settings/update", { threadId: from.nativeId, sandboxPolicy: { type: "readOnly" } })
    expect(await send()).toBe("consent")
  })
})
