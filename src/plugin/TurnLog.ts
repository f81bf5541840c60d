import type { PromptSource } from "../services/Approval.ts"
import { ATTEMPT_PREFIX } from "../services/Harness.ts"
import type { Turn, TurnInput } from "../services/Turn.ts"
import type { SessionEvent, UserMessage } from "./dsh.ts"

const REMEMBERED_TURNS = 16

export interface LoggedTurn {
  /** Undefined if its start was not seen, in which case the rest is incomplete too. */
  readonly id: string | undefined
  readonly inputs: Array<TurnInput>
  readonly results: Array<string>
  /** The text beside the latest tool calls, which is the result if one of those ends the turn. */
  lastRemark: string | undefined
  steps: number
  end?: Pick<Turn, "status" | "cause">
}

/** A turn that a crash took away leaves its number to the next one, so the time is part of the id. */
export const turnIdOf = ({ data, time }: Extract<SessionEvent, { type: "turn/start" }>): string =>
  `${data.turn}@${time}`

/** What a message is to the turn that takes it in. DSH's own context is nothing. */
export const inputOf = (
  { id, source, content }: UserMessage,
  isSession: (id: string) => boolean,
): TurnInput | undefined => {
  const { kind, senderSessionId: sender } = source
  if (id.startsWith(ATTEMPT_PREFIX)) return { _tag: "Relayed", attemptId: id }
  if (kind === "user") return { _tag: "Person" }
  if (kind === "goal") return source.round ? { _tag: "Background", id: source.goalId ?? "", ended: false } : undefined
  if (source.plugin === "tool-jobs" || kind.endsWith("tool-jobs"))
    return { _tag: "Background", id: /\bjob ([\w-]+)/.exec(content[0]?.text ?? "")?.[1] ?? "", ended: true }
  if (sender === undefined || sender.startsWith("relay:")) return undefined
  return isSession(sender) ? { _tag: "Person" } : { _tag: "Background", id: sender, ended: kind === "subagent-settled" }
}

/** Whose work a running turn is, unless a person has input in it. */
export const promptSourceOf = (sessionId: string, { id, end, inputs }: LoggedTurn): PromptSource | undefined => {
  const [first] = inputs
  if (id === undefined || end || first === undefined || first._tag === "Person") return undefined
  if (inputs.some(({ _tag }) => _tag === "Person")) return undefined
  return first._tag === "Relayed" ? { attemptId: first.attemptId } : { nativeId: sessionId, backgroundId: first.id }
}

const endOf = ({ kind, error }: { kind: string; error?: { message: string } }): NonNullable<LoggedTurn["end"]> => {
  if (kind === "completed") return { status: "completed" }
  if (kind === "aborted") return { status: "interrupted", cause: "it was stopped" }
  if (kind === "interrupted") return { status: "interrupted", cause: "DSH ended before it did" }
  return { status: "failed", cause: error?.message ?? kind }
}

export const hasAttempt = ({ inputs }: LoggedTurn, attemptId: string): boolean =>
  inputs.some((input) => input._tag === "Relayed" && input.attemptId === attemptId)

/** Folds a session's events into turns, whether they are heard live or read from its log. */
export class TurnLog {
  readonly turns: Array<LoggedTurn> = []
  /** Tells another top-level session from a subagent, since DSH marks messages of both alike. */
  readonly isSession: (id: string) => boolean
  readonly #limit: number

  constructor(isSession: (id: string) => boolean, limit = REMEMBERED_TURNS) {
    this.isSession = isSession
    this.#limit = limit
  }

  #begin(id: string | undefined): LoggedTurn {
    const turn = { id, inputs: [], results: [], lastRemark: undefined, steps: 0 }
    if (this.turns.push(turn) > this.#limit) this.turns.shift()
    return turn
  }

  get current(): LoggedTurn {
    return this.turns.at(-1) ?? this.#begin(undefined)
  }

  turnWith(attemptId: string): LoggedTurn | undefined {
    return this.turns.findLast((turn) => hasAttempt(turn, attemptId))
  }

  /** Gives whether anything that a delivery may be waiting for has changed. */
  add(event: SessionEvent): boolean {
    switch (event.type) {
      case "turn/start":
        this.#begin(turnIdOf(event))
        return false
      case "user/message": {
        const input = inputOf(event.data, this.isSession)
        return input !== undefined && this.current.inputs.push(input) > 0
      }
      case "assistant/message": {
        const { content } = event.data.message
        const text = content.map((block) => (block.type === "text" ? block.text : "")).join("")
        const callsTools = content.some(({ type }) => type === "tool-call")
        if (!callsTools) this.current.results.push(text)
        this.current.lastRemark = callsTools ? text : undefined
        this.current.steps++
        return false
      }
      case "turn/end":
        if (this.current.lastRemark) this.current.results.push(this.current.lastRemark)
        this.current.end = endOf(event.data.reason)
        return true
      default:
        return false
    }
  }
}
