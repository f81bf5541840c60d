import { randomInt } from "node:crypto"
import type { DshContext } from "../../dsh.ts"
import { lineageOf } from "../../family.ts"
import { type Command, startCommand } from "./Command.ts"
import { bus, UNLOADING } from "./host.ts"
import type { AgentExecution, Launch } from "./launch.ts"

const MAX_COMMANDS_PER_AGENT = 64

interface Entry {
  readonly agentId: string
  readonly lineage: ReadonlyArray<string>
  readonly command: Command
}

export interface CommandTable {
  start(execution: AgentExecution, launch: Launch): Promise<{ id: number; command: Command }>
  get(agentId: string, id: number): Command
  remove(id: number): Promise<void>
}

/** Each agent's commands. They end when it is disposed, when it or one above it is archived, and when the plugin unloads. */
export function makeCommandTable(ctx: DshContext): CommandTable {
  const entries = new Map<number, Entry>()
  let isUnloaded = false

  const ownedBy = (agentId: string): Array<number> =>
    [...entries].flatMap(([id, entry]) => (entry.agentId === agentId ? id : []))
  const under = (agentId: string): Array<number> =>
    [...entries].flatMap(([id, entry]) => (entry.lineage.includes(agentId) ? id : []))

  async function remove(id: number): Promise<void> {
    const entry = entries.get(id)
    entries.delete(id)
    await entry?.command.discard()
  }
  const removeAll = (ids: ReadonlyArray<number>): Promise<unknown> => Promise.allSettled(ids.map(remove))

  async function makeRoom(agentId: string): Promise<void> {
    const owned = ownedBy(agentId)
    if (owned.length < MAX_COMMANDS_PER_AGENT) return
    const oldestUnread = owned.find((id) => entries.get(id)?.command.hasExited)
    if (oldestUnread !== undefined) return remove(oldestUnread)
    throw new Error(`${owned.length} commands are still running. Stop one first: send it Ctrl-C with write_stdin.`)
  }

  ctx.on("agent/disposed", ({ agent }) => void removeAll(ownedBy(agent.id)))
  ctx.on("domain/changed", ({ value }) => void removeAll(value?.archivedSessionIds?.flatMap(under) ?? []))
  bus(ctx).on(UNLOADING, () => removeAll([...entries.keys()]))
  ctx.effect(() => async () => {
    isUnloaded = true
    await removeAll([...entries.keys()])
  })

  return {
    async start({ agent, signal }, launch) {
      await makeRoom(agent.id)
      signal.throwIfAborted()
      // Random, so that an id from before a restart does not name some other command.
      let id: number
      do id = randomInt(1000, 1_000_000)
      while (entries.has(id))
      const command = await startCommand(ctx, id, launch)
      entries.set(id, { agentId: agent.id, lineage: lineageOf(ctx, agent), command })
      if (!isUnloaded) return { id, command }
      await remove(id)
      throw new Error("Codex mode was unloaded while the command started. Run it again.")
    },
    get(agentId, id) {
      const entry = entries.get(id)
      if (entry?.agentId === agentId) return entry.command
      const open = ownedBy(agentId).join(", ") || "none"
      throw new Error(`Unknown session ID ${id}: its exit was already reported, or DSH restarted. Open IDs: ${open}.`)
    },
    remove,
  }
}
