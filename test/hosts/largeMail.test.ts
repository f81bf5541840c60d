// Both hosts cut the middle out of a long tool result.
import { describe, expect, it } from "vitest"
import { using } from "../support/cleanup.ts"
import { realCodex } from "../support/realCodex.ts"
import { realDsh } from "../support/realDsh.ts"
import { type Heard, type Move, resultJson, type Script } from "../support/script.ts"

const NOTE = /\n\[More follows: call relay_status with id=(\w+) and offset=(\d+)\.\]$/
const backlog = Array.from({ length: 20 }, (_, index) => `${index} ${(index % 2 ? "中文" : '"a\n').repeat(700)}`)

/** A model that calls `first`, and follows every pointer in its results. It keeps the texts that it has read. */
function diligentReader(script: Script, first: Move) {
  const texts = new Map<string, string>()
  const todo: Move[] = []
  const finished = Promise.withResolvers<string[]>()
  function step({ toolResult = "" }: Heard): Move {
    const { messages = [], message, answer, more } = resultJson(toolResult)
    for (const { id, body } of [...messages, message ?? [], answer ? { body: answer } : []].flat()) {
      const [, next, offset] = NOTE.exec(body) ?? []
      texts.set(next ?? id, (texts.get(next ?? id) ?? "") + body.replace(NOTE, ""))
      if (next) todo.push({ tool: "relay_status", args: { id: next, offset: Number(offset) } })
    }
    if (more) todo.push(first)
    return todo.shift() ?? (finished.resolve([...texts.values()]), { text: "Read." })
  }
  const guarded = (heard: Heard): Move => {
    try {
      return step(heard)
    } catch (error) {
      return (finished.reject(error), { text: "Unreadable." })
    }
  }
  return { mark: script.plan(first, ...Array(100).fill(guarded)), texts: finished.promise }
}

describe("mail that is longer than a host lets a tool's result be", () => {
  it("reaches a Codex model whole, from its inbox and as an answer", async () => {
    const codex = await using(realCodex({ usersEntry: "http", required: true }))
    await codex.startServer()
    await codex.startRelay()
    const thread = await codex.open("Reader")
    const { id } = await codex.member(thread.nativeId)
    await codex.operator("pause", { member: id })
    const long = Array.from({ length: 4000 }, (_, line) => `${line} 😀\t"`).join("\n")
    for (const body of [...backlog, long]) await codex.send(id, body)

    const reader = diligentReader(codex.script, { tool: "relay_inbox", args: {} })
    await thread.prompt(reader.mark)
    expect(await reader.texts).toEqual([...backlog, long])

    const other = await codex.open("Asker")
    const asker = diligentReader(codex.script, { tool: "relay_ask", args: { to: "bob", body: "All of it?" } })
    await other.prompt(asker.mark)
    const [task] = (await codex.bob("inbox", { waitMs: 30_000 })).messages
    await codex.bob("send", { to: task.from, replyTo: task.id, body: long })
    expect(await asker.texts).toEqual([long])
  })

  it("reaches a DSH model whole, in several calls", async () => {
    const dsh = await using(realDsh())
    const session = await dsh.open("Reader")
    const { id } = await dsh.member(session.nativeId)
    await dsh.operator("pause", { member: id })
    for (const body of backlog) await dsh.send(id, body)

    const reader = diligentReader(dsh.script, { tool: "relay_inbox", args: {} })
    await session.prompt(reader.mark)
    expect(await reader.texts).toEqual(backlog)
  })
})
