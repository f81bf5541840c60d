import * as Effect from "effect/Effect"
import { join } from "node:path"
import { readToken } from "../layers/files.ts"
import { OPERATOR_TOKEN_FILE, readStatusFile } from "../layers/home.ts"
import type { Visit, VisitorServices } from "../layers/Visitor.ts"
import { type JournalError, messageOf, refuse, type RelayError, type SetupError } from "../services/Errors.ts"
import { OPERATOR } from "../services/Member.ts"
import type { Given, Method, Result } from "../services/Operations.ts"
import { Relay } from "../services/Relay.ts"

export type Failure = RelayError | SetupError | JournalError

export interface Access {
  readonly home: string
  readonly tokenFile?: string | undefined
  readonly project?: string | undefined
}

/** Each command loads only the code that it runs. */
export const lazily = <Module, A, E, R>(
  load: () => Promise<Module>,
  use: (module: Module) => Effect.Effect<A, E, R>,
): Effect.Effect<A, E, R> => Effect.flatMap(Effect.promise(load), use)

/** Runs a program on the home's journal, whether or not a relay is running. */
export const visiting = <A, E>(
  visit: Visit,
  program: Effect.Effect<A, E, VisitorServices>,
): Effect.Effect<A, E | SetupError | JournalError> =>
  lazily(
    () => import("../layers/Visitor.ts"),
    (Visitor) => Effect.provide(program, Visitor.layer(visit)),
  )

const tokenIn = (file: string): Effect.Effect<string, RelayError> =>
  Effect.try({
    try: () => readToken(file),
    catch: (error) => refuse("unauthorized", `Cannot read the token: ${messageOf(error)}`),
  })

/** The token of the member that the command acts as, if one was given. */
const memberToken = (access: Access): Effect.Effect<string | undefined, RelayError> => {
  if (!("tokenFile" in access)) return Effect.succeed(undefined)
  return access.tokenFile === undefined
    ? Effect.succeed(process.env["AGENT_RELAY_TOKEN"]?.trim() || undefined)
    : tokenIn(access.tokenFile)
}

const defined = (params: object): object =>
  Object.fromEntries(Object.entries(params).filter(([, value]) => value !== undefined))

/** One operation, straight on the journal. */
export const onJournal = <M extends Method>(
  access: Access,
  method: M,
  params: Given<M>,
): Effect.Effect<Result<M>, Failure> =>
  visiting(
    { home: access.home },
    Effect.gen(function* () {
      const relay = yield* Relay
      const token = yield* memberToken(access)
      const caller = yield* relay.identify({
        ...(token === undefined ? { member: OPERATOR } : { token }),
        cwd: access.project,
      })
      return (yield* relay.call(caller, method, defined(params))) as Result<M>
    }).pipe(Effect.scoped),
  )

export const bridgeUrl = (home: string): Effect.Effect<string, RelayError> => {
  const url = readStatusFile(home).bridgeUrl ?? process.env["AGENT_RELAY_URL"]
  const message = `No relay is running in ${home}. Start DSH with the relay enabled, or run \`agent-relay serve\`.`
  return url ? Effect.succeed(url) : Effect.fail(refuse("unavailable", message))
}

export const bearerToken = (access: Access): Effect.Effect<string, RelayError> =>
  Effect.flatMap(memberToken(access), (token) =>
    token === undefined ? tokenIn(join(access.home, OPERATOR_TOKEN_FILE)) : Effect.succeed(token),
  )

/** One operation through the running relay, whose limits then apply. */
export const onBridge = Effect.fnUntraced(function* <M extends Method>(
  access: Access,
  method: M,
  params: Given<M>,
): Effect.fn.Return<Result<M>, RelayError> {
  const endpoint = { url: yield* bridgeUrl(access.home), token: yield* bearerToken(access), cwd: access.project }
  const result = yield* lazily(
    () => import("../mcp/forward.ts"),
    ({ forwardTo }) => forwardTo(endpoint, method, defined(params)),
  )
  return result as Result<M>
})
