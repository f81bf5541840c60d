import * as Effect from "effect/Effect"
import { world } from "../programs/presence.ts"
import { messageView } from "../programs/views.ts"
import { Journal } from "../services/Journal.ts"
import type { Message, MessageRecord } from "../services/Message.ts"
import { type Failure, visiting } from "./access.ts"
import { print } from "./output.ts"

const BACKLOG = 10
const POLL_MS = 200

export const tail = (home: string, format: (message: Message) => string): Effect.Effect<never, Failure> =>
  visiting(
    { home },
    Effect.gen(function* () {
      const journal = yield* Journal
      let mail = (yield* journal.history.list({ limit: BACKLOG, maxBytes: Infinity })).mail.toReversed()
      let last: MessageRecord | undefined
      let shownUntil = 0
      while (true) {
        const current = yield* world
        for (const message of mail) if (message.createdAt > shownUntil) print(format(messageView(current, message)))
        last = mail.at(-1) ?? last
        if (mail.length === 0) yield* Effect.andThen(Effect.sleep(POLL_MS), journal.refresh)
        const page = yield* journal.history.from(last?.seq ?? 0)
        if (last !== undefined && page[0]?.id !== last.id) {
          // It was pruned. SQLite then uses its number again, so new mail is known only by its time.
          shownUntil = last.createdAt
          last = undefined
          mail = []
        } else mail = page.slice(last === undefined ? 0 : 1)
      }
    }),
  )
