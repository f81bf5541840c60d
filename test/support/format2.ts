// `fixtures/format2.jsonl` is an export that release 0.1.0 wrote while two Codex threads were at work on its tasks.
import * as Effect from "effect/Effect"
import * as Reactivity from "effect/reactivity/Reactivity"
import type * as Scope from "effect/Scope"
import type { SqlClient } from "effect/sql/SqlClient"
import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { migrate } from "../../src/layers/journal/migrations.ts"
import { using } from "./cleanup.ts"
import { cli } from "./cli.ts"
import { textInput } from "./hosts/codexClient.ts"
import { until } from "./hosts/wait.ts"
import { realCodex } from "./realCodex.ts"

export const FORMAT_2_EXPORT = readFileSync(join(import.meta.dirname, "../fixtures/format2.jsonl"), "utf8")

const recordsOf = (text: string) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

/** Makes the journal that the export was taken from. In an empty database, rows get the same keys again. */
export const writeOldJournal = (
  connect: Effect.Effect<SqlClient, unknown, Scope.Scope | Reactivity.Reactivity>,
  text: string,
  { format = 2, machine = "" } = {},
) =>
  Effect.gen(function* () {
    const sql = yield* connect
    yield* migrate(sql, format)
    yield* sql`INSERT INTO teams (id, revision) VALUES ('relay', 100)`
    for (const { type, key: _, seq: __, woken, ...row } of recordsOf(text).slice(1, -1)) {
      if (type === "message") row.body = Buffer.from(row.body)
      if (type === "member") Object.assign(row, { machine }, format > 1 && { woken })
      if (type === "machine") row.name = machine
      yield* sql`INSERT INTO ${sql(`${type}s`)} ${sql.insert(type === "contact" ? row : { ...row, team: 1 })}`
    }
  }).pipe(Effect.scoped, Effect.provide(Reactivity.layer), Effect.runPromise)

export async function importOldExport(home: string, text: string, config: object = {}) {
  writeFileSync(join(home, "old.jsonl"), text)
  writeFileSync(join(home, "import.json"), JSON.stringify({ home, ...config }))
  const imported = await cli(["import", join(home, "old.jsonl"), "--config", join(home, "import.json")])
  expect(imported).toMatchObject({ stdout: "Imported 10 messages.\n" })
}

/** Starts the two turns again on a real Codex, has `store` put the team in place, and checks what a relay makes of it. */
export async function expectTasksToCarryOver(
  store: (home: string, text: string) => Promise<unknown>,
  config: object = {},
) {
  const codex = await using(realCodex({ usersEntry: "absent" }))
  await codex.startServer()
  let text = FORMAT_2_EXPORT.replaceAll("DIRECTORY", codex.cwd)
  const turns = {}
  for (const { id, native_id: placeholder } of recordsOf(text).filter(({ type }) => type === "attempt")) {
    const { nativeId: threadId } = await codex.open(placeholder)
    const hold = codex.script.hold()
    await codex.user().request("turn/start", { threadId, input: textInput(hold.mark), clientUserMessageId: id })
    await hold.started
    turns[placeholder] = { ...hold, threadId }
    text = text.replaceAll(placeholder, threadId)
  }
  mkdirSync(codex.relayHome)
  writeFileSync(join(codex.relayHome, "machine"), "laptop")
  await store(codex.relayHome, text)
  await codex.startRelay(config)

  const { tasks } = await codex.alice("tasks", { state: "all" })
  expect(Object.fromEntries(tasks.map(({ summary, state }) => [summary, state]))).toEqual({
    pulled: "working",
    answered: "answered",
    failed: "failed",
    cancelled: "cancelled",
    queued: "queued",
    running: "working",
    stopping: "cancelled",
  })
  const idOf = (name: string) => tasks.find(({ summary }) => summary === name).id
  expect(tasks.find(({ state }) => state === "failed").reason).toBe("It cannot be done.")
  expect((await codex.message(idOf("cancelled"))).outcome).toBe("cancelled")
  expect((await codex.send("bob", "queued", { kind: "task", requestId: "queued" })).id).toBe(idOf("queued"))
  expect((await codex.bob("inbox")).messages.map(({ body }) => body)).toEqual(["queued", "plain"])

  await until(
    "the cancelled turn to stop",
    async () => (await codex.user().turns(turns["THREAD-stopping"].threadId))[0].status === "interrupted",
  )
  turns["THREAD-running"].release({ text: "Across the upgrade." })
  for (const name of ["pulled", "queued"])
    await codex.bob("send", { to: "alice", replyTo: idOf(name), body: `Re ${name}` })
  const waited = await codex.alice("wait")
  expect(waited.tasks.map(({ answer }) => answer)).toEqual([
    "Re pulled",
    "Forty-two.",
    "Re queued",
    "Across the upgrade.",
  ])
  expect((await codex.alice("inbox")).messages).toEqual([])
}
