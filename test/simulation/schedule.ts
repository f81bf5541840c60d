// One seeded story of mail, tasks and faults, judged by the recipients' own histories and by each task's right answer.
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type { Message, RelayError } from "../../src/index.ts"
import { userMessage } from "../../src/testing/FakeDsh.ts"
import { storeSession } from "../../src/testing/fakeDshProcess.ts"
import { seeded } from "../support/random.ts"
import { messagesIn } from "../support/script.ts"
import { virtually } from "../support/virtualTime.ts"
import { answerTo, makeAgents, replyTo } from "./agents.ts"
import { makeCluster, type SimulatedHost } from "./cluster.ts"
import { sessionTurns, threadTurns } from "./histories.ts"
import { judge, type Sent, witnesses } from "./judge.ts"
import { judgeTasks, type TaskRow } from "./judgeTasks.ts"

/** A question whose asker's turn was cut is only given up after ten minutes. */
const SETTLE_WITHIN_MS = 30 * 60_000
const APP = "app"

/** Gives the broken invariants, with how much happened. */
export const runSchedule = (seed: number) =>
  virtually(
    Effect.gen(function* () {
      const random = seeded(seed)
      const run = Effect.runPromiseWith(yield* Effect.context())
      const agents = makeAgents(random, {
        call: ({ nativeId, turnId }, method, params) =>
          persistently({ harness: sessions.includes(nativeId) ? "dsh" : "codex", nativeId, turnId }, method, params),
        requestApproval: ({ nativeId }, reason) => {
          const process = [...hosts.values()].find(({ dsh }) => dsh?.agents.has(nativeId))?.dsh
          const inWindow = () => run(Effect.as(Effect.sleep(8000), "rejected"))
          return Effect.promise(async () => process?.requestApproval(nativeId, reason, inWindow))
        },
      })
      /** Mail whose loss, or failure, the story itself has caused. */
      const doomed = new Set<string>()
      const handled: string[] = []
      const canTell = random.chance(0.5)
      const appOn = (host: SimulatedHost) => ({
        id: APP,
        handle: ({ id, body }: Message) =>
          Effect.flatMap(Effect.sleep(random.pick([0, 200])), () => {
            if (!host.isAlive) return Effect.never
            handled.push(id)
            const job = agents.jobs.get(body)
            return Effect.succeed(job && answerTo(Object.assign(job, { id }), () => undefined))
          }),
        ...(canTell && { has: (id: string) => Effect.sync(() => handled.includes(id) && !!doomed.add(id)) }),
      })

      const cluster = yield* makeCluster(random, agents.reply, appOn)
      const { sql, store, codex, hosts, faults } = cluster
      for (const statement of witnesses) yield* sql.unsafe(statement).unprepared
      // The second session has full access, so the others need consent to write to it.
      const sessions = [storeSession(store, "/work"), storeSession(store, "/work", undefined, "danger-full-access")]
      const threads = [codex.open({ name: "One" }), codex.open({ name: "Two" })]
      const workers = [threads[0], sessions[0], threads[1], sessions[1], APP]
      for (const hasDsh of random.pick([[true], [true, false], [false, true], [true, true]])) cluster.start(hasDsh)
      yield* Effect.sleep(1000)
      faults.rate = random.pick([0, 0.01, 0.03, 0.08])
      agents.model.failureRate = random.pick([0, 0.05, 0.05, 0.7])

      /** A client repeats its call, on any host, until it has an answer or is told that the recipient is gone. */
      const persistently = Effect.fnUntraced(function* (credential, method: string, params: object) {
        while (true) {
          const host = random.pick([...hosts.values()])
          const relay = host?.relay
          const call =
            relay &&
            Effect.scoped(Effect.flatMap(relay.identify(credential), (caller) => relay.call(caller, method, params)))
          const result =
            call && (yield* Effect.exit(Effect.catchIf(call, isFinal, ({ code }) => Effect.succeed({ refused: code }))))
          if (result?._tag === "Success" && host?.isAlive) return result.value as never
          yield* Effect.sleep(300)
        }
      })
      const isFinal = ({ code, message }: RelayError) => code === "conflict" || message.includes("takes no mail")
      const as = (member: string) => (method: string, params: object) => persistently({ member }, method, params)
      const [alice, operator] = [as("alice"), as("operator")]

      const sent: Sent[] = []
      const pulled: Record<string, Message[]> = { alice: [], bob: [] }
      const questionsSeen: string[] = []
      const answerQuestion = (to: string, { id, body }) => {
        questionsSeen.push(id)
        return alice("send", { to, replyTo: id, body: replyTo(body), requestId: id })
      }
      let pulls = 0
      const pull = Effect.fnUntraced(function* (member: string, waitMs: number) {
        const { messages } = yield* as(member)("inbox", { requestId: `pull-${pulls++}`, waitMs, limit: 100 })
        pulled[member].push(...messages)
        for (const message of messages.filter(({ question }) => question)) yield* answerQuestion(message.from, message)
      })

      const sendTo = Effect.fnUntraced(function* (to: string) {
        for (let count = 1 + random.below(3); count > 0; count--) {
          yield* Effect.sleep(random.below(900))
          const job = to !== "bob" && random.chance(0.45) ? agents.newJob(to, workers) : undefined
          const mode = random.pick(["followup", "followup", "followup", "steer", job ? "followup" : "quiet"])
          const body = job?.key ?? `${to} ${count}`
          const ttlMs = random.chance(0.05) ? 300 : undefined
          const isAsk = job && mode === "followup" && !ttlMs && random.chance(0.5)
          const result = yield* isAsk
            ? alice("ask", { to, body, timeoutMs: random.pick([100, 3000]), requestId: body })
            : alice("send", {
                to,
                body,
                mode,
                kind: job ? "task" : "message",
                requestId: body,
                ...(ttlMs && { ttlMs }),
              })
          if (result.refused) continue
          if (job) job.id = result.id
          if (ttlMs) doomed.add(result.id)
          const answeredInCall = isAsk && result.outcome !== "pending" && !result.alreadyRead
          sent.push({ id: result.id, to, mode, kind: job ? "task" : "message", answeredInCall })
          if (isAsk && result.question && !result.alreadyRead) yield* answerQuestion(result.to, result.question)
        }
      })

      const cancelOne = Effect.suspend(() => {
        const id = random.pick([...agents.jobs.values()])?.id
        if (id === undefined) return Effect.void
        doomed.add(id)
        return (sent.some((message) => message.id === id) && random.chance(0.5) ? alice : operator)("cancel", { id })
      })
      const declined = new Set<string>()
      /** The person decides what waits for them, and settles what the relay cannot. */
      const supervise = Effect.gen(function* () {
        for (const { id, kind, from, member } of (yield* operator("approvals", {})).approvals) {
          const decision = random.chance(0.8) ? "allow" : "decline"
          if (kind === "consent" && decision === "decline") declined.add(`${from} ${member}`)
          yield* operator("decide", { id, decision })
        }
        for (const { id } of yield* sql`SELECT id FROM messages WHERE state = 'uncertain' AND reason IS NOT NULL`) {
          if (handled.includes(id)) doomed.add(id)
          yield* operator("resolve", { ids: [id], state: handled.includes(id) ? "accepted" : "queued" })
        }
      })

      const loadedIn = (id: string) => [...hosts.values()].flatMap(({ dsh }) => dsh?.agents.get(id) ?? [])
      const problems = new Set<string>()
      let archived: string | undefined
      const meddle = Effect.gen(function* () {
        yield* Effect.sleep(random.below(700))
        const [host, thread, [agent]] = [
          random.pick([...hosts.values()]),
          random.pick(threads),
          loadedIn(random.pick(sessions)),
        ]
        const typed = random.pick(["typed", "read your mail"])
        if (random.chance(0.15)) return yield* cancelOne
        if (random.chance(0.1))
          return yield* as("bob")("send", {
            to: random.pick(workers.slice(0, -1)),
            body: "aside",
            mode: "steer",
            requestId: `aside ${random.next()}`,
          })
        if (random.chance(0.03) && archived === undefined) return codex.archive((archived = thread))
        random.pick([
          () => thread !== archived && codex.prompt(thread, typed),
          () => codex.interrupt(thread),
          () => agent?.[random.pick(["followup", "steer"])](userMessage(typed)),
          () => agent?.cancel(),
          () => random.pick([cluster.killCodex, codex.disconnect])(),
          () => host?.end(random.pick(["kill", "terminate"] as const)),
          () => host?.reload(),
        ])()
      })
      const watch = Effect.sync(
        () => sessions.some((id) => loadedIn(id).length > 1) && problems.add("a session is open in two processes"),
      )

      const meddling = yield* Effect.forkChild(Effect.repeat(Effect.andThen(meddle, watch), { times: 5 }))
      const reading = yield* Effect.forkChild(
        Effect.repeat(Effect.andThen(pull("bob", 500), pull("alice", 300)), { times: 2 }),
      )
      const calm = Effect.sync(() => (faults.rate = agents.model.failureRate = 0))
      yield* Effect.forkChild(Effect.delay(calm, random.pick([3000, 3000, 16_000])))
      yield* Effect.forEach([...workers, "bob"], sendTo, { concurrency: "unbounded" })
      yield* Fiber.joinAll([meddling, reading])

      const unsettled = sql`
        SELECT messages.id, state FROM messages JOIN members ON key = recipient
        WHERE state IN ('queued', 'delivering', 'uncertain') AND delivery = 'push' AND gone IS NULL
        AND (mode <> 'quiet' OR (state = 'uncertain' AND reason IS NOT NULL))
        UNION ALL SELECT attempts.id, state FROM attempts JOIN members ON key = member WHERE gone IS NULL
        UNION ALL SELECT id, stage FROM tasks WHERE stage <> 'ended'`
      const outcome = { sent: sent.length, faults: 0, tasks: 0, answered: 0 }
      const isBusy = () => [...hosts.values()].some(({ awake, relay }) => !awake.isOpen() || !relay)
      for (
        let waited = 0, step = 500;
        (yield* unsettled).length > 0 || isBusy();
        waited += step, step = Math.min(step * 1.2, 20_000)
      ) {
        if (waited > SETTLE_WITHIN_MS)
          return { ...outcome, problems: [`never settled: ${JSON.stringify(yield* unsettled)}`] }
        yield* Effect.all([supervise, pull("alice", 0), Effect.sleep(step), watch])
      }
      yield* calm
      // A wait whose end could not be recorded keeps its outcome back until its time is up.
      yield* Effect.sleep((yield* sql`SELECT 1 FROM waits`).length > 0 ? 5000 : 500)
      yield* Effect.all([pull("alice", 0), pull("bob", 0)])

      codex.restart()
      const histories = new Map(sessions.map((id) => [id, sessionTurns(store, id)]))
      for (const id of threads) histories.set(id, yield* threadTurns(codex, id))
      const received = new Map([
        ["bob", pulled.bob.map(({ id }) => id)],
        [APP, handled],
      ])
      for (const [id, turns] of histories)
        received.set(
          id,
          turns.flatMap(({ inputs }) => inputs.flatMap(messagesIn)).map((message) => message.id),
        )

      const mail = yield* sql<Record<string, string>>`
        SELECT messages.id, state, mode, role, delivered_by AS "deliveredBy", settled_by AS "settledBy", reason,
          sender.id || ' ' || recipient.id AS pair, recipient.native_id AS "nativeId"
        FROM messages JOIN members AS sender ON sender.key = sender JOIN members AS recipient ON recipient.key = recipient`
      for (const { id, pair, nativeId, state, deliveredBy } of mail) {
        if (declined.has(pair) || nativeId === archived) doomed.add(id)
        if (!histories.has(nativeId) || state === "uncertain") continue
        const copies = received.get(nativeId).filter((other) => other === id).length
        const expected = deliveredBy === "push" ? 1 : 0
        if (copies !== expected)
          problems.add(`${copies > expected ? "doubled" : "lost"}: ${id} to ${nativeId}, which is ${state}`)
      }
      const rows = yield* sql<TaskRow & { outcome: string | null }>`
        SELECT tasks.id, tasks.kind, tasks.state, parent, outcome, CAST(body AS TEXT) AS text, messages.state AS delivery
        FROM tasks LEFT JOIN messages ON messages.id = outcome`
      const rowById = new Map(rows.map((row) => [row.id, row]))
      const mailById = new Map(mail.map((message) => [message.id, message]))
      const expectations = sent.map((message): Sent => {
        const { state, mode, deliveredBy } = mailById.get(message.id) ?? {}
        const isExcused = state !== "accepted" && (doomed.has(message.id) || (mode === "quiet" && state === "queued"))
        const wasPulled = deliveredBy === "pull" && agents.pulled.get(message.to)?.includes(message.id)
        // A cancel interrupts the app's handler, which has then noted nothing.
        const wasStopped = message.to === APP && rowById.get(message.id)?.state === "cancelled"
        return {
          ...message,
          isElsewhere: isExcused || wasPulled || wasStopped,
          wasCancelledByAsker: rowById.get(message.id)?.outcome === null,
        }
      })
      const stored = [...histories.values()].flat()
      const turns = [
        ...stored.map(({ id, completed, inputs }) => ({
          completed,
          text: [...inputs, ...(agents.pulledIn.get(id) ?? [])].join("\n"),
        })),
        ...[...agents.pulledIn].flatMap(([id, ids]) =>
          stored.some((turn) => turn.id === id) ? [] : { completed: false, text: ids.join() },
        ),
      ]
      if (new Set(questionsSeen).size < questionsSeen.length) problems.add("doubled: a question")
      const approved = (yield* sql`SELECT detail FROM approvals WHERE state = 'allowed'`)
        .map(({ detail }) => detail)
        .join()
      for (const key of agents.allowed) if (!approved.includes(`${key}"`)) problems.add(`unapproved: ${key} ran`)
      // A worker's reply to a task that has already ended is ordinary mail.
      const outcomes = pulled.alice.filter(({ id, automatic }) => automatic || mailById.get(id)?.role !== null)
      const witnessed = yield* sql<{ what: string; id: string }>`SELECT what, id FROM witnessed`
      const given = [...agents.jobs.values()].flatMap(({ id }) => rowById.get(id ?? "") ?? [])
      return {
        ...outcome,
        faults: faults.count,
        tasks: given.length,
        answered: given.filter(({ state }) => state === "answered").length,
        problems: [
          ...problems,
          ...judge(expectations, received, outcomes, witnessed),
          ...judgeTasks(agents.jobs.values(), { rows: rowById, turns, doomed }),
        ],
      }
    }),
  )
