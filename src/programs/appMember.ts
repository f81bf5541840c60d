import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Delivery } from "../services/Delivery.ts"
import { type JournalError, messageOf, refuse, type RelayError } from "../services/Errors.ts"
import { type Conversation, type Observer, type Sighting, type Turn, Unreachable } from "../services/Harness.ts"
import { Journal } from "../services/Journal.ts"
import { CANCELLED, type MessageRecord } from "../services/Message.ts"
import type { AppMember } from "../services/Relay.ts"
import { fold } from "./addressing.ts"
import { makeListeners, until } from "./listeners.ts"
import type { OperationServices } from "./operations/Handler.ts"
import { world } from "./presence.ts"
import { checkMemberId } from "./schemaErrors.ts"
import { messageView } from "./views.ts"

const RECHECK_MS = 5000

const stopped = (cause: string): Turn => ({ status: "interrupted", cause, finalText: "", sharedWith: [] })

/** Makes an app's handler a harness with one conversation, in which each message is a turn. */
export const join = Effect.fnUntraced(function* <R>(
  app: AppMember<R>,
): Effect.fn.Return<void, RelayError | JournalError, R | OperationServices | Scope.Scope> {
  const journal = yield* Journal
  const delivery = yield* Delivery
  const services = yield* Effect.context<R | OperationServices>()
  const { id, title } = app
  const site = `app:${fold(id)}`
  yield* checkMemberId(id)
  const { host } = yield* world
  const isJoined = host.live().some((other) => other.id === host.id && other.report.sites.includes(site))
  const existing = journal.roster.byId(id)
  if (isJoined || (existing !== undefined && !existing.remote && existing.site !== site)) {
    return yield* refuse("conflict", `${id} is already a member. Choose another id.`)
  }

  const as = (presence: Sighting["presence"]): Sighting => ({ nativeId: id, memberId: id, title, presence })
  const watching = makeListeners()
  const turns = new Map<string, Turn>()
  let observer: Observer | undefined

  const cancelled = ({ id: taskId }: MessageRecord): Effect.Effect<Turn> =>
    until(
      journal.subscribe,
      RECHECK_MS,
      Effect.map(
        Effect.orElseSucceed(journal.mail.get([taskId]), () => []),
        ([task]) => (task?.outcome === CANCELLED ? stopped("it was cancelled") : undefined),
      ),
    )

  const handle = (message: MessageRecord): Effect.Effect<Turn> =>
    Effect.flatMap(world, (current) => app.handle(messageView(current, message))).pipe(
      Effect.matchCause({
        onSuccess: (text): Turn => ({
          status: "completed",
          finalText: typeof text === "string" ? text : "",
          sharedWith: [],
        }),
        onFailure: (cause): Turn => ({ ...stopped(messageOf(Cause.squash(cause))), status: "failed" }),
      }),
      Effect.raceFirst(message.kind === "task" ? cancelled(message) : Effect.never),
      Effect.provideContext(services),
    )

  const conversation: Conversation = {
    singly: true,
    ready: () => Effect.succeed(as("idle")),
    submit: Effect.fnUntraced(function* (input) {
      observer?.seen(as("running"))
      // A handler is work, and what the app sends after it is the app's own doing.
      observer?.worked(id)
      for (const message of input.mail) turns.set(input.id, yield* handle(message))
      observer?.prompted(id)
      observer?.seen(as("idle"))
    }),
    find: Effect.fnUntraced(
      function* (attempt) {
        const [message] = yield* journal.attempts.mailOf([attempt.id])
        if (turns.has(attempt.id)) return "present"
        if (app.has === undefined || message === undefined) return "unknowable"
        return (yield* Effect.provideContext(app.has(message.id), services)) ? "present" : "absent"
      },
      Effect.mapError(
        (error) => new Unreachable({ message: `The app cannot tell whether it has a message: ${messageOf(error)}` }),
      ),
    ),
    outcome: (attempt) =>
      Effect.sync(() => {
        const turn = turns.get(attempt.id) ?? stopped("its app ended")
        turns.delete(attempt.id)
        return turn
      }),
    lostResult: () => Effect.succeed(false),
    turnEnd: () => Effect.void,
    interrupt: () => Effect.succeed("stopped"),
  }

  yield* delivery.attach({
    name: "external",
    site,
    watch: (given) =>
      Effect.sync(() => {
        observer = given
        given.seen(as("idle"))
        watching.emit()
      }).pipe(Effect.andThen(Effect.never), Effect.ensuring(Effect.sync(() => given.seen(as("unloaded"))))),
    open: () => Effect.succeed(conversation),
    create: () => Effect.fail(new Unreachable({ message: "An app has one conversation." })),
  })
  yield* until(
    watching.subscribe,
    RECHECK_MS,
    Effect.sync(() => observer),
  )
  yield* delivery.enroll
})
