import { makeListeners } from "../../programs/listeners.ts"
import type { Access } from "../../services/Member.ts"
import type { Thread } from "./protocol.ts"
import { newRecord, type TurnRecord } from "./turns.ts"

const REMEMBERED_TURNS = 8

/** One thread, as far as this connection has heard. */
export class TrackedThread {
  readonly changes = makeListeners()
  readonly turns = new Map<string, TurnRecord>()
  /** The diffs of file changes that have started, since the request to approve one has none. */
  readonly diffs = new Map<string, string>()
  readonly id: string
  /** Undefined until the thread has been read. */
  info: Thread | undefined
  status = "notLoaded"
  /** Counts status notifications, so that an answer which they overtook can be ignored. */
  version = 0
  /** Counts the turns that have begun. */
  starts = 0
  /** Counts the times that it was unloaded. */
  unloads = 0
  subscribed = false
  /** It has a goal, so one turn follows another with no pause. */
  isPursuingGoal = false
  goalCreatedAt: number | undefined
  /** Its person has written in it since it was loaded. */
  hasPerson = false
  /** A sub-agent's thread that the relay has unsubscribed from. */
  dismissed = false
  /** Input of the relay's is under way, so a turn that begins now need not be the user's. */
  expecting = false
  /** Known only while subscribed, since nobody else hears of a change. */
  access: Access | undefined
  /** It should be read again: it has just been loaded, or has no title yet. */
  stale = false
  openedAt: number | undefined
  promptedAt: number | undefined
  /** Whether the relay loaded it, with no word from its user since. Unknown if it was loaded before this connection. */
  woken: 0 | 1 | undefined
  /** How many of the relay's fibers need the subscription. */
  users = 0

  constructor(id: string) {
    this.id = id
  }

  get isLoaded(): boolean {
    return this.status !== "notLoaded"
  }

  /** A failed turn leaves `systemError`, in which the thread takes turns as if idle. */
  get isActive(): boolean {
    return this.status === "active"
  }

  turnWith(input: string): TurnRecord | undefined {
    return [...this.turns.values()].find((turn) => turn.inputs.includes(input))
  }

  turn(id: string): TurnRecord {
    const record = this.turns.get(id) ?? newRecord(id)
    this.turns.set(id, record)
    for (const old of [...this.turns.keys()].slice(0, -REMEMBERED_TURNS)) this.turns.delete(old)
    return record
  }
}
