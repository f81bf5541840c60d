import { readFileSync, statSync, writeFileSync } from "node:fs"
import { createConnection } from "node:net"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { describe, expect, it, onTestFinished } from "vitest"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import { fileLogger } from "../../src/layers/Log.ts"
import { tokenOf } from "../support/callers.ts"
import { scratchDir, serve } from "../support/cleanup.ts"
import { limitFileSize, whileNoCommit } from "../support/hosts/disk.ts"
import { freePort, until } from "../support/hosts/wait.ts"

describe("a failing disk", () => {
  it("gives 503 and no acknowledgement, and the relay recovers when the disk does", async () => {
    const relay = await serve()
    await relay.send("bob", "before")
    limitFileSize(relay.pid, 0)
    await expect(relay.send("bob", "during", { requestId: "r" })).rejects.toMatchObject({
      status: 503,
      message: expect.stringMatching(/disk/),
    })
    await expect(relay.bob("inbox")).rejects.toMatchObject({ status: 503 })
    await until("status to show it", async () => (await relay.health()).fibers.heartbeat?.includes("disk"))
    limitFileSize(relay.pid, "unlimited")
    await relay.send("bob", "after", { requestId: "r" })
    expect((await relay.bob("inbox")).messages.map(({ body }) => body)).toEqual(["before", "after"])
    await until("status to clear", async () => (await relay.health()).fibers.heartbeat === "running")
  })

  it("answers reads while another process holds the write lock, and gives a send 503 in the end", async () => {
    const relay = await serve()
    const rival = new DatabaseSync(join(relay.home, "journal.sqlite"), { timeout: 5000 })
    onTestFinished(() => rival.close())
    rival.exec("BEGIN IMMEDIATE")
    const refused = relay.send("bob", "blocked").catch((error) => error)
    expect(await Promise.race([refused, relay.health()])).toMatchObject({ self: "operator" })
    expect(await refused).toMatchObject({ status: 503, message: expect.stringMatching(/locked/) })
    rival.exec("ROLLBACK")
    expect((await relay.send("bob", "free")).state).toBe("queued")
  })

  it.each([
    ["its header", (bytes: Buffer) => bytes.fill("garbage", 0, 200)],
    [
      "a page of mail",
      (bytes: Buffer) => bytes.fill(0xff, bytes.indexOf("precious") & ~4095, bytes.indexOf("precious")),
    ],
    ["its end", (bytes: Buffer) => bytes.subarray(0, bytes.length / 2)],
  ])("fails closed, and writes nothing, when the journal has lost %s", async (_, damage) => {
    const relay = await serve()
    await relay.send("bob", "precious")
    await relay.stop()
    const file = join(relay.home, "journal.sqlite")
    const damaged = damage(readFileSync(file))
    writeFileSync(file, damaged)
    await expect(serve({ home: relay.home })).rejects.toThrow(/is damaged.*restore a backup/)
    expect(readFileSync(file).equals(damaged)).toBe(true)
  })
})

describe("hosts that share a home", () => {
  const holderOf = (home: string) => JSON.parse(readFileSync(join(home, "status.json"), "utf8")).pid
  const epochOf = (home: string) => {
    const journal = new DatabaseSync(join(home, "journal.sqlite"), { readOnly: true, timeout: 5000 })
    const { epoch } = journal.prepare("SELECT epoch FROM machines").get() ?? {}
    journal.close()
    return epoch
  }

  it("have one holder when eight start at once, and another when it dies or is suspended", async () => {
    const home = join(scratchDir(), "relay")
    const hosts = await Promise.all(Array.from({ length: 8 }, () => serve({ home })))
    const relay = hosts[0]
    const holder = () => hosts.find(({ pid }) => pid === holderOf(home))
    expect([new Set(hosts.map(({ url }) => url)).size, epochOf(home)]).toEqual([1, 1])

    const killed = holder()
    await killed.stop("SIGKILL")
    await relay.listening()
    await relay.send("bob", "after a kill")

    const suspended = holder()
    const oldUrl = await relay.listening()
    await whileNoCommit(home, () => suspended.signal("SIGSTOP"))
    await until("a takeover", () => holder() !== suspended)
    await relay.listening()
    await relay.send("bob", "during a suspension")
    suspended.signal("SIGCONT")
    await until("the old holder to step down", () =>
      fetch(new URL("/healthz", oldUrl)).then(
        () => false,
        () => true,
      ),
    )
    expect(epochOf(home)).toBe(3)
    expect((await relay.bob("inbox")).messages).toHaveLength(2)
  })

  it("add up their members, name what they disagree on, and hand a fixed port over", async () => {
    const bridgePort = await freePort()
    const first = await serve({ bridgePort })
    await serve({
      home: first.home,
      bridgePort,
      maxHops: 5,
      externalMembers: [{ id: "carol", token: tokenOf("carol") }],
    })
    await first.send("carol", "hello")
    expect((await first.health()).warnings).toEqual([expect.stringMatching(/disagree on codexHome, maxHops\./)])
    await first.stop()
    expect(await first.listening()).toBe(first.url)
    expect((await first.as("carol")("inbox")).messages).toHaveLength(1)
    expect((await first.send("carol", "again")).from).toBe("alice")
  })
})

describe("bounds", () => {
  it("lets no silent, slow or waiting client stall another, or the relay's exit", async () => {
    const relay = await serve()
    const port = Number(new URL(relay.url).port)
    const head = `POST /relay HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer ${tokenOf("bob")}\r\nContent-Length: 100\r\n\r\n{`
    const sockets = Array.from({ length: 200 }, (_, index) =>
      createConnection(port, "127.0.0.1")
        .on("error", () => {})
        .setNoDelay()
        .on("connect", function () {
          this.write(index % 2 ? head : "")
        }),
    )
    onTestFinished(() => sockets.forEach((socket) => socket.destroy()))
    const polling = relay.alice("inbox", { waitMs: 300_000 }).catch(() => "cut")
    await relay.send("bob", "hello")
    expect((await relay.bob("inbox")).messages).toHaveLength(1)
    expect(await relay.stop()).toEqual({ code: 0, signal: null })
    expect(await polling).toBe("cut")
  })

  it("caps relay.log, and keeps each entry on one line", () => {
    const home = scratchDir()
    const entries = Effect.forEach(Array(600), () => Effect.logInfo(`forged\nline \u001b[31m${"x".repeat(5000)}`))
    Effect.runSync(Effect.provide(entries, Logger.layer([fileLogger(home)])))
    for (const name of ["relay.log", "relay.log.1"])
      expect(statSync(join(home, name)).size).toBeLessThanOrEqual(1024 * 1024)
    expect(readFileSync(join(home, "relay.log"), "utf8")).toMatch(/^(\S+ INFO forged line +\[31mx+\n)+$/)
  })
})
