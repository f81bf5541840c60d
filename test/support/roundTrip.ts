import type { RealCodex } from "./realCodex.ts"
import { type Heard, makeScript, messagesIn, type Move } from "./script.ts"

/** An agent that answers each question of the relay's with `relay_send`, and says nothing more. */
export const answeringScript = () =>
  makeScript(({ text, toolResult }: Heard): Move => {
    const question = toolResult === undefined ? messagesIn(text).find(({ body }) => body.endsWith("?")) : undefined
    if (question === undefined) return { text: "Done." }
    return {
      tool: "relay_send",
      args: { to: question.from, replyTo: question.id, body: `Answer to: ${question.body.slice(0, -1)}` },
    }
  })

/** The relay's configuration for a private Codex server in a test's Codex home. */
export const managedCodex = ({ relayConfig: { codexHome, codexExecutable, codexCwd } }: RealCodex) => ({
  codexManaged: true,
  codexHome,
  codexExecutable,
  codexCwd,
})
