// Real DSH, `agent-relay serve` and a real Codex daemon share one relay home, and are killed and suspended in turn.
import { setTimeout as sleep } from "node:timers/promises"
import { isOutcomeOf, judge } from "../simulation/judge.ts"
import { startPostgres } from "../support/hosts/postgres.ts"
import { until } from "../support/hosts/wait.ts"
import { startWire } from "../support/hosts/wire.ts"
import { seeded } from "../support/random.ts"
import { realCodex } from "../support/realCodex.ts"
import { realDsh } from "../support/realDsh.ts"
import { makeScript, messagesIn } from "../support/script.ts"
import { answerTo, persistently, startTraffic } from "./traffic.ts"

export interface ChaosOptions {
  /** How many SIGKILLs and SIGTERMs. A suspension follows every fifth. */
  kills: number
  seed: number
  /** DSH and `serve` are two machines on PostgreSQL, which is restarted and cut off in its turn. */
  postgres?: boolean
  progress?: (line: string) => void
}

const PAST_THE_LOCK_MS = 13_000
const SETTLE_MS = 120_000

type Own = <Stage extends { close(): Promise<unknown> }>(stage: Stage) => Stage

export async function runChaos(options: ChaosOptions) {
  const stages: Parameters<Own>[0][] = []
  try {
    return await wreak(options, (stage) => (stages.unshift(stage), stage))
  } finally {
    for (const stage of stages) await stage.close()
  }
}

