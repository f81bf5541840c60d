// Every kind of work that the journal does, over a history that all of its members have a part in.
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { randomUUID } from "node:crypto"
import { Journal } from "../../src/services/Journal.ts"
import { TestRelay } from "../../src/testing.ts"
import { type Cast, messageNow, sendOne } from "./scenario.ts"

/** SQL for both dialects: `count` old messages and answered tasks between every two members. */
export const oldMail = (count: number) => `
  WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${count})
  INSERT INTO messages (id, team, sender, recipient, address, copies, kind, mode, state, task_id, attempt,
    automatic, trust, hop, chatter, settled_at, created_at, body)
  SELECT 'old-' || n || '-' || a.key || '-' || b.key, a.team, a.key, b.key, '', 1, CASE n % 2 WHEN 0 THEN 'task' ELSE 'message' END,
    'followup', 'accepted', 'task-' || n, 'relay-' || n, 0, 1, 1, 1, 1, 1, (SELECT body FROM messages LIMIT 1)
  FROM numbers, members a, members b WHERE a.key <> b.key ORDER BY n`

export const SKIP_INDEXING = "UPDATE search_progress SET seq = (SELECT MAX(seq) FROM messages)"

export const castConversations = Effect.fnUntraced(function* ({ codex, dsh, alice }: Cast) {
  const ids = yield* Effect.forEach([codex.open({ name: "Thread" }), dsh.open()], TestRelay.memberOf)
  yield* alice.send({ to: "bob", body: "The body of all old mail" })
  return ids
})

export const tour = Effect.fnUntraced(function* ({ alice, bob, operator }: Cast, conversations: string[]) {
  for (const to of conversations) {
    yield* alice.send({ to, body: "Aside", mode: "quiet" })
    yield* alice.send({ to, body: "Now", mode: "steer", requestId: randomUUID() })
    yield* alice.ask({ to, body: "Work" })
  }
  const asking = yield* Effect.forkChild(alice.ask({ to: "bob", body: "Ready?" }))
  while (!(yield* bob.inbox({ waitMs: 5000 })).messages.some(({ kind }) => kind === "task"));
  yield* bob.send({ to: "alice", body: "Soon", kind: "progress" })
  yield* bob.send({ to: "alice", body: "Yes", kind: "complete" })
  const { id: taskId } = yield* Fiber.join(asking)

  const unprinted = yield* sendOne(alice, { to: "bob", body: "Put back" })
  yield* bob.inbox({})
  yield* (yield* Journal).mail.settle({ from: "accepted", ids: [unprinted.id] }, { state: "queued" })
  yield* alice.cancel({ id: (yield* sendOne(alice, { to: "bob", body: "Never mind", kind: "task" })).id })
  yield* alice.discard({ ids: [(yield* sendOne(alice, { to: "bob", body: "Oops" })).id] })
  const brief = yield* sendOne(alice, { to: "bob", body: "Brief", ttlMs: 1 })
  while ((yield* messageNow(alice, brief.id)).state !== "expired") yield* Effect.sleep(20)

  yield* operator.policy({ member: "carol", policy: "hold" })
  yield* alice.send({ to: "carol", body: "Held" })
  for (let decided = false; !decided; yield* Effect.sleep(50)) {
    const [approval] = (yield* operator.approvals({})).approvals
    if (approval) decided = !!(yield* operator.decide({ id: approval.id, decision: "decline" }))
  }

  for (const caller of [alice, operator]) {
    for (const filter of [{}, { with: "bob" }, { taskId }, { state: "discarded" }, { state: "accepted" }] as const) {
      yield* caller.history({ ...filter, before: brief.id })
      yield* caller.history({ ...filter, query: "ready" })
    }
    yield* Effect.all([caller.tasks({}), caller.tasks({ state: "all" }), caller.wait({ timeoutMs: 1 })])
    yield* Effect.all([caller.status({}), caller.drain({}), caller.discard({ all: true })])
  }
  const id = `guest-${randomUUID().slice(0, 8)}`
  yield* operator.addMember({ id, token: randomUUID() })
  yield* alice.send({ to: id, body: "Left behind", kind: "task" })
  yield* Effect.all([operator.revoke({ member: id }), operator.pause({}), operator.resume({})])
})
