import { ATTEMPT_PREFIX } from "../../services/Harness.ts"
import { SERVER_NAME } from "../../services/version.ts"
import type { Item, Turn } from "./protocol.ts"

/** A turn as it was heard live, or as far as a receipt or a prompt needs it from the history. */
export interface TurnRecord {
  readonly id: string
  status: string
  /** The client ids of its user input, in order. */
  readonly inputs: Array<string>
  /** Its start was heard, and so were all the commands that it began. */
  whole: boolean
  steps: number
  /** Names the goal that was set in it. */
  goalCreatedAt?: number
  /** The commands that have not ended within it, by item. The history lacks a command until it ends. */
  readonly commands: Map<string, string>
}

export const isOurs = (input: string): boolean => input.startsWith(ATTEMPT_PREFIX)

/** The input with which the relay has Codex read a steer that came too late for its turn. */
export const NUDGE_SUFFIX = "-nudge"

export const attemptOf = (input: string): string =>
  input.endsWith(NUDGE_SUFFIX) ? input.slice(0, -NUDGE_SUFFIX.length) : input

export const newRecord = (id: string): TurnRecord => ({
  id,
  status: "inProgress",
  inputs: [],
  whole: false,
  steps: 0,
  commands: new Map(),
})

export const addItem = (record: TurnRecord, item: Item): void => {
  const input = item.clientId ?? item.id
  if (item.type !== "userMessage") record.steps++
  else if (!record.inputs.includes(input)) record.inputs.push(input)
  if (record.status === "inProgress") record.commands.delete(item.id)
}

export const recordOf = ({ id, status, items }: Turn): TurnRecord => {
  const record = { ...newRecord(id), status }
  for (const item of items) addItem(record, item)
  return record
}

/** A `!command` is the person's own. */
export const isModelsCommand = ({ type, source }: Item): boolean =>
  type === "commandExecution" && source !== "userShell"

const talk = new Set(["userMessage", "agentMessage", "reasoning", "plan", "contextCompaction", "hookPrompt", "sleep"])
export const isWork = (item: Item): boolean => !talk.has(item.type) && item.server !== SERVER_NAME

export const diffOf = ({ changes }: Item): string =>
  (changes ?? []).map(({ kind, path, diff }) => `--- ${kind.type} ${path}\n${diff}`).join("\n")
