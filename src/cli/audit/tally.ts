import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { isWaitingCall } from "../../plugin/codex-mode/goals/waiting.ts"
import { RunningCommands } from "./RunningCommands.ts"
import type { LogRecord } from "./sessionStore.ts"

export interface Tally {
  preset: string
  sessions: number
  turns: number
  rounds: number
  pureWaitRounds: number
  turnsEndedWithCommandRunning: number
}

export const emptyTally = (preset = "(none)"): Tally => ({
  preset,
  sessions: 0,
  turns: 0,
  rounds: 0,
  pureWaitRounds: 0,
  turnsEndedWithCommandRunning: 0,
})

interface Turn {
  isRound?: boolean
  hasWorked?: boolean
  /** Settled at the model's first reply, when the notices that came with the round have been read. */
  beganWaiting?: boolean
}

const parseJson = Schema.decodeUnknownOption(Schema.fromJsonString(Schema.Unknown))

/** DSH 0.1 nests a tool's text one level deeper than DSH 0.2. */
const textOf = (blocks: NonNullable<LogRecord["data"]>["content"] = []): string =>
  blocks.flatMap((block) => (block.content ?? [block]).map(({ text = "" }) => text)).join("")

/** Counts into `tally` as it goes, so that a log which breaks off still gives what came before. */
export function countSession(records: Iterable<LogRecord>, tally: Tally): void {
  const commands = new RunningCommands()
  const calls = new Map<string | undefined, { name: string; args: unknown }>()
  let inherited = 0
  let turn: Turn = {}

  for (const { type, seq = 0, data = {}, ...header } of records) {
    if (type === "session") {
      tally.sessions = 1
      inherited = header.seedLength ?? 0
    }
    if (type === "session" || type === "agent-preset/selected")
      tally.preset = data.agentPreset ?? header.agentPreset ?? tally.preset
    // A fork begins with a copy of its parent's turns.
    if (seq < inherited) continue
    switch (type) {
      // Marks a session that was loaded anew, which no command survives.
      case "session/end-seed":
        commands.clear()
        break
      case "turn/start":
        turn = {}
        tally.turns++
        break
      case "user/message":
        if (data.source?.kind === "goal" && data.source.round) {
          turn.isRound = true
          tally.rounds++
        } else if ((data.source?.plugin ?? data.source?.kind) === "tool-jobs") commands.onNotice(textOf(data.content))
        break
      case "assistant/message":
        turn.beganWaiting ??= commands.any
        break
      case "tool/call": {
        const call = { name: data.name ?? "", args: Option.getOrUndefined(parseJson(data.arguments)) }
        calls.set(data.callId, call)
        turn.hasWorked ||= !isWaitingCall(call.name, call.args)
        break
      }
      case "tool/result": {
        const call = calls.get(data.message?.source?.callId)
        // Compaction logs a shortened copy of an old result, which must not count again.
        calls.delete(data.message?.source?.callId)
        if (call) commands.onResult(call.name, call.args, textOf(data.message?.content))
        break
      }
      case "turn/end":
        if (turn.isRound && turn.beganWaiting && !turn.hasWorked) tally.pureWaitRounds++
        if (commands.any) tally.turnsEndedWithCommandRunning++
        break
    }
  }
}
