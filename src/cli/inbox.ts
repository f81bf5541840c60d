import * as Effect from "effect/Effect"
import { refuse, type RelayError } from "../services/Errors.ts"
import { Journal } from "../services/Journal.ts"
import type { Given, Result } from "../services/Operations.ts"
import { type Access, onBridge, visiting } from "./access.ts"
import { printSurely } from "./output.ts"

/** Whether all of it is back. The journal is out of reach if only `AGENT_RELAY_URL` led to the relay. */
const putBack = (home: string, ids: ReadonlyArray<string>): Effect.Effect<boolean> =>
  visiting(
    { home },
    Journal.use(({ mail }) => mail.settle({ from: "accepted", ids }, { state: "queued" })),
  ).pipe(Effect.match({ onFailure: () => false, onSuccess: (count) => count === ids.length }))

/** Mail that was taken and could not be printed goes back into its queue. */
export const printInbox = Effect.fnUntraced(function* (
  access: Access,
  params: Given<"inbox">,
  format: (result: Result<"inbox">) => string,
): Effect.fn.Return<void, RelayError> {
  const requestId = params.requestId ?? crypto.randomUUID()
  const result = yield* onBridge(access, "inbox", { ...params, requestId })
  const ids = result.messages.map(({ id }) => id)
  // The caller's own requestId may replay a batch that it has read before.
  const undo =
    params.requestId !== undefined
      ? Effect.succeed(false)
      : ids.length > 0
        ? putBack(access.home, ids)
        : Effect.succeed(true)
  yield* printSurely(format(result)).pipe(
    Effect.onInterrupt(() => undo),
    Effect.catch(({ message }) =>
      Effect.flatMap(undo, (isBack) =>
        refuse(
          "unavailable",
          isBack
            ? `${message} No mail was taken, so run inbox again.`
            : `${message} To get this mail, run inbox with --request-id ${JSON.stringify(requestId)}.`,
        ),
      ),
    ),
  )
})
