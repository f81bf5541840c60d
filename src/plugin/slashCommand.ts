import * as Effect from "effect/Effect"
import { memberTable, messageTable, taskTable } from "../programs/listings.ts"
import { messageOf } from "../services/Errors.ts"
import type { DshContext } from "./dsh.ts"
import type { WithRelay } from "./runtime.ts"
import { rootOf } from "./family.ts"

const SHOWN = 15

/** `/relay [text]` shows the members and this session's open tasks and mail, with no model call. It takes no mail. */
export const addSlashCommand = (ctx: DshContext, withRelay: WithRelay): void => {
  const overview = (nativeId: string, query: string): Promise<string> =>
    withRelay(
      Effect.fnUntraced(function* (relay) {
        const client = relay.as((yield* relay.identify({ harness: "dsh", nativeId })).member.id)
        const { members, more } = yield* client.members({ query, limit: SHOWN })
        const { messages } = yield* client.history({ query, limit: SHOWN })
        const { tasks } = yield* client.tasks({ limit: SHOWN })
        return `${memberTable(members)}${more ? "\nThere are more; /relay TEXT narrows the list." : ""}\n\n${tasks.length > 0 ? `${taskTable(tasks)}\n\n` : ""}${messageTable(messages)}`
      }),
    )

  ctx.inject(["commands"], (scoped) => {
    try {
      scoped.get("commands")?.register({
        name: "relay",
        description: "Show the relay's members and this session's mail",
        input: { hint: "text to look for" },
        handler: ({ agent, rawInput }) =>
          overview(rootOf(ctx, agent), rawInput.trim()).then(
            (text) => ({ kind: "success", text }),
            (error) => ({ kind: "error", text: messageOf(error) }),
          ),
      })
    } catch (error) {
      console.error(`agent-relay: /relay is not offered: ${messageOf(error)}`)
    }
  })
}
