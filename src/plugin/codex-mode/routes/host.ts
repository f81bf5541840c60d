import type { DshContext } from "../../dsh.ts"
import { importFromHost, servicesOf } from "../hostModules.ts"

export interface PiModel {
  readonly id: string
  readonly name: string
  readonly baseUrl: string
  readonly input: ReadonlyArray<string>
  readonly contextWindow: number
  readonly maxTokens: number
  readonly reasoning: boolean
  readonly thinkingLevelMap?: Readonly<Record<string, string | null>>
  readonly compat?: { readonly supportsOpenAIGrammarTools?: boolean }
}

export interface PiTool {
  readonly name: string
  readonly parameters: { readonly required?: unknown }
}

export interface PiContext {
  readonly tools?: ReadonlyArray<PiTool>
  /** Later versions of pi-ai declare the tools in system messages instead. */
  readonly messages: ReadonlyArray<{ readonly toolsAdded?: ReadonlyArray<PiTool> }>
}

export interface PiProvider {
  getModels(): ReadonlyArray<PiModel>
  streamSimple(model: PiModel, context: PiContext, options: unknown): unknown
}

export interface Catalog {
  readonly models: ReadonlyArray<PiModel>
  effortsOf(model: PiModel): ReadonlyArray<string>
}

interface AdapterOptions {
  profiles(): ReadonlyMap<string, { readonly piProvider?: PiProvider; readonly catalogError?: string }>
}

interface AdapterPlugin {
  Config(config: object): unknown
  apply(ctx: object, config: unknown): void
  readonly PiAiAdapter: new (options: AdapterOptions) => object
}

interface Llm {
  registerAdapter(providers: ReadonlyArray<string>, adapter: object): () => void
}

const { required } = servicesOf<{ llm: Llm }>("A route")

/** The host's own adapter and its catalog of OpenAI's models. */
export async function loadAdapter(ctx: DshContext) {
  const [plugin, providers, pi] = await Promise.all([
    importFromHost<AdapterPlugin>(ctx, "@deepseek-ai/dsh-llm-pi-ai"),
    importFromHost<{ getBuiltinModels(id: string): Array<PiModel> }>(ctx, "@earendil-works/pi-ai/providers/all"),
    importFromHost<{ getSupportedThinkingLevels: Catalog["effortsOf"] }>(ctx, "@earendil-works/pi-ai"),
  ])
  const catalog: Catalog = { models: providers.getBuiltinModels("openai"), effortsOf: pi.getSupportedThinkingLevels }

  /**
   * DSH exports neither its validation of a profile nor its credential look-up, and both differ between its lines.
   * So its plugin builds the adapter, in a context that keeps it from claiming the settings of the host's own row.
   */
  function optionsFor(id: string, profile: object): AdapterOptions {
    let built: { config?: AdapterOptions } | undefined
    const ignore = () => {}
    const llm = {
      registerAdapter: (_: unknown, adapter: object) => void (built = adapter),
      registerConfigurableProviders: ignore,
      registerModelDiscovery: ignore,
    }
    const apart = (ctx as DshContext & { extend(own: object): object }).extend({ llm, inject: ignore, on: ignore })
    plugin.apply(apart, plugin.Config({ providers: { [id]: profile } }))
    if (built?.config === undefined)
      throw new Error("this DSH builds its adapter in a way that Codex mode does not know.")
    return built.config
  }

  function register(id: string, profile: object, adapt: (provider: PiProvider) => PiProvider): void {
    const options = optionsFor(id, profile)
    const resolved = options.profiles().get(id)
    // DSH 0.1 throws for a bad profile; 0.2 records why.
    if (resolved?.piProvider === undefined) throw new Error(resolved?.catalogError ?? "DSH found no model to serve.")
    const profiles = new Map([[id, { ...resolved, piProvider: adapt(resolved.piProvider) }]])
    const adapter = new plugin.PiAiAdapter({ ...options, profiles: () => profiles })
    required(ctx, "llm").registerAdapter([id], adapter)
  }

  return { catalog, register }
}
