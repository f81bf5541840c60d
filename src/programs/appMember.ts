import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import { Delivery } from "../services/Delivery.ts"
import { type JournalError, messageOf, refuse, type RelayError } from "../services/Errors.ts"
import { type Conversation, type Handled, type Observer, type Sighting, Unreachable } from "../services/Harness.ts"
import { Journal } from "../services/Journal.ts"
import type { MessageRecord } from "../services/Message.ts"
import type { AppMember } from "../services/Relay.ts"
import { fold } from "./names.ts"
import { makeListeners, until } from "./listeners.ts"
import type { OperationServices } from "./operations/Handler.ts"
import { world } from "./presence.ts"
import { checkMemberId } from "./schemaErrors.ts"
import { messageView } from "./views.ts"

const RECHECK_MS = 5000
/** A handler's last act may be to close the app, just before it returns its answer. */
const CLOSING_GRACE_MS = 100

/** Makes an app's handler a harness with one conversation, which answers each message as it takes it. */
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
  let observer: Observer | undefined

  const cancelled = ({ id: taskId }: MessageRecord): Effect.Effect<Handled> =>
    until(
      journal.subscribe,
      RECHECK_MS,
      Effect.map(
        Effect.orElseSucceed(journal.tasks.get([taskId]), () => []),
        ([task]) => (task?.state === "cancelled" ? { failure: "it was cancelled" } : undefined),
      ),
    )

  const handle = (message: MessageRecord): Effect.Effect<Handled> =>
    Effect.flatMap(world, (current) => app.handle(messageView(current, message))).pipe(
      Effect.matchCause({
        onSuccess: (text): Handled => ({ text: typeof text === "string" ? text : "" }),
        onFailure: (cause): Handled => ({ failure: messageOf(Cause.squash(cause)) }),
      }),
      Effect.raceFirst(message.kind === "task" ? cancelled(message) : Effect.never),
      Effect.provideContext(services),
    )

  const conversation: Conversation = {
    singly: true,
    ready: () => Effect.succeed(as("idle")),
    submit: ({ mail }, finish) =>
      Effect.forEach(
        mail,
        (message) =>
          Effect.acquireUseRelease(
            Effect.suspend(() => {
              observer?.seen(as("running"))
              // Once the handler has returned, nothing can come between its result and the journal.
              return Effect.forkDetach(
                Effect.uninterruptible(Effect.flatMap(Effect.interruptible(handle(message)), finish)),
              )
            }),
            Fiber.join,
            (handler) =>
              Effect.timeoutOption(Fiber.await(handler), CLOSING_GRACE_MS).pipe(
                Effect.ensuring(Fiber.interrupt(handler)),
                Effect.ensuring(Effect.sync(() => observer?.seen(as("idle")))),
              ),
          ),
        { discard: true },
      ),
    find: Effect.fnUntraced(
      function* (attempt) {
        const [message] = yield* journal.attempts.mailOf([attempt.id])
        if (app.has === undefined || message === undefined) return "unknowable"
        return (yield* Effect.provideContext(app.has(message.id), services)) ? "present" : "absent"
      },
      Effect.mapError(
        (error) => new Unreachable({ message: `The app cannot tell whether it has a message: ${messageOf(error)}` }),
      ),
    ),
    look: () => Effect.succeed({ turns: [], running: [] }),
    subscribe: () => Effect.void,
    lostResult: () => Effect.succeed(false),
    interrupt: () => Effect.void,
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
