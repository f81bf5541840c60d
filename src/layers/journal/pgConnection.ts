import type * as PgClient from "@effect/sql-pg/PgClient"
import * as PgTypes from "@effect/sql-pg/PgTypes"
import * as Redacted from "effect/Redacted"
import * as Result from "effect/Result"
import { readFileSync } from "node:fs"
import { connect, type Socket } from "node:net"
import type { ConnectionOptions } from "node:tls"
import { expand } from "../home.ts"

export const SCHEMA = "agent_relay"

/** A connection that carries nothing for this long is taken for cut. TCP itself would wait a quarter of an hour. */
export const SILENT_MS = 8000

const addressOf = ({ hostname, port, searchParams }: URL): { host: string; port: number } => ({
  host: searchParams.get("host") ?? (decodeURIComponent(hostname).replace(/^\[|\]$/g, "") || "localhost"),
  port: Number(searchParams.get("port") ?? (port || 5432)),
})

/** Names the database in messages, without the user, the password or any option. */
export const describeUrl = (url: URL): string => {
  const { host, port } = addressOf(url)
  return `at ${host}:${port}${url.pathname}`
}

const openSocket = (url: URL): Socket => {
  const { host, port } = addressOf(url)
  const socket = connect(host.startsWith("/") ? { path: `${host}/.s.PGSQL.${port}` } : { host, port, noDelay: true })
  return socket.setTimeout(SILENT_MS, () => socket.destroy(new Error(`no answer for ${SILENT_MS / 1000} s`)))
}

/** The client reads `sslmode` itself, but not libpq's options that name files. */
const tlsOf = ({ searchParams }: URL): ConnectionOptions | undefined => {
  const [ca, cert, key] = ["sslrootcert", "sslcert", "sslkey"].map((option) => {
    const file = searchParams.get(option)
    return file === null || file === "system" ? undefined : readFileSync(expand(file))
  })
  if (searchParams.get("sslmode") === "disable" || (ca ?? cert ?? key) === undefined) return undefined
  return {
    ca,
    cert,
    key,
    passphrase: searchParams.get("sslpassword") ?? undefined,
    ...(searchParams.get("sslmode") === "verify-ca" && { checkServerIdentity: () => undefined }),
  }
}

/** Keys, counts and times are all safe integers, and SQLite gives them as numbers too. */
const bigintsAsNumbers = (): PgTypes.Registry => {
  const registry = PgTypes.makeRegistry()
  registry.register<number | bigint>(PgTypes.OID.int8, {
    encode: (value) => {
      const bytes = Buffer.allocUnsafe(8)
      bytes.writeBigInt64BE(BigInt(value))
      return Result.succeed(bytes)
    },
    decode: (bytes) => Result.succeed(Number(new DataView(bytes.buffer, bytes.byteOffset).getBigInt64(0))),
  })
  return registry
}

export const clientOptions = (url: URL): PgClient.PgPoolConfig => ({
  url: Redacted.make(url.href),
  ssl: tlsOf(url),
  stream: () => openSocket(url),
  types: bigintsAsNumbers(),
  maxConnections: 4,
  idleTimeout: SILENT_MS / 2,
  acquireTimeout: SILENT_MS,
  startupParameters: {
    application_name: "agent-relay",
    search_path: SCHEMA,
    // An acknowledgement must not depend on how the server is tuned.
    synchronous_commit: "on",
    // Each statement must see what was committed while its transaction waited for the write lock.
    default_transaction_isolation: "read committed",
    // A host that sleeps in the middle of a transaction loses the write lock before the others give up on it.
    idle_in_transaction_session_timeout: "3s",
    lock_timeout: "5s",
    // Plans are kept, and one made for an empty table would scan it when it is large.
    enable_seqscan: "off",
    jit: "off",
  },
})
