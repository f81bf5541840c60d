import { randomBytes } from "node:crypto"
import { isContinuation, type Output } from "./OutputBuffer.ts"

// Models are trained on this exact wording, so it is a wire format.

const BYTES_PER_TOKEN = 4
export const MAX_OUTPUT_TOKENS = 10_000

const tokensIn = (bytes: number): number => Math.ceil(bytes / BYTES_PER_TOKEN)

const linesIn = (text: string): number => text.split("\n").length - (text.endsWith("\n") ? 1 : 0)

/** The output itself if it fits, or else a warning with an equal head and tail, cut between characters. */
export function truncate({ text, totalBytes, omittedBytes }: Output, maxTokens = MAX_OUTPUT_TOKENS): string {
  const budget = Math.floor(Math.min(maxTokens, MAX_OUTPUT_TOKENS)) * BYTES_PER_TOKEN
  const bytes = Buffer.from(text)
  if (bytes.length <= budget) return text
  let headEnd = budget / 2
  let tailStart = bytes.length - budget / 2
  while (isContinuation(bytes[headEnd])) headEnd--
  while (isContinuation(bytes[tailStart])) tailStart++
  const marker = `…${tokensIn(bytes.length - budget)} tokens truncated…`
  return [
    `Warning: truncated output (original token count: ${tokensIn(totalBytes)})`,
    omittedBytes > 0 ? `... ${omittedBytes} bytes omitted ...` : `Total output lines: ${linesIn(text)}`,
    "",
    bytes.toString("utf8", 0, headEnd) + marker + bytes.toString("utf8", tailStart),
  ].join("\n")
}

export interface Chunk {
  readonly sessionId: number
  readonly exitCode: number | undefined
  readonly wallMs: number
  readonly output: Output
}

export const formatChunk = ({ sessionId, exitCode, wallMs, output }: Chunk, maxTokens: number | undefined): string =>
  [
    `Chunk ID: ${randomBytes(3).toString("hex")}`,
    `Wall time: ${(wallMs / 1000).toFixed(4)} seconds`,
    exitCode === undefined ? `Process running with session ID ${sessionId}` : `Process exited with code ${exitCode}`,
    `Original token count: ${tokensIn(output.totalBytes)}`,
    "Output:",
    truncate(output, maxTokens),
  ].join("\n")

export const withNote = (result: string, note: string | undefined): string =>
  note === undefined ? result : `${result}${result.endsWith("\n") ? "" : "\n"}[${note}]`
