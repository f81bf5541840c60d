import { describe, expect, it } from "vitest"
import { decide } from "../../src/programs/tasks/decide.ts"
import { freshMemory } from "../../src/programs/tasks/transitions.ts"
import { isOpen } from "../../src/services/Task.ts"
import { type Random, seeded } from "../support/random.ts"

const [ASKER, WORKER, STRANGER] = [1, 2, 3]
const LIVES = 3000
const EVENTS = 30

const newTask = (kind = "task") => ({
  id: "mine",
  kind,
  asker: ASKER,
  worker: WORKER,
  parent: null,
  state: "queued",
  stage: "queued",
  reason: null,
  progress: null,
  question: null,
  outcome: null,
  memory: freshMemory,
  revision: 0,
  createdAt: 0,
  updatedAt: 0,
  dueAt: 600_000,
})

const mail = (sender, owner, role, about = null) => ({ _tag: "Mail", sender, owner, role, about, pulled: false })
const OWN_INPUT = [
  mail(ASKER, "mine", "task"),
  mail(ASKER, "mine", "reminder"),
  mail(STRANGER, "mine", "outcome", "sub"),
]
const REMARKS = [mail(ASKER, null, null), mail(STRANGER, "mine", null)]
const FOREIGN_INPUT = [
  { _tag: "Person" },
  mail(STRANGER, null, null),
  mail(ASKER, "another", "task"),
  mail(ASKER, "another", "reminder"),
  { _tag: "Background", id: "the person's command", ended: true },
]

const some = (random: Random, choices, most = 2) =>
  Array.from({ length: random.below(most + 1) }, () => random.pick(choices))

function anyTurn(random: Random, id: string, status: string) {
  const news = ["build", "goal"].map((work) => ({ _tag: "Background", id: work, ended: random.chance(0.7) }))
  const first = random.pick(random.chance(0.8) ? [...OWN_INPUT, ...news] : [...REMARKS, ...FOREIGN_INPUT])
  const work = [
    { id: "build", kind: "command", label: "make", open: random.chance(0.7) },
    { id: "goal", kind: "goal", label: "Win", open: true },
  ]
  return {
    id,
    status,
    steps: random.below(3),
    isGuessed: random.chance(0.1),
    droppedText: random.chance(0.1),
    inputs: [first, ...(random.chance(0.6) ? [] : some(random, [...REMARKS, ...FOREIGN_INPUT, ...news]))],
    results: some(random, [`text of ${id}`, `text of ${id}`, " "]),
    started: random.chance(0.25) ? [random.pick(work)] : [],
  }
}

function anyEvent(random: Random, turnId: string) {
  const subtasks = random.chance(0.3)
    ? [{ id: "sub", worker: "carol", status: random.pick(["open", "held", "delivered"]) }]
    : []
  const running = some(random, ["build", "goal"])
  const likely = [
    { _tag: "HandedOver" },
    { _tag: "TurnRunning", turn: anyTurn(random, turnId, "running") },
    {
      _tag: "TurnEnded",
      subtasks,
      running,
      isOutage: random.chance(0.5),
      turn: anyTurn(random, turnId, random.chance(0.9) ? "completed" : random.pick(["failed", "interrupted"])),
    },
    {
      _tag: "Observed",
      subtasks,
      running,
      isBusy: random.chance(0.2),
      hasReminder: random.chance(0.1),
      unchangedMs: random.pick([0, 1000, 40_000]),
      personQuietMs: random.pick([0, 70_000]),
      prompt: random.chance(0.1) ? "A person is needed." : undefined,
    },
  ]
  const others = [
    { _tag: "Pulled", turnId: random.pick([null, turnId]), inputs: [{ ...random.pick(OWN_INPUT), pulled: true }] },
    { _tag: "Returned" },
    { _tag: "InDoubt", reason: "Nobody can tell." },
    { _tag: "NotStopped" },
    { _tag: "Progressed", by: random.pick([WORKER, STRANGER]), text: "Half way." },
    { _tag: "Asked", questionId: "question" },
    { _tag: "QuestionEnded", questionId: random.pick(["question", "an older question"]) },
    { _tag: "Stalled", reason: "Nothing happens." },
    random.pick([
      { _tag: "Handled", text: random.pick(["", "Handled."]) },
      { _tag: "Replied", messageId: "reply", failed: random.chance(0.3) },
      { _tag: "Failed", cause: "The worker has left." },
      { _tag: "Cancelled", by: random.pick(["asker", "operator", "parent"]), isFollowed: random.chance(0.7) },
    ]),
  ]
  return random.pick(random.chance(0.7) ? likely : others)
}

/** Each life is the steps of one task through random events, whether or not a host could produce them. */
const lives = Array.from({ length: LIVES }, (_, seed) => {
  const random = seeded(seed)
  let task = newTask()
  return Array.from({ length: EVENTS }, (_event, index) => {
    const event = { ...anyEvent(random, `turn ${index}`), at: index * 1000 }
    const before = Object.freeze(task)
    const decision = decide(before, event)
    task = decision.task
    const owed = (tag: string) => decision.mail.filter(({ _tag }) => _tag === tag)
    return { seed, before, event, after: task, mail: decision.mail, owed }
  })
})
const steps = lives.flat()
type Step = (typeof steps)[number]