async function wreak({ kills, seed, postgres, progress }: ChaosOptions, own: Own) {
  const random = seeded(seed)
  const bodies = new Map<string | undefined, string>()
  // It answers the last message that it was given, as a model does, and knows a reminder.
  const script = makeScript(({ text }) => {
    const mail = messagesIn(text)
    for (const { id, body } of mail) bodies.set(id, body)
    const last = mail.at(-1)
    const body = bodies.get(last?.kind === "reminder" ? last.replyTo : last?.id)
    return sleep(random.below(150), { text: answerTo(body ?? "the person's request") })
  })
  const codex = own(await realCodex({ script, usersEntry: "http" }))
  await codex.startServer()
  const server = postgres ? own(await startPostgres()) : undefined
  const wire = server && own(await startWire(server.url))
  const journal = wire ? { journalUrl: wire.url } : {}
  await codex.startRelay(journal)
  const dsh = own(await realDsh(wire ? journal : codex.relayConfig, { script }))
  const sessions = [await dsh.open("Session one"), await dsh.open("Session two")]
  const threads = [await codex.open("Thread one"), await codex.open("Thread two")]
  const conversations = [...sessions, ...threads]
  for (const conversation of conversations) await conversation.prompt("Hello")
  for (const { nativeId } of conversations) await codex.member(nativeId)
  const traffic = startTraffic(codex, [...conversations.map(({ nativeId }) => nativeId), "bob"], random)

  const targets = {
    dsh: {
      process: dsh.host,
      restart: (signal: NodeJS.Signals) => dsh.restart(signal, undefined, { relay: false }),
      served: sessions,
    },
    codex: {
      process: codex.server,
      restart: (signal: NodeJS.Signals) =>
        codex
          .server()
          .stop(signal)
          .then(() => codex.startServer()),
      served: threads,
    },
    relay: {
      process: codex.relay,
      restart: (signal: NodeJS.Signals) =>
        codex
          .relay()
          .stop(signal)
          .then(() => codex.startRelay(journal)),
      served: threads,
    },
    database: {
      restart: async (signal: NodeJS.Signals) => {
        await server?.stop(signal === "SIGKILL" ? "SIGQUIT" : "SIGINT")
        await server?.start()
      },
      served: conversations,
    },
    connections: {
      restart: async (signal: NodeJS.Signals) => {
        for (let cut = 0; cut < 5; cut++) await sleep(random.below(200)).then(wire?.cut)
        if (signal === "SIGTERM") wire?.silence()
      },
      served: conversations,
    },
  }
  const hosts = ["dsh", "codex", "relay"] as const
  const names = postgres ? ([...hosts, "database", "connections"] as const) : hosts
  const recoveryMs = Object.fromEntries(names.map((name) => [name, [] as number[]]))
  let suspensions = 0

  for (let kill = 0; kill < kills; kill++) {
    // Each recorded request holds a whole history, and a long run's would not fit in memory.
    codex.model.requests.length = dsh.model.requests.length = 0
    await sleep(300 + random.below(900))
    const name = names[kill % names.length] ?? "dsh"
    const signal = kill % (2 * names.length) < names.length || random.chance(0.3) ? "SIGKILL" : "SIGTERM"
    const { restart, served } = targets[name]
    await restart(signal)
    const back = performance.now()
    const flowing = await until(
      `mail to flow after ${signal} of ${name}`,
      () =>
        script.requests.find(
          ({ at, nativeId }) => at > back && served.some((conversation) => conversation.nativeId === nativeId),
        ),
      SETTLE_MS,
    )
    recoveryMs[name]?.push(flowing.at - back)
    progress?.(`${kill + 1}/${kills} ${signal} ${name}: flowing after ${Math.round(flowing.at - back)} ms`)

    if (kill % 5 === 4) {
      const { signal: send } = targets[random.pick(hosts)].process()
      send("SIGSTOP")
      await sleep(++suspensions % 4 === 0 ? PAST_THE_LOCK_MS : 200 + random.below(2000))
      send("SIGCONT")
    }
  }

  await traffic.stopSending()
  const counts = () => persistently(codex.health).then((health) => health.counts)
  const answered = () =>
    traffic.sent.every(
      ({ id, kind, answeredInCall }) =>
        kind !== "task" || answeredInCall || traffic.pulled.alice.some((reply) => isOutcomeOf(id, reply)),
    )
  const isSettled = async () =>
    counts().then(({ queued, delivering, uncertain }) => queued + delivering + uncertain === 0 && answered())
  // Whatever has not settled by then is for the verdict to name.
  await until("the mail to settle", isSettled, SETTLE_MS).catch(() => {})
  await traffic.stopReading()

  const received = new Map<string, (string | undefined)[]>([["bob", traffic.pulled.bob.map(({ id }) => id)]])
  for (const { nativeId: threadId } of threads)
    await codex.user().request("thread/resume", { threadId, excludeTurns: true })
  for (const { nativeId, history } of conversations)
    received.set(
      nativeId,
      (await history())
        .flat()
        .flatMap(messagesIn)
        .map(({ id }) => id),
    )
  const problems = judge(traffic.sent, received, traffic.pulled.alice, [])
  const steered = traffic.sent.filter(({ mode, kind }) => mode === "steer" && kind === "message")
  const remarks = new Set(steered.map(({ id }) => answerTo(bodies.get(id) ?? "")))
  let answers = 0
  for (const [id, task] of traffic.tasks) {
    const outcome = traffic.pulled.alice.find((reply) => isOutcomeOf(id, reply))
    const answer = task.answer ?? (outcome?.kind === "complete" ? outcome.body : undefined)
    if (answer === undefined) continue
    answers++
    // What the worker said to a remark that the asker steered into the turn follows the answer.
    const [first, ...rest] = answer.split("\n\n")
    if (first !== answerTo(task.body) || !rest.every((text) => remarks.has(text)))
      problems.push(`wrong answer: ${task.body} got ${JSON.stringify(answer)}`)
  }
  const count = (verdict: string) => problems.filter((problem) => problem.startsWith(verdict)).length

  return {
    suspensions,
    recoveryMs,
    problems: problems.filter((problem) => !problem.startsWith("out of order")),
    messages: traffic.sent.length,
    tasks: traffic.tasks.size,
    answers,
    verdict: {
      lost: count("lost"),
      doubled: count("doubled"),
      uncertain: (await counts()).uncertain,
      withoutOneOutcome: count("outcomes"),
      wrongAnswers: count("wrong answer"),
    },
  }
}
