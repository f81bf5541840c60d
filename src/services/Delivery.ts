import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { JournalError } from "./Errors.ts"
import type { Harness } from "./Harness.ts"
import type { MemberRecord } from "./Member.ts"

/** Pushes queued mail into conversations, with one fiber for each recipient. */
export class Delivery extends Context.Service<
  Delivery,
  {
    /** Delivers through one more harness, until the scope closes. */
    readonly attach: (harness: Harness) => Effect.Effect<void, never, Scope.Scope>
    /** Makes every waiting delivery try again now. */
    readonly drain: Effect.Effect<void, JournalError>
    /** Commits what the harnesses have reported so far. */
    readonly enroll: Effect.Effect<void, JournalError>
    /** Commits what the harnesses have reported about prompts and work, on which the loop guard depends. */
    readonly syncChains: Effect.Effect<void, JournalError>
    /** Brings the roster up to date on whether the member's person still has it open, if this host can tell. */
    readonly checkWindow: (member: MemberRecord) => Effect.Effect<void, JournalError>
  }
>()("agent-relay/Delivery") {}
