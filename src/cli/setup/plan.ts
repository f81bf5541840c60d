import * as Effect from "effect/Effect"
import { messageOf, SetupError } from "../../services/Errors.ts"
import { print } from "../output.ts"

/** A change that is still to be made. Planning only reads, and gives no step for what is already so. */
export interface Step {
  readonly summary: string
  readonly diff?: string
  readonly apply: Effect.Effect<unknown, SetupError>
}

export type Plan = ReadonlyArray<Step>

/** The edge between Effect and this folder's file work, which is synchronous and throws. */
export const attempt = <A>(action: () => A): Effect.Effect<A, SetupError> =>
  Effect.try({
    try: action,
    catch: (error) =>
      new SetupError({
        message:
          error instanceof Error && "syscall" in error
            ? `${error.message}. Fix that, and run the command again.`
            : messageOf(error),
      }),
  })

export const step = (summary: string, action: () => unknown): Step => ({ summary, apply: attempt(action) })

export const carryOut = Effect.fnUntraced(function* (plan: Plan, dryRun: boolean) {
  for (const { summary, diff, apply } of plan) {
    print(`- ${summary}`)
    if (!dryRun) yield* apply
    else if (diff) print(diff)
  }
  if (plan.length === 0) print("Nothing to change.")
  else if (dryRun) print("\nThis was a dry run: nothing was written.")
})
