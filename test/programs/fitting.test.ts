import { expect, it } from "vitest"
import { fitted } from "../../src/programs/fitting.ts"
import type { MemberRecord } from "../../src/services/Member.ts"
import { seeded } from "../support/random.ts"

const NOTE = /\n\[More follows: call relay_status with id=\w+ and offset=(\d+)\.\]$/
const PIECES = ["a", " ", "\n", '"', "\\", "\u0001", "é", "中", "😀"]
const thread = { harness: "codex" } as MemberRecord

it("gives a Codex thread any mail in results under its limit, whose parts make up the whole", () => {
  for (let seed = 0; seed < 40; seed++) {
    const random = seeded(seed)
    const mail = Array.from({ length: 1 + random.below(20) }, (_, index) => {
      const pieces = PIECES.filter(() => random.chance(0.5)).concat("z")
      const body = Array.from({ length: 1 + random.below(seed % 4 ? 600 : 6000) }, () => random.pick(pieces)).join("")
      return { id: `m${index}`.padEnd(21, "0"), body }
    })
    const read = (messages: typeof mail, offset?: number): string[] => {
      const result = fitted(thread, messages, offset)
      expect(Buffer.byteLength(JSON.stringify({ messages: result, more: true }))).toBeLessThan(11_900)
      return result.map(({ body }, index) => {
        const next = NOTE.exec(body)?.[1]
        expect(body.isWellFormed()).toBe(true)
        return body.replace(NOTE, "") + (next === undefined ? "" : read([messages[index]], Number(next))[0])
      })
    }
    expect(read(mail)).toEqual(mail.map(({ body }) => body))
  }
})
