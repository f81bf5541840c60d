import * as Effect from "effect/Effect"
export const tryCompanion = (_: object): Effect.Effect<void> => Effect.void
