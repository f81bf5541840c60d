import * as Effect from "effect/Effect"
import { messageOf } from "../../services/Errors.ts"

export interface Finding {
  readonly check: string
  readonly state: "ok" | "warning" | "failed"
  readonly detail: string
  readonly fix?: string
}

export type Verdict = Omit<Finding, "check">

export const RUN_SETUP = "Run `agent-relay setup`."

export const ok = (detail: string): Verdict => ({ state: "ok", detail })
export const warning = (detail: string, fix: string): Verdict => ({ state: "warning", detail, fix })
export const failed = (detail: string, fix: string): Verdict => ({ state: "failed", detail, fix })

/** A check that cannot be made has failed, and the others still run. */
export const check = <E>(name: string, verdict: Effect.Effect<Verdict, E>, fix: string): Effect.Effect<Finding> =>
  verdict.pipe(
    Effect.catch((error) => Effect.succeed(failed(messageOf(error).replace(/\s*\n\s*/g, " "), fix))),
    Effect.map((result) => ({ check: name, ...result })),
  )
