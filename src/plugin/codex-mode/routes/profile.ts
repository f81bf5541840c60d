import * as Schema from "effect/Schema"
import type { Catalog } from "./host.ts"

/** Other fields are DSH's, which checks them itself. */
const withOthers = <Fields extends Schema.Struct.Fields>(fields: Fields) =>
  Schema.StructWithRest(Schema.Struct(fields), [Schema.Record(Schema.String, Schema.Unknown)])

const Route = withOthers({
  api: Schema.optionalKey(Schema.Literals(["openai-responses", "openai-completions"])),
  baseURL: Schema.optionalKey(Schema.String),
  apiKeyEnv: Schema.optionalKey(Schema.String),
  compat: Schema.optionalKey(withOthers({})),
  freeform: Schema.optionalKey(Schema.Boolean),
  models: Schema.optionalKey(Schema.Array(Schema.Union([Schema.String, withOthers({ id: Schema.String })]))),
})

function catalogFacts(catalog: Catalog, id: string): object {
  const model = catalog.models.find((known) => known.id === id)
  if (model === undefined) return {}
  const { name, input, contextWindow, maxTokens, reasoning, thinkingLevelMap } = model
  const efforts = catalog
    .effortsOf(model)
    .map((level) => [level, thinkingLevelMap?.[level] ?? (level === "off" ? null : level)])
  return { name, input, contextWindow, maxTokens, reasoningEfforts: reasoning && Object.fromEntries(efforts) }
}

/** Fills a route in from the catalog, as a provider profile of DSH's adapter. Throws for a bad one. */
export function profileOf(route: unknown, catalog: Catalog) {
  const { api = "openai-responses", freeform = true, models, ...rest } = Schema.decodeUnknownSync(Route)(route ?? {})
  if (rest.baseURL !== undefined && !/^https?:$/.test(URL.parse(rest.baseURL)?.protocol ?? "")) {
    throw new Error("baseURL must be an http or https URL, such as https://example.com/v1.")
  }
  // OpenAI's key goes to another endpoint only if the user says so.
  if (rest.baseURL !== undefined && rest.apiKeyEnv === undefined) {
    throw new Error("it has a baseURL but no apiKeyEnv. Name the variable that holds that endpoint's key.")
  }
  const takesGrammar = catalog.models.filter(({ compat }) => compat?.supportsOpenAIGrammarTools).map(({ id }) => id)
  const entries = (models ?? takesGrammar).map((model) => (typeof model === "string" ? { id: model } : model))
  return {
    profile: {
      api,
      baseURL: catalog.models[0]?.baseUrl,
      apiKeyEnv: "OPENAI_API_KEY",
      ...rest,
      // Only with this is `strict: false` sent, without which Responses may treat optional parameters as required.
      ...(api === "openai-responses" && { compat: { supportsStrictMode: true, ...rest.compat } }),
      models: entries.map((entry) => ({ ...catalogFacts(catalog, entry.id), ...entry })),
    },
    /** A model that the catalog does not know is taken to be newer than it. */
    isFreeform: (id: string) =>
      freeform &&
      api === "openai-responses" &&
      (takesGrammar.includes(id) || !catalog.models.some((known) => known.id === id)),
  }
}
