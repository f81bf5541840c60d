import { ATTEMPT_PREFIX } from "../../services/Harness.ts"
import { SERVER_NAME } from "../../services/version.ts"
import type { Item, Turn } from "./protocol.ts"

/** What the relay needs of a turn, whether it was heard live or read from history. */
export interface TurnRecord {
  readonly id: string
  status: string
  error?: string | undefined
  finalText: string
  /** The client ids of its user input, in order. */
  readonly inputs: Array<string>
  /** Every notification of it was heard, so there is no need to read it from history. */
  whole: boolean
  /** Its last item is user input, which the model has therefore not answered. */
  endsWithInput?: boolean
}

export const isOurs = (input: string): boolean => input.startsWith(ATTEMPT_PREFIX)

export const addItem = (record: TurnRecord, item: Item): void => {
  const input = item.clientId ?? item.id
  record.endsWithInput = item.type === "userMessage"
  if (item.type === "userMessage" && !record.inputs.includes(input)) record.inputs.push(input)
  if (item.type === "agentMessage" && item.phase !== "commentary") record.finalText = item.text ?? ""
}

export const recordOf = ({ id, status, error, items }: Turn): TurnRecord => {
  const record: TurnRecord = { id, status, error: error?.message, finalText: "", inputs: [], whole: true }
  for (const item of items) addItem(record, item)
  return record
}

const talk = new Set(["userMessage", "agentMessage", "reasoning", "plan", "contextCompaction", "hookPrompt", "sleep"])
export const isWork = (item: Item): boolean => !talk.has(item.type) && item.server !== SERVER_NAME

export const diffOf = ({ changes }: Item): string =>
  (changes ?? []).map(({ kind, path, diff }) => `--- ${kind.type} ${path}\n${diff}`).join("\n")
