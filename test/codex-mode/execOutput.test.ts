import { expect, test } from "vitest"
import { truncate } from "../../src/plugin/codex-mode/exec/format.ts"
import { patchIn } from "../../src/plugin/codex-mode/exec/heredoc.ts"
import { keep } from "../../src/plugin/codex-mode/exec/keeper.ts"
import { OutputBuffer } from "../../src/plugin/codex-mode/exec/OutputBuffer.ts"
import { type Random, seeded } from "../support/random.ts"

const PIECES = ["a", "word ", "\n", "é", "漢", "😀", "\u001b[1m"]
const SEEDS = Array.from({ length: 500 }, (_, seed) => seed)

function* chunksOf(bytes: Buffer, random: Random, most: number) {
  for (let start = 0; start < bytes.length;) yield bytes.subarray(start, (start += 1 + random.below(most)))
}

test("polls at any byte add up to the decoding of the whole output, valid or not", () => {
  for (const seed of SEEDS) {
    const random = seeded(seed)
    const bytes = Buffer.from(random.text(PIECES, 80))
    if (seed % 2) for (let count = 0; count < 5; count++) bytes[random.below(bytes.length)] = random.below(256)
    const buffer = new OutputBuffer()
    let seen = ""
    for (const chunk of chunksOf(bytes, random, 6)) {
      buffer.push(chunk)
      if (random.chance(0.5)) seen += buffer.take(false).text
    }
    expect(seen + buffer.take(true).text, `seed ${seed}`).toBe(bytes.toString())
  }
})

test("the buffer keeps the exact head and tail within its bound, and counts the rest", () => {
  for (const seed of SEEDS) {
    const random = seeded(seed)
    const half = 4 + random.below(60)
    const bytes = Buffer.from(Array.from({ length: random.below(600) }, () => random.below(128)))
    const buffer = new OutputBuffer(half)
    for (const chunk of chunksOf(bytes, random, random.pick([3, 50, 400]))) buffer.push(chunk)
    expect(buffer.allocatedBytes, `seed ${seed}`).toBeLessThanOrEqual(3 * half)
    const omittedBytes = Math.max(0, bytes.length - 2 * half)
    const text = bytes.subarray(0, half).toString() + bytes.subarray(half + omittedBytes).toString()
    expect(buffer.take(true), `seed ${seed}`).toEqual({ text, totalBytes: bytes.length, omittedBytes })
    expect(buffer.allocatedBytes).toBe(0)
  }
})

test("truncation gives the longest whole-character head and tail that fit", () => {
  for (const seed of SEEDS) {
    const random = seeded(seed)
    const text = random.text(PIECES, 80)
    const tokens = random.below(40)
    const totalBytes = Buffer.byteLength(text)
    const fitting = (characters: string[]) => {
      let used = 0
      return characters.filter((character) => (used += Buffer.byteLength(character)) <= 2 * tokens)
    }
    const cut =
      `Warning: truncated output (original token count: ${Math.ceil(totalBytes / 4)})\n` +
      `Total output lines: ${text.match(/[^\n]*\n|[^\n]+$/g)?.length}\n\n` +
      fitting(Array.from(text)).join("") +
      `…${Math.ceil(totalBytes / 4) - tokens} tokens truncated…` +
      fitting(Array.from(text).toReversed()).toReversed().join("")
    expect(truncate({ text, totalBytes, omittedBytes: 0 }, tokens), `seed ${seed}`).toBe(
      totalBytes <= 4 * tokens ? text : cut,
    )
  }
})

test("only a command that is nothing but a patch is taken for one", () => {
  expect(patchIn("cd 'a b' && apply_patch <<'EOF'\nP\nEOF\n")).toEqual({ patch: "P", directory: "a b" })
  expect(patchIn("apply_patch <<EOF\nP\nEOF\nmake")).toBeUndefined()
  expect(patchIn("apply_patch <<EOF\nP\nEOF\ncat <<EOF\nQ\nEOF")).toBeUndefined()
})

test("a terminal's status is taken out of its output wherever a read splits it", async () => {
  const lookalike = "out\u001e1"
  for (let split = 0; split < 28; split++) {
    let output = ""
    const keeper = keep([], (chunk) => (output += chunk.toString()))
    const bytes = Buffer.from(`${lookalike}\u001e${keeper.argv.at(-1)}042late`)
    keeper.push(bytes.subarray(0, split))
    keeper.push(bytes.subarray(split))
    expect([await keeper.status, output]).toEqual([42, `${lookalike}late`])
  }
})
