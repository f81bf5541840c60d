import { once } from "node:events"
import { type AddressInfo, createServer, type Server } from "node:net"
import { setTimeout as sleep } from "node:timers/promises"

type Falsy = false | 0 | "" | null | undefined

/** Polls `probe` until it gives something truthy. A probe that throws ends the wait. */
export async function until<T>(
  what: string,
  probe: () => T | Falsy | Promise<T | Falsy>,
  timeoutMs = 30_000,
  spacingMs = 50,
): Promise<T> {
  const deadline = Date.now() + timeoutMs
  for (;;) {
    const value = await probe()
    if (value) return value
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${what}`)
    await sleep(spacingMs)
  }
}

/** Resolves with the port that the system chose. */
export async function listenOnLoopback(server: Server, port = 0): Promise<number> {
  await once(server.listen(port, "127.0.0.1"), "listening")
  return (server.address() as AddressInfo).port
}

/** For programs that cannot be given port 0. Nothing reserves the port, so use it at once. */
export async function freePort(): Promise<number> {
  const probe = createServer()
  const port = await listenOnLoopback(probe)
  await once(probe.close(), "close")
  return port
}
