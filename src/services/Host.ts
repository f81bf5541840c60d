import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { HostRecord, HostReport } from "./Roster.ts"

/** A host that has been silent this long loses the lock, although its process exists. */
export const SILENCE_MS = 10_000

/** Tells processes on this machine apart, also when the system reuses a process id. */
export class Processes extends Context.Service<
  Processes,
  {
    readonly self: string
    /** A suspended process exists. */
    readonly exists: (process: string) => boolean
  }
>()("agent-relay/Processes") {}

/** This running relay, among the others that share its journal. */
export class Host extends Context.Service<
  Host,
  {
    readonly id: string
    /** This machine's hosts that are alive and answering, this one with its newest report. */
    readonly live: () => ReadonlyArray<HostRecord>
    /** The holder of the heartbeat lock, if it is among the live hosts. */
    readonly leader: () => HostRecord | undefined
    /** The lock's epoch, while this host holds it. */
    readonly epoch: () => number | undefined
    readonly publish: (change: (report: HostReport) => Partial<HostReport>) => void
    /** Shows a problem in `status`, until the same name is given no text. */
    readonly warn: (name: string, text: string | undefined) => void
    /** Calls `listener` when a report, the lock or the set of live hosts has changed. */
    readonly subscribe: (listener: (value: void) => void) => Effect.Effect<void, never, Scope.Scope>
    /** Reruns `task` in a fresh scope after any failure or defect, until the caller's scope closes. */
    readonly supervise: <E, R>(
      name: string,
      task: Effect.Effect<never, E, R>,
    ) => Effect.Effect<void, never, Scope.Scope | Exclude<R, Scope.Scope>>
    /** Runs `task` whenever this host holds the lock, and interrupts it when the lock is lost. */
    readonly whileLeading: <E, R>(task: Effect.Effect<never, E, R>) => Effect.Effect<never, E, Exclude<R, Scope.Scope>>
  }
>()("agent-relay/Host") {}
