import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { JournalError } from "./Errors.ts"
import type { Harness } from "./Harness.ts"
import type { MemberKey } from "./Member.ts"
import type { Chain } from "./Message.ts"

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
    /** The chain of the mail that last woke the member, unless its person has written since. */
    readonly cause: (member: MemberKey) => Chain | undefined
  }
>()("agent-relay/Delivery") {}
