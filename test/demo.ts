// A round trip between real DSH and real Codex. Only the models are scripted, so it needs no account.
import { pack } from "./support/pack.ts"
import { realCodex } from "./support/realCodex.ts"
import { realDsh } from "./support/realDsh.ts"
import { answeringScript, managedCodex } from "./support/roundTrip.ts"
import { messagesIn, resultJson } from "./support/script.ts"

const say = (who: string, text: string) => console.log(`${who.padEnd(7)}${text}`)

const script = answeringScript()
const { tarball, remove } = pack()
say("", "Installing the packed bundle into a throwaway DSH profile, and booting DSH…")
const codex = await realCodex({ script, usersEntry: "absent" })
const dsh = await realDsh(managedCodex(codex), { script, bundle: tarball })
try {
  const session = await dsh.open("Demo")
  for (const question of ["Can you review the parser?", "And are the tests green?"]) {
    const sent = resultJson(await dsh.callTool(session, "relay_send", { to: "codex", body: question }))
    say("\nDSH ", ` ${sent.from} calls relay_send to codex: ${question}`)
    say("relay", `${sent.id} is on disk`)
    say("Codex", `thread ${(await script.heard(question)).nativeId} runs a turn, and answers through MCP`)
    const woken = await script.heard(`replyTo="${sent.id}">`)
    say("DSH", `${woken.nativeId} wakes with: ${messagesIn(woken.text)[0]?.body}`)
    await dsh.reaches(messagesIn(woken.text)[0]?.id ?? "", "accepted")
  }
  const { counts } = await dsh.health()
  console.log(`\n${counts.accepted} messages are in their recipients' histories, and ${counts.queued} are waiting.`)
} finally {
  await dsh.close()
  await codex.close()
  remove()
}
