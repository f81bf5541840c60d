import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { CodexTransport } from "../../services/CodexTransport.ts"
import { Unreachable } from "../../services/Harness.ts"
import { Notification, type Results, results } from "./protocol.ts"

const REQUEST_TIMEOUT_MS = 120_000

/** Codex answered with an error, so it did not act. Its errors differ only in their text. */
export class Refused extends Schema.TaggedError<Refused>()("Refused", { message: Schema.String }) {}

/** No usable answer came. Codex may have acted. */
export class Unanswered extends Schema.TaggedError<Unanswered>()("Unanswered", { message: Schema.String }) {}

export type RpcError = Refused | Unanswered

export interface ServerRequest {
  readonly id: string | number
  readonly method: string
  readonly params: unknown
}

export interface Rpc {
  readonly request: <M extends keyof Results>(method: M, params: object) => Effect.Effect<Results[M], RpcError>
  /** A request whose answer does not matter. */
  readonly tell: (method: keyof Results, params: object) => void
  readonly send: (message: object) => void
  readonly closed: Effect.Effect<never, Unreachable>
}

const decodeFrame = Schema.decodeUnknownOption(
  Schema.fromJsonString(
    Schema.Struct({
      id: Schema.optional(Schema.Union([Schema.String, Schema.Number])),
      method: Schema.optional(Schema.String),
      params: Schema.optional(Schema.Unknown),
      result: Schema.optional(Schema.Unknown),
      error: Schema.optional(Schema.Struct({ message: Schema.String })),
    }),
  ),
)
const decodeNotification = Schema.decodeUnknownOption(Notification)

/** JSON-RPC over any pipe. When the scope closes, every pending and later request fails. */
export const connectRpc = Effect.fnUntraced(function* (
  transport: CodexTransport["Service"],
  handlers: {
    readonly notification: (notification: Notification) => void
    readonly request: (request: ServerRequest) => void
  },
): Effect.fn.Return<Rpc, Unreachable, Scope.Scope> {
  const pending = new Map<string | number, Deferred.Deferred<unknown, RpcError>>()
  const lost = new Unanswered({ message: "The connection to Codex was lost." })
  let open = true
  let lastId = 0

  const pipe = yield* transport.connect((text) => {
    const frame = decodeFrame(text)
    if (frame._tag === "None" || !open) return
    const { id, method, params, result, error } = frame.value
    if (id === undefined) {
      const notification = decodeNotification(frame.value)
      if (notification._tag === "Some") handlers.notification(notification.value)
    } else if (method !== undefined) {
      handlers.request({ id, method, params })
    } else {
      const call = pending.get(id)
      if (call) Deferred.doneUnsafe(call, error ? Exit.fail(new Refused(error)) : Exit.succeed(result))
    }
  })
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      open = false
      for (const call of pending.values()) Deferred.doneUnsafe(call, Exit.fail(lost))
    }),
  )

  const send = (message: object): void => {
    if (open) pipe.send(JSON.stringify(message))
  }

  const request = (method: keyof Results, params: object): Effect.Effect<unknown, RpcError> =>
    Effect.suspend(() => {
      if (!open) return Effect.fail(lost)
      const id = ++lastId
      const call = Deferred.makeUnsafe<unknown, RpcError>()
      const unusable = (why: string): Effect.Effect<never, Unanswered> =>
        Effect.fail(new Unanswered({ message: `${method}: ${why}` }))
      pending.set(id, call)
      send({ id, method, params })
      return Deferred.await(call).pipe(
        Effect.timeoutOrElse({ duration: REQUEST_TIMEOUT_MS, orElse: () => unusable("Codex did not answer.") }),
        Effect.ensuring(Effect.sync(() => pending.delete(id))),
        Effect.flatMap(Schema.decodeUnknownEffect(results[method])),
        Effect.catchTag("SchemaError", (error) =>
          unusable(`this Codex answers in an unknown form (${error.message}).`),
        ),
      )
    })

  const tell: Rpc["tell"] = (method, params) => send({ id: ++lastId, method, params })
  return { request: request as Rpc["request"], tell, send, closed: pipe.closed }
})

export const asUnreachable = ({ message }: { readonly message: string }): Unreachable => new Unreachable({ message })
