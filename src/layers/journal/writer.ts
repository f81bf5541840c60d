import { takeWhile } from "effect/Array"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Latch from "effect/Latch"
import type * as Scope from "effect/Scope"
import { isSqlError, type SqlError } from "effect/sql/SqlError"
import { monotonicMillis } from "../../programs/time.ts"
import { JournalError } from "../../services/Errors.ts"
import type { MemberKey } from "../../services/Member.ts"
import { Database } from "./Database.ts"

const MAX_BATCH = 256
const MAX_TURNS = 4
const MAX_PENDING = 10_000
const LOCK_RETRY_MS = 2
const LOCK_PATIENCE_MS = 2000

/** What the jobs of one transaction have changed. */
export interface Transaction {
  readonly now: number
  readonly members: Set<MemberKey>
  roster: boolean
  expiry: boolean
  requests: boolean
  /** Other processes should look, although no member was touched. */
  announce: boolean
}

/** A job may run more than once, so its only effects are SQL and marks on the transaction. */
export type Work<A, E = never> = (transaction: Transaction) => Effect.Effect<A, E | SqlError>

/** Does the work of several jobs at once, each with the result `undefined`. If it fails, they run one by one. */
export type Shortcut<Item> = (items: ReadonlyArray<Item>, transaction: Transaction) => Effect.Effect<void, unknown>

interface Shared<Item> {
  readonly shortcut: Shortcut<Item>
  readonly item: Item
}

/** A failure as callers see it. */
type Outside<E> = Exclude<E, SqlError> | JournalError

interface Job {
  readonly work: Work<unknown, unknown>
  readonly shared: Shared<unknown> | undefined
  readonly done: Deferred.Deferred<unknown, unknown>
  /** While it names any, a result of `undefined` parks the job until the mail of one of these members changes. */
  parksOn: ReadonlyArray<MemberKey>
}

export interface Writer {
  /** The database's time. */
  readonly now: () => number
  /** Cannot be interrupted, so the caller always learns whether its work was committed. */
  readonly write: <A, E, Item = never>(
    work: (transaction: Transaction) => Effect.Effect<A, E>,
    shared?: Shared<Item>,
  ) => Effect.Effect<A, Outside<E>>
  /**
   * Repeats `work` in every transaction that touches one of `members`, until it gives a value or `waitMs`
   * has passed. A send and the long poll that it answers thus share one commit.
   * `committed` runs on a value even if the caller is interrupted at that moment.
   */
  readonly writeWhenReady: <A, R>(
    members: ReadonlyArray<MemberKey>,
    waitMs: number,
    work: Work<A | undefined>,
    committed: (value: A) => Effect.Effect<void, never, R>,
  ) => Effect.Effect<A | undefined, JournalError, R>
  /** Tries parked jobs again, those of `members` or all, after a change that this writer did not make. */
  readonly retryParked: (members?: Iterable<MemberKey>) => void
}

