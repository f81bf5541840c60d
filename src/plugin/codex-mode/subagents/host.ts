import type { DshContext, SessionHeader, Tool } from "../../dsh.ts"
import type { Choice } from "../../../ui/settings/contract.ts"
import { servicesOf } from "../hostModules.ts"

// The parts of DSH that typed subagents use.

export interface Route {
  readonly provider: string
  readonly model: string
  readonly reasoningEffort?: string
}

export interface HostAgent {
  readonly id: string
  readonly ctx: object
  readonly session: {
    readonly header: SessionHeader
    requestHeader(): { config: Route; adapterDefaults?: { reasoningEffort?: boolean } } | undefined
    append(type: "agent-preset/selected", data: { agentPreset: string }): unknown
  }
  /** DSH 0.2. */
  readonly model?: { current(): Route | undefined }
}

export interface StartSpec {
  readonly provider: "spawn" | "fork"
  readonly label: string
  readonly childId?: string
  readonly signal: AbortSignal
  readonly request: {
    readonly parent: HostAgent
    readonly prompt: ReadonlyArray<{ type: "text"; text: string }>
    readonly maxDepth: number
    readonly agentOptions: Route
    /** DSH 0.2. */
    readonly agentPreset?: string
  }
}

interface Assembly {
  readonly tools: ReadonlyArray<Pick<Tool, "name" | "description" | "parameters">>
}

interface Services {
  dshHomePath: (...path: Array<string>) => string
  subagents:
    | { startContinuable(spec: StartSpec): Promise<{ childId: string }> }
    | {
        /** DSH 0.2. */
        startActivation(
          spec: StartSpec & { delivery: "parent" },
        ): Promise<{ childId: string; result: Promise<unknown> }>
      }
  llm: {
    listProviders(): ReadonlyArray<Choice>
    listModels(provider: string): Promise<ReadonlyArray<Choice>>
    resolveModelInfo(provider: string, model: string): Promise<{ reasoning?: { efforts: ReadonlyArray<Choice> } }>
  }
  agentPresets: {
    list(): Promise<ReadonlyArray<Choice & { broken?: string }>>
    composedPreset(agentContext: object): string | undefined
    /** Mounts the preset, and throws if that fails. */
    standingKeyFor(id: string): Promise<unknown>
    recompose(agentContext: object, id: string): Promise<unknown>
    /** The service that the agent's preset mounts in place of the host's, if any. */
    serviceFor(agent: HostAgent, name: "fs" | "shell"): { sandboxMode?: string } | undefined
  }
  sandboxPolicy: { resolve(request: { session: HostAgent["session"] }): { mode: string } }
  systemPrompt: { assemble(context: object): Promise<Assembly> }
  loader: {
    create(row: { name: string; config: object }): Promise<string>
    remove(id: string): Promise<void>
  }
}

interface Events {
  "system-prompt/assemble": (
    assembly: Assembly,
    context: { agent?: HostAgent },
    next: () => Promise<Assembly>,
  ) => Promise<Assembly>
  "agent/request": (event: { agent: HostAgent }, next: () => Promise<Route>) => Promise<Route>
}

export interface Host extends Pick<DshContext, "tools" | "effect"> {
  get<K extends keyof Services>(name: K): Services[K] | undefined
  on<K extends keyof Events>(name: K, listener: Events[K], options?: { prepend: boolean }): unknown
  inject(names: ReadonlyArray<string>, use: (host: Host) => void): unknown
}

export const hostOf = (ctx: DshContext): Host => ctx as unknown as Host

export const { required } = servicesOf<Services>("A typed subagent")

export const dataFile = (host: Host, ...path: Array<string>): string =>
  required(host, "dshHomePath")("codex-mode", ...path)

export const routeOf = (provider: string, model: string, reasoningEffort: string | undefined): Route => ({
  provider,
  model,
  ...(reasoningEffort && { reasoningEffort }),
})

/** What the agent runs on now. Left to itself, DSH 0.1 gives a child the model that its parent began with. */
export const currentRoute = (agent: HostAgent): Route => {
  const header = agent.session.requestHeader()
  const selected = agent.model?.current()
  if (selected) return selected
  if (header === undefined) throw new Error("This session has no model to pass on. Send it a message first.")
  const { provider, model, reasoningEffort } = header.config
  return routeOf(provider, model, header.adapterDefaults?.reasoningEffort ? undefined : reasoningEffort)
}
