import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { turnsOf } from "../contract/delivery.ts"
import { textInput } from "../support/hosts/codexClient.ts"
import { until } from "../support/hosts/wait.ts"
import { resultJson } from "../support/script.ts"
import { realTeam, type Team } from "../support/team.ts"

const FULL_ACCESS = { sandboxPolicy: { type: "dangerFullAccess" } }

describe("a sandbox's mail to a conversation whose user gives it full access", () => {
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
})
