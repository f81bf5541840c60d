import { connect, createServer, type Socket } from "node:net"
import { listenOnLoopback } from "./wait.ts"

/** A way to the database at `target` that a test can break. */
export async function startWire(target: string) {
  const url = new URL(target)
  const port = Number(url.port)
  const links = new Set<{ client: Socket; server: Socket; silent: boolean }>()
  let cutAfter: string | undefined

  const proxy = createServer({ noDelay: true }, (client) => {
    const link = { client, server: connect({ host: "127.0.0.1", port, noDelay: true }), silent: false }
    let isArmed = false
    links.add(link)
    client.on("data", (bytes) => link.silent || link.server.write(bytes))
    link.server.on("data", (bytes) => {
      isArmed ||= cutAfter !== undefined && bytes.includes(cutAfter)
      if (isArmed && bytes.includes("COMMIT\0")) {
        cutAfter = undefined
        client.destroy()
      } else if (!link.silent) client.write(bytes)
    })
    client.on("error", () => {}).on("close", () => link.silent || link.server.destroy())
    link.server.on("error", () => {}).on("close", () => link.silent || (links.delete(link), client.destroy()))
  })
  url.port = String(await listenOnLoopback(proxy))

  function cut() {
    for (const { client, server } of links) for (const socket of [client, server]) socket.destroy()
    links.clear()
  }
  return {
    url: url.href,
    cut,
    /** The open connections carry nothing more, and neither end is told. */
    silence: () => links.forEach((link) => (link.silent = true)),
    /** The next transaction that reads this text commits, and its client never hears so. */
    loseCommitAfter: (text: string) => void (cutAfter = text),
    close: async () => (cut(), void proxy.close()),
  }
}
