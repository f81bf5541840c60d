import * as Effect from "effect/Effect"
import type { AttemptRef } from "../../services/Harness.ts"
import type { Link } from "./Link.ts"
import type { Results, Turn } from "./protocol.ts"
import type { RpcError } from "./rpc.ts"
import { recordOf, type TurnRecord } from "./turns.ts"

const FIRST_PAGE = 3
const LATER_PAGES = 25
/** Room for a clock that was set back, or for that of another machine. */
const CLOCK_MARGIN_MS = 10 * 60_000

/** A thread with no message yet has no history to list. */
const listTurns = (link: Link, params: object): Effect.Effect<Results["thread/turns/list"], RpcError> =>
  Effect.catchIf(
    link.request("thread/turns/list", params),
    (error) => error._tag === "Refused" && error.message.includes("not materialized"),
    () => Effect.succeed({ data: [] }),
  )

export const latestTurn = (link: Link, threadId: string): Effect.Effect<Turn | undefined, RpcError> =>
  Effect.map(listTurns(link, { threadId, limit: 1, itemsView: "summary" }), ({ data }) => data[0])

/** The turns from the newest that `matches` to the latest, oldest first. It looks back no further than `since`. */
export const turnsFrom = Effect.fnUntraced(function* (
  link: Link,
  threadId: string,
  since: number,
  matches: (turn: Turn) => boolean,
  ifNoneMatches: "nothing" | "all" = "nothing",
): Effect.fn.Return<Array<Turn>, RpcError> {
  const newer: Array<Turn> = []
  let cursor: string | null | undefined
  do {
    // The summary view hides input that was merged into a running turn.
    const page = yield* listTurns(link, {
      threadId,
      cursor,
      itemsView: "full",
      limit: cursor ? LATER_PAGES : FIRST_PAGE,
    })
    for (const turn of page.data) {
      newer.push(turn)
      if (matches(turn)) return newer.reverse()
    }
    const oldest = page.data.at(-1)?.startedAt
    cursor = oldest && oldest * 1000 < since - CLOCK_MARGIN_MS ? undefined : page.nextCursor
  } while (cursor)
  return ifNoneMatches === "all" ? newer.reverse() : []
})

/**
 * The newest turn that `matches`. A restarted daemon goes on with cut work in a new turn
 * that has no input, and such turns count as part of it.
 */
export const continuedTurn = (
  ...search: Parameters<typeof turnsFrom>
): Effect.Effect<TurnRecord | undefined, RpcError> =>
  Effect.map(turnsFrom(...search), (turns) => {
    const [first, ...later] = turns.map(recordOf)
    let record = first
    for (const next of later) {
      if (record?.status !== "interrupted" || next.inputs.length > 0) break
      record = { ...next, inputs: record.inputs }
    }
    return record
  })

/** The turn that holds the attempt, from the thread's history. */
export const turnInHistory = (
  link: Link,
  { id, nativeId, createdAt }: AttemptRef,
): Effect.Effect<TurnRecord | undefined, RpcError> =>
  continuedTurn(link, nativeId, createdAt, (turn) => turn.items.some((item) => item.clientId === id))
