import { servicesOf } from "../hostModules.ts"

export interface Row {
  readonly id?: string
  readonly name: string
  readonly group?: boolean
  readonly disabled?: unknown
  readonly config?: unknown
}

export interface PresetDefinition {
  readonly id: string
  readonly plugins: ReadonlyArray<Row>
}

/** DSH 0.1 scans these directories at every look-up, and the first that has an id wins. */
export interface PresetDirectories {
  readonly roots: Array<{ readonly path: string; readonly trust: "system" | "user" }>
}

/** DSH 0.2 scans nothing: each preset is registered, usually by a row of the profile. */
export interface PresetRegistry {
  register(definition: PresetDefinition): Promise<() => Promise<void>>
}

interface Manifest {
  readonly id: string
  readonly description: string
}

export interface InspectRegistry {
  list(): ReadonlyArray<Manifest & { readonly platform: string }>
  register: (provider: { readonly manifest: Manifest }) => () => void
}

export const { service } = servicesOf<{
  agentPresets: PresetDirectories | PresetRegistry
  cordisInspect: InspectRegistry
  loader: { entries(): Iterable<{ readonly disabled: boolean; readonly options: Row }> }
}>("A preset")
