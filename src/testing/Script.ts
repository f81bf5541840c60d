import * as Effect from "effect/Effect"

/** One request to the model of a fake host. */
export interface ModelRequest {
  /** The thread's or session's own id. */
  readonly nativeId: string
  /** The running turn, as a tool call made in it would name it. */
  readonly turnId: string
  /** The input since the model last answered. */
  readonly text: string
}

export interface FakeOptions {
  /** The model. Its text ends the turn; its failure fails the turn; while it waits, the conversation is busy. */
  readonly reply?: ((request: ModelRequest) => Effect.Effect<string, string>) | undefined
  /** Runs between the steps of the fake's work, where a real host would take time or could be killed. */
  readonly pause?: Effect.Effect<void> | undefined
}

export const withDefaults = ({
  reply,
  pause,
}: FakeOptions): { readonly [K in keyof FakeOptions]-?: NonNullable<FakeOptions[K]> } => ({
  reply: reply ?? (() => Effect.succeed("Done.")),
  pause: pause ?? Effect.yieldNow,
})
