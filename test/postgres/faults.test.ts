import { readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { persistently } from "../chaos/traffic.ts"
import { using } from "../support/cleanup.ts"
import { cli } from "../support/cli.ts"
import { query, startPostgres } from "../support/hosts/postgres.ts"
import { startWire } from "../support/hosts/wire.ts"
import { newJournalUrl } from "../support/journalUrl.ts"
import { bodies, machine, send } from "./machine.ts"

it("acknowledges nothing while the database is down, resumes, and never shows the password", async () => {
  const server = await using(startPostgres({ tls: true }))
  await expect(machine(`${server.url}?sslmode=require`, "wary")).rejects.toThrow(/certificate.*Check journalUrl/)
  const url = `${server.url}?sslmode=verify-full&sslrootcert=${server.certificate}`
  const relay = await machine(url, "laptop", "alice", "bob")
  const encrypted =
    "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'agent-relay'"
  expect(await query(server.url, encrypted)).toEqual([{ ssl: true }])
  await send(relay.alice, "bob", "Before")

  await server.stop()
  const refusal = await send(relay.alice, "bob", "During").catch((error) => error)
  expect(refusal).toMatchObject({ status: 503, message: expect.stringContaining("The journal at 127.0.0.1:") })
  const offline = await cli(["messages", "--home", relay.home])
  expect(offline).toMatchObject({ code: 1, stderr: expect.stringContaining("ECONNREFUSED") })
  const late = machine(url, "box")
  await server.start()
  await late

  await persistently(() => send(relay.alice, "bob", "After", { requestId: "after" }))
  expect(await persistently(() => bodies(relay.bob, { requestId: "read" }))).toEqual(["Before", "After"])
  const files = ["status.json", "relay.log"].map((name) => readFileSync(join(relay.home, name), "utf8"))
  const shown = [refusal.message, offline.stderr, relay.output(), JSON.stringify(await relay.health()), ...files]
  expect(shown.join()).not.toContain(server.password)
  expect(statSync(join(relay.home, "journal.url")).mode & 0o777).toBe(0o600)
})

it("names a wrong password, a missing database and a newer journal, and stops", async () => {
  const url = await newJournalUrl()
  const wrong = await machine(url.replace(":secret", ":hunter"), "a").catch(({ message }) => message)
  expect(wrong).toMatch(/password authentication failed.*Check journalUrl/)
  expect(wrong).not.toContain("hunter")
  await expect(machine(`${url}_absent`, "a")).rejects.toThrow(/does not exist.*Check journalUrl/)
  await expect(machine(`${url}?sslmode=yes`, "a")).rejects.toThrow(/sslmode.*Check journalUrl/)
  await expect(machine("postgres://127.0.0.1:1/hunter@127.0.0.1/db", "a")).rejects.toThrow("percent-encoded")
  await machine(url, "a")
  await query(url, "INSERT INTO agent_relay.migrations (migration_id, name) VALUES (99, 'later')")
  await expect(machine(url, "a")).rejects.toThrow("newer release")
})

it("returns mail to its queue when the reply to an inbox's commit is lost", async () => {
  const wire = await using(startWire(await newJournalUrl()))
  const relay = await machine(wire.url, "laptop", "alice", "bob")
  const { id } = await send(relay.alice, "bob", "Precious")
  wire.loseCommitAfter(id)
  await expect(relay.bob("inbox")).rejects.toMatchObject({ status: 503 })
  expect(await bodies(relay.bob, { waitMs: 20_000 })).toEqual(["Precious"])
})

it("gives up connections that have gone silent", async () => {
  const url = await newJournalUrl()
  const wire = await using(startWire(url))
  const [laptop, box] = await Promise.all([machine(wire.url, "laptop", "alice"), machine(url, "box", "bob")])
  await laptop.member("bob")
  wire.silence()
  await persistently(() => send(laptop.alice, "bob", "Through", { requestId: "once" }))
  expect(await bodies(box.bob)).toEqual(["Through"])
})

it("shows a client certificate, and checks the server's name unless the mode is verify-ca", async () => {
  const { url, certificate, key } = await using(startPostgres({ tls: true }))
  const byName = `${url.replace("127.0.0.1", "localhost")}?sslrootcert=${certificate}`
  await expect(machine(`${byName}&sslmode=verify-full`, "strict")).rejects.toThrow(/altnames|cert's CN/)
  await machine(`${byName}&sslmode=verify-ca&sslcert=${certificate}&sslkey=${key}`, "known")
  const shown =
    "SELECT DISTINCT client_dn FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'agent-relay'"
  expect(await query(url, shown)).toEqual([{ client_dn: "/CN=relay" }])
})
