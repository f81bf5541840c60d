import { type ComponentType, useSyncExternalStore } from "react"

// The parts of DSH Web that the client module uses.

interface SlotEntry {
  readonly name: string
  readonly id: string
  readonly order: number
  readonly label: () => string
}

export interface ClientContext {
  readonly slots: {
    inject(name: string, register: () => () => void): unknown
    register(entry: SlotEntry, component: ComponentType): () => void
  }
  effect(setup: () => () => void): unknown
}

/** DSH keeps its locale on the root element, as it does its theme, which the styles inherit. */
export const dshLanguage = (): string => document.documentElement.lang

const watchLanguage = (onChange: () => void): (() => void) => {
  const observer = new MutationObserver(onChange)
  observer.observe(document.documentElement, { attributeFilter: ["lang"] })
  return () => observer.disconnect()
}

export const useDshLanguage = (): string => useSyncExternalStore(watchLanguage, dshLanguage)
