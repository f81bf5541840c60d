import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { request as httpRequest } from "node:http"
import { text } from "node:stream/consumers"
import { CWD_HEADER } from "../services/cwdHeader.ts"
import { ErrorBody, messageOf, refuse, RelayError } from "../services/Errors.ts"
import { waitOf } from "../services/Operations.ts"

/** How long past the wait that it asked for a call may take, before the relay counts as hung. */
const PATIENCE_MS = 8000

/** The bridge gave no answer. If `reached` is false, it cannot have acted. */
export class NoAnswer extends Schema.TaggedError<NoAnswer>()("NoAnswer", {
  reached: Schema.Boolean,
  hung: Schema.Boolean,
  message: Schema.String,
}) {}

export interface BridgeCall {
  readonly url: string
  readonly token: string
  readonly method: string
  readonly params: unknown
  readonly meta?: unknown
  readonly cwd?: string | undefined
}

const decodeReply = Schema.decodeUnknownOption(
  Schema.fromJsonString(
    Schema.Union([Schema.Struct({ error: ErrorBody }), Schema.Struct({ result: Schema.ObjectKeyword })]),
  ),
)

/** One call of `POST /relay`. Interrupting it closes the connection, which tells the relay that nothing arrived. */
export const callBridge = ({ url, token, cwd, ...call }: BridgeCall): Effect.Effect<unknown, RelayError | NoAnswer> =>
  Effect.callback<string, NoAnswer | RelayError>((resume, signal) => {
    let hung = false
    const fail = (error: unknown): void => {
      const reached = (error as NodeJS.ErrnoException).syscall !== "connect"
      resume(Effect.fail(new NoAnswer({ reached, hung, message: messageOf(error) })))
    }
    try {
      const headers = {
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        ...(cwd && { [CWD_HEADER]: encodeURIComponent(cwd) }),
      }
      const timeout = waitOf(call.method, call.params) + PATIENCE_MS
      const request = httpRequest(url, { method: "POST", headers, signal, timeout }, (response) => {
        text(response).then((body) => resume(Effect.succeed(body)), fail)
      })
      request.on("timeout", () => {
        hung = true
        request.destroy(new Error("no answer in time"))
      })
      request.on("error", fail).end(JSON.stringify(call))
    } catch (error) {
      resume(
        Effect.fail(refuse("invalid_input", `Cannot call ${url}: ${messageOf(error)}. Check the URL and the token.`)),
      )
    }
  }).pipe(
    Effect.flatMap((body) => {
      const reply = decodeReply(body)
      if (reply._tag === "None") {
        return Effect.fail(
          refuse("unavailable", `What answers at ${url} is not Agent Relay. Check the URL and bridgePort.`),
        )
      }
      return "error" in reply.value
        ? Effect.fail(new RelayError(reply.value.error))
        : Effect.succeed(reply.value.result)
    }),
  )
