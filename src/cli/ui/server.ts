import * as Effect from "effect/Effect"
import { randomBytes, timingSafeEqual } from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { answerCall, type Gateway } from "../../layers/bridge/call.ts"
import { makeHandler } from "../../layers/bridge/handler.ts"
import { bodyLimit, pathOf } from "../../layers/bridge/http.ts"
import { digest } from "../../programs/ids.ts"
import { Settings } from "../../services/Config.ts"
import { messageOf, refuse, SetupError } from "../../services/Errors.ts"
import { Journal } from "../../services/Journal.ts"
import { OPERATOR } from "../../services/Member.ts"
import { Relay } from "../../services/Relay.ts"
import { print } from "../output.ts"
import { readAssets } from "./assets.ts"

/** Whoever has the secret is the operator. */
const gatewayFor = Effect.fnUntraced(function* (secret: string): Effect.fn.Return<Gateway, never, Relay | Journal> {
  const relay = yield* Relay
  const journal = yield* Journal
  const expected = Buffer.from(digest(secret))
  // A visitor has no heartbeat, so nothing else brings it what the hosts have changed.
  const operator = journal.refresh.pipe(
    Effect.mapError(({ message }) => refuse("unavailable", message)),
    Effect.andThen(relay.identify({ member: OPERATOR })),
  )
  return {
    call: relay.call,
    identify: ({ token }) =>
      timingSafeEqual(Buffer.from(digest(token)), expected)
        ? operator
        : Effect.fail(refuse("unauthorized", "Open the whole address that `agent-relay ui` printed.")),
  }
})

export const serveDashboard = Effect.fnUntraced(function* (port: number) {
  const { home, maxBodyBytes } = yield* Settings
  const secret = randomBytes(24).toString("base64url")
  const gateway = yield* gatewayFor(secret)
  const limit = bodyLimit(maxBodyBytes)
  const assets = readAssets()

  const server = yield* Effect.acquireRelease(
    Effect.sync(() => createServer()),
    (server) => Effect.sync(() => server.close().closeAllConnections()),
  )
  const handler = yield* makeHandler(limit, (request, response) => {
    const path = pathOf(request)
    if (path === "/relay" && request.method === "POST") return answerCall(gateway, limit, request, response)
    const asset = request.method === "GET" ? assets.get(path) : undefined
    if (asset === undefined) return Effect.fail(refuse("not_found", "No such page. The dashboard is at /."))
    return Effect.sync(() => void response.writeHead(200, asset.headers).end(asset.body))
  })
  yield* Effect.tryPromise({
    try: () => once(server.on("request", handler).listen(port, "127.0.0.1"), "listening"),
    catch: (error) =>
      new SetupError({
        message: `The dashboard cannot listen on port ${port} (${messageOf(error)}). Give another --port.`,
      }),
  })

  // A browser never sends a fragment, so the secret is in no request line.
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/#${secret}`
  print(`The dashboard of ${home} is at\n\n  ${url}\n\nThis address acts as the operator until you press Ctrl+C.`)
  return yield* Effect.never
}, Effect.scoped)
