import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import { randomUUID } from "node:crypto"
import type { withDefaults } from "./Script.ts"

export interface ThreadInput {
  readonly id: string
  readonly clientUserMessageId: string
  readonly text: string
}

interface Item {
  readonly type: "userMessage" | "agentMessage"
  readonly id: string
  readonly clientId?: string
  readonly text: string
}

interface Turn {
  readonly id: string
  status: string
  error: { message: string } | null
  readonly items: Array<Item>
}

export interface ThreadOptions {
  readonly name?: string | undefined
  readonly cwd?: string | undefined
  readonly ephemeral?: boolean | undefined
  readonly sandbox?: string | undefined
}

export interface ThreadHost extends ReturnType<typeof withDefaults> {
  readonly fork: (effect: Effect.Effect<void>) => Fiber.Fiber<void>
  /** `turn/*` and `item/*` reach subscribers only. */
  readonly notify: (method: string, params: { readonly threadId: string; readonly [key: string]: unknown }) => void
}

/** A Codex thread, with the same windows in which a real one loses input that it has acknowledged. */
export class FakeThread {
  readonly id = randomUUID()
  readonly turns: Array<Turn> = []
  readonly queue: Array<ThreadInput> = []
  readonly options: ThreadOptions
  readonly #host: ThreadHost
  name: string | undefined
  status = "idle"
  archived = false
  filed = false
  /** An interrupt pauses the queue, even an empty one, until another turn starts. */
  paused = false
  /** Steered input is only in memory until the turn picks it up. */
  running: { readonly turn: Turn; readonly steered: Array<ThreadInput>; fiber?: Fiber.Fiber<void> } | undefined

  constructor(host: ThreadHost, options: ThreadOptions) {
    this.#host = host
    this.options = options
    this.name = options.name
  }

  /** Whether it outlasts its server. */
  get isStored(): boolean {
    return !this.options.ephemeral && (this.filed || this.name !== undefined || this.turns.length > 0)
  }

  get info(): object {
    const { cwd = "/work", ephemeral = false } = this.options
    return { id: this.id, name: this.name, cwd, ephemeral, status: { type: this.status } }
  }

  setStatus(type: string): void {
    this.status = type
    this.#host.notify("thread/status/changed", { threadId: this.id, status: { type } })
  }

  /** Starts a turn, or merges into the running one. */
  take(input: ThreadInput): void {
    if (this.running) return void this.running.steered.push(input)
    this.paused = false
    const running: NonNullable<FakeThread["running"]> = {
      turn: { id: randomUUID(), status: "inProgress", error: null, items: [] },
      steered: [input],
    }
    this.running = running
    running.fiber = this.#host.fork(this.#run(running.turn, running.steered))
  }

  runQueue(): void {
    const next = this.running || this.paused || this.status === "notLoaded" ? undefined : this.queue.shift()
    if (next !== undefined) this.take(next)
  }

  interrupt(): void {
    this.paused = true
    this.running?.fiber?.interruptUnsafe()
    this.#end("interrupted")
  }

  archive(): void {
    this.unload()
    this.archived = true
    this.#host.notify("thread/archived", { threadId: this.id })
  }

  /** The server was killed. */
  unload(): void {
    this.running?.fiber?.interruptUnsafe()
    if (this.running) this.running.turn.status = "interrupted"
    this.running = undefined
    this.status = "notLoaded"
  }

  #run(turn: Turn, inputs: Array<ThreadInput>): Effect.Effect<void> {
    const { pause, reply, notify } = this.#host
    const threadId = this.id
    const add = (item: Item): void => {
      turn.items.push(item)
      notify("item/completed", { threadId, turnId: turn.id, item })
    }
    return Effect.gen({ self: this }, function* () {
      yield* pause
      this.turns.push(turn)
      this.setStatus("active")
      notify("turn/started", { threadId, turn: { ...turn, items: [] } })
      while (inputs.length > 0) {
        yield* pause
        const taken = inputs.splice(0)
        for (const { id, clientUserMessageId, text } of taken)
          add({ type: "userMessage", id, clientId: clientUserMessageId, text })
        const answer = yield* Effect.result(
          reply({ nativeId: threadId, turnId: turn.id, text: taken.map(({ text }) => text).join("\n") }),
        )
        if (answer._tag === "Failure") return this.#end("failed", answer.failure)
        add({ type: "agentMessage", id: randomUUID(), text: answer.success })
        yield* pause
      }
      this.#end("completed")
    })
  }

  #end(status: string, error?: string): void {
    const turn = this.running?.turn
    if (turn === undefined) return
    this.running = undefined
    turn.status = status
    turn.error = error === undefined ? null : { message: error }
    this.setStatus(status === "failed" ? "systemError" : "idle")
    this.#host.notify("turn/completed", { threadId: this.id, turn: { ...turn, items: [] } })
    this.runQueue()
  }
}
