import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Scope from "effect/Scope"
import { realpathSync } from "node:fs"
import { createConnection } from "node:net"
import { createInterface } from "node:readline"
import type { Pipe } from "../../services/CodexTransport.ts"
import { messageOf } from "../../services/Errors.ts"
import { Unreachable } from "../../services/Harness.ts"
import type { Server } from "./spawnServer.ts"

/** A page of history can hold whole images and command outputs. */
const MAX_FRAME_BYTES = 128 * 1024 * 1024
const HANDSHAKE_TIMEOUT_MS = 5000
const NEWLINE = 10

type Receive = (frame: string) => void

export const stdioPipe = ({ child, exited }: Server, receive: Receive): Pipe => {
  let lineBytes = 0
  child.stdout.on("data", (chunk: Buffer) => {
    lineBytes = chunk.includes(NEWLINE) ? 0 : lineBytes + chunk.length
    if (lineBytes > MAX_FRAME_BYTES) child.kill("SIGKILL")
  })
  createInterface({ input: child.stdout }).on("line", receive)
  return { send: (frame) => void child.stdin.write(`${frame}\n`), closed: exited }
}

export type Endpoint = { readonly url: string; readonly token: string | undefined } | { readonly socketPath: string }

export const webSocketPipe = Effect.fnUntraced(function* (
  endpoint: Endpoint,
  receive: Receive,
  explain: (detail: string) => string,
): Effect.fn.Return<Pipe, Unreachable, Scope.Scope> {
  const { WebSocket } = yield* Effect.promise(() => import("ws"))
  const failure = (cause: unknown): Unreachable => new Unreachable({ message: explain(messageOf(cause)) })
  const options = { perMessageDeflate: false, handshakeTimeout: HANDSHAKE_TIMEOUT_MS, maxPayload: MAX_FRAME_BYTES }
  const opened = Deferred.makeUnsafe<void>()
  const closed = Deferred.makeUnsafe<never, Unreachable>()

  const socket = yield* Effect.acquireRelease(
    Effect.try({
      try: () => {
        if ("url" in endpoint) {
          const headers = endpoint.token === undefined ? {} : { authorization: `Bearer ${endpoint.token}` }
          return new WebSocket(endpoint.url, { ...options, headers })
        }
        // The daemon's path is a link, and may be too long for a socket address.
        const path = realpathSync(endpoint.socketPath)
        return new WebSocket("ws://localhost/", { ...options, createConnection: () => createConnection(path) })
      },
      catch: failure,
    }),
    (socket) => Effect.sync(() => socket.terminate()),
  )
  socket.on("open", () => Deferred.doneUnsafe(opened, Exit.void))
  socket.on("message", (data: Buffer) => receive(data.toString()))
  socket.on("error", (error) => Deferred.doneUnsafe(closed, Exit.fail(failure(error))))
  socket.on("close", () => Deferred.doneUnsafe(closed, Exit.fail(failure("the connection closed"))))

  yield* Effect.raceFirst(Deferred.await(opened), Deferred.await(closed))
  return { send: (frame) => socket.send(frame, () => {}), closed: Deferred.await(closed) }
})
