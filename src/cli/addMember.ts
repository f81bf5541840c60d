import * as Effect from "effect/Effect"
import { dirname, join, resolve } from "node:path"
import { ensureToken, makeDirectory } from "../layers/files.ts"
import { checkMemberId } from "../programs/schemaErrors.ts"
import { messageOf, refuse } from "../services/Errors.ts"
import { Journal } from "../services/Journal.ts"
import { type Member, OPERATOR } from "../services/Member.ts"
import { Relay } from "../services/Relay.ts"
import { type Failure, visiting } from "./access.ts"

/** The token goes to a file and never to the terminal. The file comes first, so that no member is left without one. */
export const addMember = (
  home: string,
  id: string,
  file: string | undefined,
): Effect.Effect<{ member: Member; tokenFile: string }, Failure> =>
  visiting(
    { home },
    Effect.gen(function* () {
      yield* checkMemberId(id)
      const previous = (yield* Journal).roster.byId(id)
      // The file of a revoked generation holds a token that must stay dead.
      const name = previous?.gone ? `${id}-${previous.generation + 1}` : id
      const tokenFile = resolve(file ?? join(home, "members", `${name}.token`))
      const token = yield* Effect.try({
        try: () => {
          makeDirectory(dirname(tokenFile))
          return ensureToken(tokenFile)
        },
        catch: (error) => refuse("invalid_input", `Cannot use the token file: ${messageOf(error)}`),
      })
      return { ...(yield* (yield* Relay).as(OPERATOR).addMember({ id, token })), tokenFile }
    }),
  )