/** One fiber commits whatever is waiting as one transaction. No job's failure fails another. */
export const makeWriter = Effect.fnUntraced(function* (
  afterCommit: (transaction: Transaction) => Effect.Effect<void>,
): Effect.fn.Return<Writer, never, Database | Scope.Scope> {
  const { sql, begin, skewMs, explain, damage } = yield* Database
  const clock = yield* Clock.Clock
  const now = (): number => clock.currentTimeMillisUnsafe() + skewMs()
  const pending: Array<Job> = []
  const parked = new Map<MemberKey, Set<Job>>()
  const hasWork = Latch.makeUnsafe()
  let closed = false
  /** Members whose parked jobs are due. A job that is running now parks before this is read. */
  const stale = new Set<MemberKey>()
  let allStale = false

  const enqueue = (job: Job): void => {
    if (closed || pending.length >= MAX_PENDING || damage()) {
      const message = `The relay is ${closed ? "stopping" : "overloaded"}. Try again shortly.`
      Deferred.doneUnsafe(job.done, Exit.fail(damage() ?? new JournalError({ message })))
      return
    }
    pending.push(job)
    hasWork.openUnsafe()
  }

  /** Gives whether the job was parked. */
  const withdraw = (job: Job): boolean => job.parksOn.filter((member) => parked.get(member)?.delete(job)).length > 0

  const unpark = (member: MemberKey): Array<Job> => [...(parked.get(member) ?? [])].filter(withdraw)

  const finish = (job: Job, exit: Exit.Exit<unknown, unknown>): void => {
    if (job.parksOn.length > 0 && Exit.isSuccess(exit) && exit.value === undefined) {
      for (const member of job.parksOn) parked.set(member, (parked.get(member) ?? new Set<Job>()).add(job))
    } else {
      Deferred.doneUnsafe(
        job.done,
        Exit.mapError(exit, (error) => (isSqlError(error) ? explain(error) : error)),
      )
    }
  }

  /** Savepoints slow every send, so only a batch in which a job has failed is run with them. */
  const runBatch = Effect.fnUntraced(function* (batch: Array<Job>, isolated: boolean) {
    yield* begin
    // Whatever arrived during the wait for the lock shares this commit.
    if (!isolated) batch.push(...pending.splice(0, Math.max(0, MAX_BATCH - batch.length)))
    const transaction: Transaction = {
      now: now(),
      members: new Set(),
      roster: false,
      expiry: false,
      requests: false,
      announce: false,
    }
    const exits: Array<Exit.Exit<unknown, unknown>> = []
    for (let job = batch[0]; job !== undefined; job = batch[exits.length]) {
      const { work, shared } = job
      if (isolated) {
        const exit = yield* Effect.exit(sql.withTransaction(Effect.suspend(() => work(transaction))))
        // A storage failure may have rolled the whole transaction back, savepoints and all.
        if (Exit.isFailure(exit) && isStorageFailure(exit.cause)) return yield* Effect.failCause(exit.cause)
        exits.push(exit)
      } else if (shared === undefined) {
        exits.push(Exit.succeed(yield* work(transaction)))
      } else {
        const run = takeWhile(batch.slice(exits.length), (other) => other.shared?.shortcut === shared.shortcut)
        yield* shared.shortcut(
          run.map((other) => other.shared?.item),
          transaction,
        )
        exits.push(...run.map(() => Exit.void))
      }
      if (exits.length === batch.length) for (const member of transaction.members) batch.push(...unpark(member))
    }
    return { transaction, exits }
  }, sql.withTransaction)

  const commit = Effect.fnUntraced(function* (batch: Array<Job>) {
    const deadline = monotonicMillis(clock) + LOCK_PATIENCE_MS
    for (let isolated = false; ;) {
      const result = yield* Effect.exit(runBatch(batch, isolated))
      if (Exit.isSuccess(result)) {
        const { transaction, exits } = result.value
        yield* afterCommit(transaction)
        batch.forEach((job, index) => finish(job, exits[index] ?? Exit.void))
        // A job that has only now parked may have run before the one that it waits for.
        for (const member of transaction.members) pending.push(...unpark(member))
        return
      }
      const failure = Cause.squash(result.cause)
      const locked = isSqlError(failure) && failure.reason._tag === "LockTimeoutError"
      if (locked && monotonicMillis(clock) < deadline) {
        yield* Effect.sleep(LOCK_RETRY_MS)
      } else if (isolated || isStorageFailure(result.cause)) {
        const exit = Exit.fail(explain(failure))
        for (const job of batch) finish(job, exit)
        return
      } else {
        isolated = true
      }
    }
  })

  const commitPending = Effect.suspend(() => commit(pending.splice(0, MAX_BATCH))).pipe(Effect.uninterruptible)

  // Callers wait uninterruptibly, so each must get its answer before the writer ends.
  yield* Effect.addFinalizer(
    Effect.fnUntraced(function* () {
      closed = true
      while (pending.length > 0) yield* commitPending
    }),
  )
  yield* Effect.gen(function* () {
    while (true) {
      if (pending.length === 0 && !allStale && stale.size === 0) hasWork.closeUnsafe()
      yield* hasWork.await
      // The batch grows while each turn of the event loop adds to it. There is no timer.
      for (let turn = 0, seen = -1; turn < MAX_TURNS && pending.length > seen; turn++) {
        seen = pending.length
        yield* Effect.yieldNow
      }
      if (allStale || stale.size > 0) pending.push(...[...(allStale ? parked.keys() : stale)].flatMap(unpark))
      allStale = false
      stale.clear()
      if (pending.length > 0) yield* commitPending
    }
  }).pipe(Effect.withTracerEnabled(false), Effect.forkScoped)

  const submit = <A, E>(
    work: Work<A, E>,
    parksOn: Job["parksOn"],
    shared?: object,
  ): [Job, Effect.Effect<A, Outside<E>>] => {
    const done = Deferred.makeUnsafe<A, Outside<E>>()
    const job = { work, shared, done, parksOn } as Job
    enqueue(job)
    return [job, Deferred.await(done)]
  }

  return {
    now,
    write: (work, shared) => Effect.uninterruptible(Effect.suspend(() => submit(work, [], shared)[1])),
    writeWhenReady: (members, waitMs, work, committed) =>
      Effect.uninterruptibleMask((restore) =>
        Effect.gen(function* () {
          const [job, result] = submit(work, waitMs > 0 ? members : [])
          if (waitMs > 0) {
            yield* Effect.exit(restore(Effect.timeoutOption(result, waitMs)))
            if (withdraw(job)) return undefined
            job.parksOn = []
          }
          const value = yield* result
          if (value !== undefined) yield* committed(value)
          return value
        }),
      ),
    retryParked: (members) => {
      allStale ||= members === undefined
      for (const member of members ?? []) stale.add(member)
      hasWork.openUnsafe()
    },
  }
})

const isStorageFailure = (cause: Cause.Cause<unknown>): boolean => {
  const failure = Cause.squash(cause)
  if (!isSqlError(failure))
    return cause.reasons.some((reason) => Cause.isDieReason(reason) && isSqlError(reason.defect))
  return failure.reason._tag !== "ConstraintError" && failure.reason._tag !== "UniqueViolation"
}
