import * as Effect from "effect/Effect"
import type { IncomingMessage, ServerResponse } from "node:http"
import { isAbsolute } from "node:path"
import { unescape } from "node:querystring"
import { CWD_HEADER } from "../../services/cwdHeader.ts"
import { messageOf, refuse, type RelayError, statusByCode } from "../../services/Errors.ts"

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i
const utf8 = new TextDecoder("utf-8", { fatal: true })

/** Keeps out web pages: one that rebinds its own name fails on Host, and any other on Origin. */
export const foreignCaller = ({ headers: { host = "", origin } }: IncomingMessage): RelayError | undefined => {
  if (!LOOPBACK_HOST.test(host)) return refuse("forbidden", "The Host header is foreign. Call the relay at 127.0.0.1.")
  if (origin === undefined || origin === `http://${host}`) return undefined
  return refuse("forbidden", "Pages from another Origin may not call the relay.")
}

export const bearerToken = ({ headers }: IncomingMessage): string =>
  /^Bearer +(\S+) *$/i.exec(headers.authorization ?? "")?.[1] ?? ""

export const pathOf = ({ url = "" }: IncomingMessage): string => url.split("?", 1)[0] ?? ""

export interface BodyLimit {
  readonly bytes: number
  readonly refusal: () => RelayError
}

/** JSON may spend six bytes on each byte of a message's body. */
export const bodyLimit = (maxBodyBytes: number): BodyLimit => ({
  bytes: 6 * maxBodyBytes + 128 * 1024,
  refusal: () =>
    refuse(
      "too_large",
      `The request is too large: a body may have ${maxBodyBytes} bytes (maxBodyBytes). Put the text in a file and send its path.`,
    ),
})

export const declaresTooMuch = (request: IncomingMessage, limit: BodyLimit): boolean =>
  Number(request.headers["content-length"]) > limit.bytes

export const readJson = (request: IncomingMessage, limit: BodyLimit): Effect.Effect<unknown, RelayError> =>
  Effect.callback((resume) => {
    const chunks: Array<Buffer> = []
    let size = 0
    request.on("data", (chunk: Buffer) => {
      if ((size += chunk.length) <= limit.bytes) chunks.push(chunk)
      else if (chunks.splice(0).length > 0) resume(Effect.fail(limit.refusal()))
    })
    request.on("end", () => {
      try {
        resume(Effect.succeed(JSON.parse(utf8.decode(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)))))
      } catch (error) {
        const problem = size === 0 ? "is empty" : `is not JSON in UTF-8 (${messageOf(error)})`
        resume(Effect.fail(refuse("invalid_input", `The request body ${problem}. Send {"method": …, "params": {…}}.`)))
      }
    })
  })

export const writeJson = (response: ServerResponse, status: number, value: unknown): void => {
  const text = JSON.stringify(value)
  response.writeHead(status, { "content-type": "application/json", "content-length": Buffer.byteLength(text) })
  response.end(text)
}

/** Ends with the response: in success if the system took all of it, and as an interruption if not. */
export const written = (response: ServerResponse): Effect.Effect<void> =>
  Effect.callback((resume) => {
    const { socket } = response.req
    if (socket.destroyed) return resume(Effect.interrupt)
    // Node emits `finish` after a failed write too.
    response.on("finish", () => resume(socket.destroyed || socket.errored ? Effect.interrupt : Effect.void))
    response.on("close", () => resume(Effect.interrupt))
  })

export const writeError = (response: ServerResponse, error: RelayError): void => {
  if (!response.headersSent) writeJson(response, statusByCode[error.code], { error: error.body })
}

const MAX_PATH_LENGTH = 4096

export const callerDirectory = ({ headers }: IncomingMessage): Effect.Effect<string | undefined, RelayError> => {
  const given = headers[CWD_HEADER]
  if (typeof given !== "string") return Effect.undefined
  const path = unescape(given)
  return isAbsolute(path) && path.length <= MAX_PATH_LENGTH && !path.includes("\0")
    ? Effect.succeed(path)
    : Effect.fail(refuse("invalid_input", `The header ${CWD_HEADER} must be an absolute path, percent-encoded.`))
}
