// What Codex mode and its settings page share. The browser bundles this file, so it imports nothing.

export const ROUTE = "/codex-subagents"
export const ID_PATTERN = "[a-z][a-z0-9_\\-]{0,63}"
export const LIMITS = { types: 64, name: 80, description: 1000 }

/** Whatever is absent comes from the parent. */
export interface Pins {
  readonly provider?: string | undefined
  readonly model?: string | undefined
  readonly reasoningEffort?: string | undefined
  readonly preset?: string | undefined
}

export interface SubagentType extends Pins {
  readonly id: string
  readonly name: string
  readonly description: string
}

export const BUILT_IN: ReadonlyArray<SubagentType> = [
  { id: "explorer", name: "Explorer", description: "Answers a specific question about the code by reading it." },
  { id: "worker", name: "Worker", description: "Makes a bounded change, such as a feature or a fix, and tests it." },
  { id: "reviewer", name: "Reviewer", description: "Checks a change for bugs, regressions and missing tests." },
]

export const isBuiltIn = (id: string): boolean => BUILT_IN.some((type) => type.id === id)

/** A save names the revision that it was made from. */
export interface Saved {
  readonly revision: string
  readonly types: ReadonlyArray<SubagentType>
}

export interface Choice {
  readonly id: string
  readonly name?: string | undefined
}

export interface Catalog {
  readonly providers: ReadonlyArray<
    Choice & { readonly models: ReadonlyArray<Choice & { readonly efforts: ReadonlyArray<Choice> }> }
  >
  readonly presets: ReadonlyArray<Choice & { readonly isBroken: boolean }>
  /** Why a part of the catalog is missing. */
  readonly failures: ReadonlyArray<string>
}
