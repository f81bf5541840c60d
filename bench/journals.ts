// Journals with a history. It is written in bulk, because a million sends would take minutes.
import { randomInt, randomUUID } from "node:crypto"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { termsOf } from "../src/layers/journal/terms.ts"
import { startServe } from "../test/support/hosts/serve.ts"
import { seeded } from "../test/support/random.ts"
import { relayConfig } from "./servers.ts"

export interface Size {
  name: string
  messages: number
  members: number
}

export const NEW: Size = { name: "new", messages: 0, members: 50 }
export const USUAL: Size = { name: "usual", messages: 10_000, members: 250 }
export const LARGE: Size = { name: "large", messages: 1_000_000, members: 1000 }

const VOCABULARY = 20_000
/** Each run has other texts, so that nothing can be tuned to them. */
const random = seeded(randomInt(2 ** 32))
/** A few words are very common, and most are rare. */
const rank = () => Math.floor(VOCABULARY ** random.next())
const han = (index: number) => String.fromCodePoint(0x4e00 + (index % VOCABULARY))

export type Language = "English" | "Chinese"

export function word(language: Language): string {
  const index = rank()
  return language === "English" ? `w${index.toString(36)}` : han(index) + han(index * 7)
}

export function text(language: Language, bytes: number): string {
  const words: string[] = []
  for (let size = 0; size + 8 <= bytes; size += Buffer.byteLength(words.at(-1)!) + 1) words.push(word(language))
  return words.join(language === "English" ? " " : "")
}

/** Makes the journal in `home`. The benchmark's sender has written a tenth of its mail, as tasks that have ended. */
export async function fillJournal(home: string, { messages, members }: Size): Promise<void> {
  const first = await startServe({ ...relayConfig, home })
  await first.stop().then(first.remove)
  const journal = new DatabaseSync(join(home, "journal.sqlite"))
  journal.exec("PRAGMA synchronous = OFF; PRAGMA cache_size = -500000; BEGIN; UPDATE teams SET revision = revision + 1")
  const addMember = journal.prepare(`
    INSERT INTO members (team, revision, uid, machine, id, harness, delivery, origin, native_id, title, cwd, site, presence, active_at)
    SELECT key, revision, :uuid, '', 'dsh-' || substr(:uuid, 1, 13), 'dsh', 'push', 'found', :uuid, :title, '/projects/app', 'other', 'unloaded', :index FROM teams`)
  const keys = Array.from(
    { length: members },
    (_, index) => addMember.run({ uuid: randomUUID(), title: text("English", 40), index }).lastInsertRowid,
  )
  const own = journal.prepare("SELECT key FROM members WHERE id = 'sender'").get()?.key as number
  const addMessage = journal.prepare(`
    INSERT INTO messages (id, team, sender, recipient, address, copies, kind, mode, state, automatic, trust, hop, chatter, delivered_by, settled_at, created_at, body)
    VALUES (?, 1, ?, ?, '', 1, ?, 'followup', 'accepted', 0, 1, 0, 0, 'push', ?, ?, ?)`)
  const index = journal.prepare("INSERT INTO search (rowid, terms) VALUES (?, ?)")
  for (let seq = 1; seq <= messages; seq++) {
    const [from, to] = [seq % 10 === 0 ? own : random.pick(keys), random.pick(keys)]
    const body = text(random.chance(0.3) ? "Chinese" : "English", 20 + random.below(100))
    addMessage.run(
      `m${randomUUID().replaceAll("-", "").slice(0, 20)}`,
      from,
      to,
      from === own ? "task" : "message",
      Date.now(),
      Date.now(),
      Buffer.from(body),
    )
    index.run(seq, `${termsOf(body).join(" ")} §${from} §${to}`)
  }
  journal.exec(`
    INSERT INTO tasks (id, team, kind, asker, worker, state, stage, outcome, created_at, updated_at)
    SELECT id, team, 'task', sender, recipient, 'answered', 'ended', id, created_at, created_at FROM messages WHERE kind = 'task'`)
  journal.exec(`UPDATE search_progress SET seq = ${messages}; COMMIT; PRAGMA synchronous = FULL`)
  journal.close()
}
