import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { scratchDir, serve } from "../support/cleanup.ts"
import { cli } from "../support/cli.ts"
import { newJournalUrl } from "../support/journalUrl.ts"
import { bodies, holding, homeNamed, machine, send } from "./machine.ts"

it("moves a team from SQLite to PostgreSQL and back, whole", async () => {
  const [dir, home, journalUrl] = [scratchDir(), homeNamed("laptop"), await newJournalUrl()]
  const file = (name: string, text?: string) => (
    text === undefined || writeFileSync(join(dir, name), text),
    join(dir, name)
  )
  const externalMembers = holding("alice", "bob")
  const odd = "\ufeff中文 \0 \u2028 \u001b[2J\r\n"
  // Another team's members already have the first keys.
  await serve({ journalUrl, teamId: "other" })

  const before = await serve({ home, externalMembers })
  await send(before.alice, "bob", "Read")
  await bodies(before.bob, { requestId: "batch" })
  const first = await send(before.alice, "bob", odd, { requestId: "once" })
  await Promise.all(Array.from({ length: 230 }, (_, index) => send(before.bob, "alice", `Filler ${index}`)))
  const history = await before.operator("history", { limit: 100 })
  await before.stop()
  await cli(["export", file("team.jsonl"), "--home", home])

  const config = file("shared.yml", JSON.stringify({ home, journalUrl }))
  const text = readFileSync(file("team.jsonl"), "utf8")
  const importing = (name: string, content?: string) => cli(["import", file(name, content), "--config", config])
  expect((await importing("cut.jsonl", text.replace(/.*\n$/, ""))).stderr).toContain("incomplete")
  expect((await importing("bad.jsonl", `${text.slice(0, 500)}\n`)).stderr).toContain("is not valid")
  expect((await importing("absent.jsonl")).stderr).toContain("Cannot read")
  expect(await importing("saved.jsonl", `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`)).toMatchObject({
    stdout: "Imported 232 messages.\n",
  })
  expect((await importing("team.jsonl")).stderr).toContain("already has mail")

  const shared = await serve({ home, journalUrl, externalMembers })
  expect((await shared.operator("history", { limit: 100 })).messages).toEqual(history.messages)
  expect((await send(shared.alice, "bob", odd, { requestId: "once" })).id).toBe(first.id)
  expect(await bodies(shared.bob, { requestId: "batch" })).toEqual(["Read"])
  expect((await shared.alice("history", { query: "中文" })).messages).toMatchObject([{ body: odd }])
  expect((await shared.health()).warnings.join()).toContain("journal.sqlite is not in use")
  const box = await machine(journalUrl, "box", "carol")
  await send(box.as("carol"), "bob", "From the box")
  expect((await importing("team.jsonl")).stderr).toContain("A relay is running")
  expect((await cli(["prune", "--older-than", "0s", "--home", home])).stdout).toContain("Removed 1 ")
  await Promise.all([shared.stop(), box.stop()])

  const fresh = join(dir, "new home")
  await cli(["export", file("back.jsonl"), "--home", home])
  expect((await cli(["import", file("back.jsonl"), "--home", fresh])).stdout).toBe("Imported 232 messages.\n")
  const after = await serve({ home: fresh, externalMembers })
  expect((await after.health()).counts).toMatchObject({ queued: 232, accepted: 0 })
  expect((await after.bob("inbox")).messages).toMatchObject([{ body: odd }, { from: "carol" }])
})
