import * as Effect from "effect/Effect"
import { world } from "../programs/presence.ts"
import { messageView } from "../programs/views.ts"
import { Journal } from "../services/Journal.ts"
import type { Message } from "../services/Message.ts"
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
      for (let last = 0; ; mail = [...(yield* journal.history.after(last))]) {
        const current = yield* world
        for (const message of mail) print(format(messageView(current, message)))
        last = mail.at(-1)?.seq ?? last
        if (mail.length === 0) yield* Effect.andThen(Effect.sleep(POLL_MS), journal.refresh)
      }
    }),
  )
