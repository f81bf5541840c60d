import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import type { Agent, Events, Session, SessionEvent, SessionHeader, StepDecision } from "../plugin/dsh.ts"
import { turnIdOf } from "../plugin/TurnLog.ts"
import type { Access } from "../services/Member.ts"
import type { withDefaults } from "./Script.ts"

export interface UserMessage {
  readonly id: string
  readonly content: ReadonlyArray<{ readonly text: string }>
  readonly source: { readonly kind: string }
}

/** What a session has on disk. */
export interface StoredSession {
  readonly header: SessionHeader
  title: string | undefined
  access: Access
  events: ReadonlyArray<SessionEvent>
  nextTurn: ReadonlyArray<UserMessage>
  nextStep: ReadonlyArray<UserMessage>
}

export interface AgentHost extends ReturnType<typeof withDefaults> {
  readonly fork: (effect: Effect.Effect<void>) => Fiber.Fiber<void>
  readonly emit: <K extends keyof Events>(name: K, ...event: Parameters<Events[K]>) => void
  readonly preStep: (event: { agent: Agent; step: number }, decision: StepDecision) => Promise<StepDecision>
}

/** Stands in for the time of an event. */
let ticks = 0

const turnEnd = (kind: string, message?: string): SessionEvent => ({
  type: "turn/end",
  data: { reason: message === undefined ? { kind } : { kind, error: { message } } },
})

/** A stored log whose last turn was cut reads as if that turn had ended `interrupted`. */
export const repaired = (events: ReadonlyArray<SessionEvent>): Array<SessionEvent> =>
  events.findLast(({ type }) => type.startsWith("turn/"))?.type === "turn/start"
    ? [...events, turnEnd("interrupted")]
    : [...events]

/** A loaded DSH session. Like a real one, it keeps nothing that has not been flushed. */
export class FakeAgent implements Agent {
  readonly id: string
  readonly session: Session
  readonly stored: StoredSession
  readonly events: Array<SessionEvent>
  readonly inbox: { nextTurn: Array<UserMessage>; nextStep: Array<UserMessage>; remove(id: string): boolean }
  readonly #host: AgentHost
  status: "idle" | "running" = "idle"
  #driver: Fiber.Fiber<void> | undefined

  constructor(host: AgentHost, stored: StoredSession) {
    this.#host = host
    this.id = stored.header.id
    this.session = { header: stored.header }
    this.stored = stored
    this.events = repaired(stored.events)
    this.inbox = { nextTurn: [...stored.nextTurn], nextStep: [...stored.nextStep], remove: (id) => this.#remove(id) }
  }

  followup(message: UserMessage): void {
    this.inbox.nextTurn.push(message)
    this.#wake()
  }

  steer(message: UserMessage): void {
    this.inbox.nextStep.push(message)
    this.#wake()
  }

  /** Stop. What waits in the inbox stays parked until the next wake. */
  cancel(): void {
    if (this.status === "idle") return
    this.halt()
    if (repaired(this.events).length > this.events.length) this.append(turnEnd("aborted"))
    this.#setStatus("idle")
  }

  halt(): void {
    this.#driver?.interruptUnsafe()
  }

  flush(): void {
    Object.assign(this.stored, {
      events: [...this.events],
      nextTurn: [...this.inbox.nextTurn],
      nextStep: [...this.inbox.nextStep],
    })
  }

  append(event: SessionEvent): void {
    this.events.push(event)
    this.#host.emit("session/event", this.session, event)
  }

  #remove(id: string): boolean {
    for (const list of [this.inbox.nextTurn, this.inbox.nextStep]) {
      const index = list.findIndex((message) => message.id === id)
      if (index < 0) continue
      list.splice(index, 1)
      this.#host.emit("agent/inbox/discarded", { agent: this, message: { id } })
      return true
    }
    return false
  }

  #setStatus(status: "idle" | "running"): void {
    this.status = status
    this.#host.emit("agent/status", { agent: this })
  }

  #wake(): void {
    if (this.status === "running") return
    this.#setStatus("running")
    const { inbox } = this
    this.#driver = this.#host.fork(
      Effect.gen({ self: this }, function* () {
        let end: SessionEvent
        do {
          const turn = this.events.filter(({ type }) => type === "turn/start").length + 1
          const start = { type: "turn/start", time: ++ticks, data: { turn } } as const
          this.append(start)
          end = yield* Effect.match(this.#turn(turnIdOf(start)), {
            onSuccess: () => turnEnd("completed"),
            onFailure: (error) => turnEnd("error", error),
          })
          this.append(end)
        } while (end.type === "turn/end" && !end.data.reason.error && inbox.nextTurn.length + inbox.nextStep.length > 0)
        this.#setStatus("idle")
        yield* this.#host.pause
        this.flush()
      }),
    )
  }

  #turn(turnId: string): Effect.Effect<void, string> {
    const { pause, preStep, reply } = this.#host
    return Effect.gen({ self: this }, function* () {
      for (let step = 1; step === 1 || this.inbox.nextStep.length > 0; step++) {
        const claimed = [...this.inbox.nextStep.splice(0), ...this.inbox.nextTurn.splice(0, step === 1 ? 1 : 0)]
        yield* pause
        const decision = yield* Effect.promise(() =>
          preStep({ agent: this, step }, { kind: "enter", messages: claimed }),
        )
        const messages = (decision.messages ?? []) as ReadonlyArray<UserMessage>
        for (const data of messages) this.append({ type: "user/message", data })
        yield* pause
        this.flush()
        const text = yield* reply({
          nativeId: this.id,
          turnId,
          text: messages.map(({ content }) => content[0]?.text).join("\n"),
        })
        this.append({ type: "assistant/message", data: { message: { content: [{ type: "text", text }] } } })
        yield* pause
      }
    })
  }
}
