import { randomUUID } from "node:crypto"
import { messageOf } from "../../../services/Errors.ts"
import type { Pins, SubagentType } from "../../../ui/settings/contract.ts"
import { currentRoute, type Host, type HostAgent, required, type Route, routeOf, type StartSpec } from "./host.ts"
import { loadChoices, saveChoices } from "./store.ts"

/** The limit of DSH's own subagent tool. */
const MAX_DEPTH = 3

export interface Task extends Pick<StartSpec, "provider" | "label" | "signal"> {
  readonly parent: HostAgent
  readonly type: SubagentType
  readonly prompt: string
}

/** DSH tells a parent that its child failed but not why, so what can be checked is checked before the start. */
const checked = <A>({ id }: SubagentType, what: string, check: Promise<A>): Promise<A> =>
  check.catch((cause: unknown) => {
    const next = "Ask the user to correct it in Settings > Codex subagent."
    throw new Error(`The type "${id}" cannot use ${what}: ${messageOf(cause)}. ${next}`, { cause })
  })

const chooseRoute = async (host: Host, { parent, type }: Task): Promise<Route> => {
  const inherited = currentRoute(parent)
  const { provider = inherited.provider, model = inherited.model, reasoningEffort = inherited.reasoningEffort } = type
  const resolve = async (): Promise<Route> => {
    const { reasoning } = await required(host, "llm").resolveModelInfo(provider, model)
    const isOffered = reasoning?.efforts.some(({ id }) => id === reasoningEffort)
    if (type.reasoningEffort && !isOffered) throw new Error(`it has no reasoning effort "${type.reasoningEffort}"`)
    // The parent's effort may mean nothing to another model, which then uses its own default.
    return routeOf(provider, model, isOffered ? reasoningEffort : undefined)
  }
  return checked(type, `the model ${provider}/${model}`, resolve())
}

/** Starts a child in the background, and gives its id. */
export const startChild = async (host: Host, task: Task): Promise<string> => {
  const { provider, label, signal, parent, type } = task
  const subagents = required(host, "subagents")
  const route = await chooseRoute(host, task)
  const prompt = [{ type: "text" as const, text: task.prompt }]
  const request = { parent, prompt, maxDepth: MAX_DEPTH, agentOptions: route }
  const preset = type.preset === host.get("agentPresets")?.composedPreset(parent.ctx) ? undefined : type.preset

  if ("startActivation" in subagents) {
    if (preset && provider === "fork")
      throw new Error(`This DSH cannot give a fork the preset "${preset}" of the type "${type.id}". Use subagent.`)
    const withPreset = { ...request, ...(preset && { agentPreset: preset }) }
    const started = await subagents.startActivation({
      provider,
      label,
      signal,
      request: withPreset,
      delivery: "parent",
    })
    // DSH delivers the outcome to the parent, and exits on a rejection that nobody handles.
    started.result.catch(() => {})
    return started.childId
  }

  if (preset) await checked(type, `the preset "${preset}"`, required(host, "agentPresets").standingKeyFor(preset))
  const childId = randomUUID()
  saveChoices(host, childId, { ...route, preset })
  const agentOptions = { provider: route.provider, model: route.model }
  await subagents.startContinuable({ provider, label, signal, childId, request: { ...request, agentOptions } })
  return childId
}

/** A preset may bring files or a shell that ignore the sandbox, as DSH's `minimal` does. A type must not grant those. */
const refuseWiderAccess = (host: Host, agent: HostAgent, preset: string): void => {
  const mode = host.get("sandboxPolicy")?.resolve({ session: agent.session }).mode
  if (mode === undefined || mode === "danger-full-access") return
  const own = (["fs", "shell"] as const).map((name) => required(host, "agentPresets").serviceFor(agent, name))
  if (own.some((service) => service && service.sandboxMode === undefined))
    throw new Error(`The preset "${preset}" ignores the ${mode} sandbox. Give this subagent's type another preset.`)
}

/** DSH 0.1 takes neither an effort nor a preset for a child, and puts a resumed one back in its parent's preset. */
export const keepChoices = (host: Host): void => {
  const loaded = new WeakMap<HostAgent, Pins | undefined>()
  const choicesOf = (agent: HostAgent | undefined): Pins | undefined => {
    if (agent?.session.header.origin !== "subagent") return undefined
    if (!loaded.has(agent)) loaded.set(agent, loadChoices(host, agent.id))
    return loaded.get(agent)
  }

  host.on(
    "system-prompt/assemble",
    async (_, context, next) => {
      const { agent } = context
      const preset = choicesOf(agent)?.preset
      if (!agent || !preset || required(host, "agentPresets").composedPreset(agent.ctx) === preset) return next()
      await required(host, "agentPresets").recompose(agent.ctx, preset)
      agent.session.append("agent-preset/selected", { agentPreset: preset })
      // What has been assembled so far holds the tools and the prompt of the parent's preset.
      return required(host, "systemPrompt").assemble(context)
    },
    { prepend: true },
  )

  host.on(
    "agent/request",
    async ({ agent }, next) => {
      const proposed = await next()
      const choices = choicesOf(agent)
      if (choices === undefined) return proposed
      if (choices.preset) refuseWiderAccess(host, agent, choices.preset)
      const { reasoningEffort: _, ...rest } = proposed
      return {
        ...rest,
        ...routeOf(choices.provider ?? rest.provider, choices.model ?? rest.model, choices.reasoningEffort),
      }
    },
    { prepend: true },
  )
}
