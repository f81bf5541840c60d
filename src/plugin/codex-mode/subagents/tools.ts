import * as Predicate from "effect/Predicate"
import { messageOf } from "../../../services/Errors.ts"
import { startChild } from "./children.ts"
import type { Host, HostAgent } from "./host.ts"
import { findType, loadTypes } from "./store.ts"

const TOOLS = [
  { name: "subagent", provider: "spawn", lead: "Starts a subagent that sees nothing of this conversation." },
  {
    name: "subagent_fork",
    provider: "fork",
    lead: "Starts a subagent that sees this conversation's finished turns, but not the current one.",
  },
] as const

const GUIDANCE =
  "A type selects only a model and a preset: it gives the subagent no instructions and no permissions. " +
  "So write a self-contained prompt, with the role, the goal, the files, the limits and what to report. " +
  "The call returns an id at once, and a notice brings you the result: do other work or end your turn, and do not poll. " +
  "send_message continues a subagent, and interrupt_agent stops it."

const parametersWith = (agentType: object): object => ({
  type: "object",
  properties: {
    agent_type: { type: "string", ...agentType },
    description: { type: "string", description: "A few words that label the task for the user." },
    prompt: { type: "string", description: "The whole task." },
  },
  required: ["agent_type", "description", "prompt"],
})

/** A damaged file of types must not stop the session's other work. */
const describeTypes = (host: Host): object => {
  try {
    const { types } = loadTypes(host)
    const lines = types.map(({ id, name, description }) => `${id} (${name}): ${description}`)
    return { enum: types.map(({ id }) => id), description: lines.join("\n") }
  } catch (error) {
    return { description: `No type is available. ${messageOf(error)}` }
  }
}

const field = (args: unknown, name: string): unknown => (Predicate.hasProperty(args, name) ? args[name] : undefined)

const textField = (args: unknown, name: string): string => {
  const value = field(args, name)
  if (typeof value === "string" && value.trim() !== "") return value
  throw new Error(`${name} is required. Give it as text that is not blank.`)
}

export const registerTools = (host: Host): void => {
  for (const { name, provider, lead } of TOOLS) {
    host.tools.register({
      name,
      description: `${lead} ${GUIDANCE}`,
      parameters: parametersWith({}),
      output: {
        schema: { type: "string" },
        render: (_, id) => [{ type: "text", text: `started subagent ${String(id)}` }],
      },
      async execute(args, { agent, signal }) {
        if (agent === undefined) throw new Error(`${name} works only inside a session.`)
        const type = findType(host, field(args, "agent_type"))
        const [label, prompt] = [textField(args, "description"), textField(args, "prompt")]
        return startChild(host, { provider, parent: agent as unknown as HostAgent, type, label, prompt, signal })
      },
    })
  }

  // Registering a tool anew at each edit would, on DSH 0.2, fail the calls that a step has not started yet.
  host.on("system-prompt/assemble", async (_assembly, _context, next) => {
    const assembly = await next()
    const parameters = parametersWith(describeTypes(host))
    const tools = assembly.tools.map((tool) =>
      TOOLS.some(({ name }) => name === tool.name) ? { ...tool, parameters } : tool,
    )
    return { ...assembly, tools }
  })
}
