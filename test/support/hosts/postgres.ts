// A throwaway PostgreSQL on a free loopback port, with a password and its default durability.
import * as PgClient from "@effect/sql-pg/PgClient"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { execFileSync } from "node:child_process"
import { randomBytes } from "node:crypto"
import { chownSync, existsSync, globSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, join } from "node:path"
import { type Child, startChild } from "./child.ts"
import { freePort, until } from "./wait.ts"

const NOBODY = 65_534
/** PostgreSQL refuses to run as root. */
const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined

function program(name: string): string {
  const directories = [...(process.env.PATH ?? "").split(delimiter), ...globSync("/usr/lib/postgresql/*/bin")]
  const found = directories.map((directory) => join(directory, name)).find((file) => existsSync(file))
  if (found === undefined) throw new Error(`${name} was not found. Install PostgreSQL, or put its programs on PATH.`)
  return found
}

export const query = (url: string, text: string) =>
  Effect.runPromise(
    PgClient.PgClient.use((sql) => sql.unsafe<Record<string, unknown>>(text).unprepared).pipe(
      Effect.provide(PgClient.layer({ url: Redacted.make(url) })),
    ),
  )

/** Gives the URL of a new, empty database on the same server. */
export async function newDatabase(serverUrl: string): Promise<string> {
  const url = new URL(serverUrl)
  url.pathname = `/test_${randomBytes(6).toString("hex")}`
  await query(serverUrl, `CREATE DATABASE ${url.pathname.slice(1)}`)
  return url.href
}

export async function startPostgres({ tls = false } = {}) {
  const root = mkdtempSync(join(tmpdir(), "relay-pg-"))
  const password = `secret${randomBytes(8).toString("hex")}`
  const port = await freePort()
  const [data, certificate, key] = [join(root, "data"), join(root, "server.crt"), join(root, "server.key")]
  if (user) chownSync(root, user.uid, user.gid)
  const run = (file: string, args: string[]) => execFileSync(file, args, { cwd: root, stdio: "pipe", ...user })
  writeFileSync(join(root, "password"), password)
  run(program("initdb"), [
    "-D",
    data,
    ..."-U relay -A scram-sha-256 -E UTF8 --no-locale --no-sync --pwfile password".split(" "),
  ])
  if (tls) {
    const request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=relay -addext subjectAltName=IP:127.0.0.1"
    run("openssl", [...request.split(" "), "-out", certificate, "-keyout", key])
  }
  const settings = {
    listen_addresses: "127.0.0.1",
    port,
    unix_socket_directories: "",
    ...(tls && { ssl: "on", ssl_cert_file: certificate, ssl_key_file: key, ssl_ca_file: certificate }),
  }
  const args = ["-D", data, ...Object.entries(settings).map(([name, value]) => `--${name}=${value}`)]
  const url = `postgres://relay:${password}@127.0.0.1:${port}/postgres`
  let server: Child

  async function start() {
    server = await startChild(program("postgres"), args, { cwd: root, env: {}, user })
    await until("PostgreSQL to answer", () => query(url, "SELECT 1").catch(() => undefined), 60_000)
  }
  /** SIGINT is a clean shutdown. After SIGQUIT the next start recovers from the log, as after a crash. */
  const stop = (signal: "SIGINT" | "SIGQUIT" = "SIGQUIT") => server.stop(signal)
  await start()
  const close = () => stop().then(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }))
  return { url, password, certificate, key, start, stop, close }
}
