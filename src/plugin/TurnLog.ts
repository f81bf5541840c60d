import { ATTEMPT_PREFIX, type Turn } from "../services/Harness.ts"
import type { SessionEvent } from "./dsh.ts"

const REMEMBERED_TURNS = 16

export interface LoggedTurn {
  /** The ids of what people and other agents wrote into it. DSH's own context does not count. */
  readonly inputs: Array<string>
  finalText: string
  end?: Pick<Turn, "status" | "cause">
  /** Its start was seen, so `inputs` is complete. */
  readonly whole: boolean
}

/** The attempt that started a running turn, if all of that turn's input is the relay's. */
export const relaysAttempt = ({ whole, end, inputs }: LoggedTurn): string | undefined =>
  whole && !end && inputs.every((input) => input.startsWith(ATTEMPT_PREFIX)) ? inputs[0] : undefined

const endOf = ({ kind, error }: { kind: string; error?: { message: string } }): LoggedTurn["end"] => {
  if (kind === "completed") return { status: "completed" }
  if (kind === "aborted") return { status: "interrupted", cause: "it was stopped" }
  if (kind === "interrupted") return { status: "interrupted", cause: "DSH ended before it did" }
  return { status: "failed", cause: error?.message ?? kind }
}

/** Folds a session's events into turns, whether they are heard live or read from its log. */
export class TurnLog {
  readonly turns: Array<LoggedTurn> = []
  readonly #isPeer: (message: { id: string; senderSessionId: string | undefined }) => boolean
  readonly #limit: number

  /** DSH also writes `agent-message` for a session's own subagents, which `isPeer` tells apart. */
  constructor(
    isPeer: (message: { id: string; senderSessionId: string | undefined }) => boolean,
    limit = REMEMBERED_TURNS,
  ) {
    this.#isPeer = isPeer
    this.#limit = limit
  }

  #begin(whole: boolean): LoggedTurn {
    const turn = { inputs: [], finalText: "", whole }
    if (this.turns.push(turn) > this.#limit) this.turns.shift()
    return turn
  }

  get current(): LoggedTurn {
    return this.turns.at(-1) ?? this.#begin(false)
  }

  turnWith(id: string): LoggedTurn | undefined {
    return this.turns.findLast((turn) => turn.inputs.includes(id))
  }

  /** Gives whether anything that a delivery may be waiting for has changed. */
  add(event: SessionEvent): boolean {
    switch (event.type) {
      case "turn/start":
        this.#begin(true)
        return false
      case "user/message": {
        const { id, source } = event.data
        const isInput =
          source.kind === "user" ||
          this.#isPeer({ id, senderSessionId: source.kind === "agent-message" ? source.senderSessionId : undefined })
        return isInput && this.current.inputs.push(id) > 0
      }
      case "assistant/message":
        this.current.finalText = event.data.message.content
          .map((block) => (block.type === "text" ? block.text : ""))
          .join("")
        return false
      case "turn/end":
        this.current.end = endOf(event.data.reason)
        return true
      default:
        return false
    }
  }
}