/** The rule holds for every step that it is about, and there are enough of those for that to mean something. */
function holds(isAbout: (step: Step) => boolean, rule: (step: Step) => boolean) {
  const cases = steps.filter(isAbout)
  expect(cases.length).toBeGreaterThan(20)
  expect(cases.find((step) => !rule(step))).toBeUndefined()
}

const ends = ({ before, after }: Step) => isOpen(before) && !isOpen(after)
const isAnsweredByTurn = (step: Step) => ends(step) && step.after.state === "answered" && "turn" in step.event

describe("decide", () => {
  it("ends a task once, with one outcome unless its own side cancelled it", () => {
    holds(ends, ({ event, after, owed }) => {
      if (event._tag === "Replied") return after.outcome === "reply" && owed("Outcome").length === 0
      const isSilent = event._tag === "Cancelled" && event.by !== "operator"
      return owed("Outcome").length === (isSilent ? 0 : 1) && (after.outcome === null) === isSilent
    })
    holds(
      (step) => !ends(step),
      ({ before, after, owed }) => owed("Outcome").length === 0 && after.outcome === before.outcome,
    )
    holds(
      ({ before }) => !isOpen(before),
      ({ before, after, owed }) => after.state === before.state && owed("Reminder").length === 0,
    )
  })

  it("answers only with the text of a completed turn that nobody else was in", () => {
    holds(isAnsweredByTurn, ({ event: { turn }, owed }) => {
      const [{ text }] = owed("Outcome")
      const isShared = turn.inputs.some((input) => FOREIGN_INPUT.includes(input))
      return (
        turn.status === "completed" && !isShared && text.split("\n\n").every((part) => part === `text of ${turn.id}`)
      )
    })
  })

  it("never answers while a subtask, or work that the turn started, is open", () => {
    holds(
      isAnsweredByTurn,
      ({ event }) =>
        event.subtasks.every(({ status }) => status === "delivered") &&
        event.turn.started.every(({ id, kind, open }) => !open || (kind === "goal" && !event.running.includes(id))),
    )
  })

  it("answers when a task with nothing open has a turn to itself", () => {
    holds(
      ({ before, event }) =>
        before.stage === "turn" &&
        before.memory.background.length + before.memory.pulls.length === 0 &&
        event._tag === "TurnEnded" &&
        event.turn.status === "completed" &&
        event.turn.inputs.every((input) => OWN_INPUT.includes(input)) &&
        event.turn.started.length + event.subtasks.length === 0 &&
        event.turn.results.some((text) => text.trim() !== ""),
      ({ after }) => after.state === "answered",
    )
  })

  it("keeps a task open through an outage, and through a delivery that is in doubt", () => {
    holds(
      ({ before, event }) =>
        isOpen(before) && (event._tag === "InDoubt" || (event.isOutage && event.turn.status === "failed")),
      ({ after }) => isOpen(after),
    )
  })

  it("leaves no open task without a deadline, unless its asker has been told or asked", () => {
    holds(
      ({ after, event }) => isOpen(after) && event._tag === "Stalled",
      ({ after }) => after.memory.toldOfStall || after.question !== null,
    )
    holds(
      ({ after }) => isOpen(after) && after.dueAt === null,
      ({ after }) => after.memory.toldOfStall || after.question !== null,
    )
  })

  it("tells of a stall once, and reminds at most twice in a row", () => {
    holds(
      ({ event, owed }) => event._tag !== "InDoubt" && owed("StallNotice").length > 0,
      ({ before, after }) => !before.memory.toldOfStall && after.memory.toldOfStall,
    )
    holds(
      ({ owed }) => owed("Reminder").some(({ isRetry }) => !isRetry),
      ({ before, after }) => after.memory.reminders === before.memory.reminders + 1 && after.memory.reminders <= 2,
    )
  })

  it("gives the same task back if nothing changed, and counts every change", () => {
    holds(
      () => true,
      ({ before, after, event, mail: owed }) =>
        after === before ? owed.length === 0 : after.revision === before.revision + 1 && after.updatedAt === event.at,
    )
  })

  it("brings any task to an end once its worker is idle and does as it is told", () => {
    const idle = { _tag: "Observed", isBusy: false, running: [], subtasks: [], hasReminder: false }
    const quiet = { ...idle, unchangedMs: 70_000, personQuietMs: 70_000, at: 1e6 }
    const report = { id: "last", status: "completed", inputs: [OWN_INPUT[1]], results: ["Done."], started: [] }
    const reported = { _tag: "TurnEnded", turn: report, subtasks: [], running: [], at: 1e6 }
    holds(
      ({ after }) => after.stage !== "ended" && after.stage !== "queued",
      ({ after }) => {
        let task = after
        for (let round = 0; round < 4; round++) {
          const decision = decide(task, quiet)
          task = decision.mail.some(({ _tag }) => _tag === "Reminder")
            ? decide(decision.task, reported).task
            : decision.task
        }
        return task.stage === "ended"
      },
    )
  })
})
