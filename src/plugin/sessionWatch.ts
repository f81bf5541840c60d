import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import type { Observer, Sighting, Unreachable } from "../services/Harness.ts"
import { tools } from "../services/Tools.ts"
import { accessOf, ARCHIVED, call, DELETED, hasStore, isArchived, isTopLevel, listen, listSessions } from "./adapter.ts"
import type { Agent, DshContext, SessionHeader } from "./dsh.ts"

/** Sessions of a process with the relay arrive through the journal, so this only finds the rest. */
const RESCAN_MS = 300_000
const BOOT_POLL_MS = 100
const CONFIRM_DELETION_MS = 1000

/** In the code preset every tool is called through `run_code`, and the nested call is what counts. */
const notWork = new Set(["run_code", ...tools.map(({ name }) => name)])

export const sightingOf = (ctx: DshContext, agent: Agent): Sighting => ({
  nativeId: agent.id,
  presence: agent.status,
  cwd: agent.session.header.cwd,
  access: accessOf(ctx, agent),
  gone: isArchived(ctx, agent.id) ? ARCHIVED : null,
})

/** DSH's cache has most titles at once, but it can lag. The log, which takes milliseconds to read, settles a disagreement. */
const reportTitles = Effect.fnUntraced(function* (
  ctx: DshContext,
  observer: Observer,
  headers: ReadonlyArray<SessionHeader>,
) {
  const known = new Map(observer.known().flatMap(({ nativeId, title }) => (title === null ? [] : [[nativeId, title]])))
  const unread: Array<string> = []
  for (const header of headers) {
    const title = yield* Effect.try(
      () => ctx.get("sessionProjectionCache")?.cachedSnapshot(header, ["title"])?.values.title,
    ).pipe(Effect.orElseSucceed(() => undefined))
    // A loaded session's own events are followed instead.
    const cached = ctx.agents.get(header.id) ? undefined : title
    if (cached && !known.has(header.id)) observer.seen({ nativeId: header.id, title: cached })
    else if (!known.has(header.id) || (cached && cached !== known.get(header.id))) unread.push(header.id)
  }
  const query = ctx.get("sessionQuery")
  if (query === undefined || unread.length === 0) return
  for (const { sessionId, value } of yield* call("read session titles", () => query.readTitleSnapshots(unread))) {
    if (value?.title) observer.seen({ nativeId: sessionId, title: value.title.title })
  }
})

const scan = Effect.fnUntraced(function* (ctx: DshContext, observer: Observer) {
  const list = listSessions(ctx)
  const members = observer.known()
  const known = new Set(members.map(({ nativeId }) => nativeId))
  const headers = yield* list
  for (const { id, cwd, createdAt } of headers) {
    observer.seen({
      nativeId: id,
      cwd,
      activeAt: known.has(id) ? undefined : createdAt,
      gone: isArchived(ctx, id) ? ARCHIVED : null,
    })
  }
  yield* reportTitles(ctx, observer, headers)

  const missingFrom = (listed: ReadonlyArray<SessionHeader>): Array<string> => {
    const ids = new Set(listed.map(({ id }) => id))
    return members.flatMap(({ nativeId, gone }) =>
      nativeId === null || gone === DELETED || ids.has(nativeId) ? [] : nativeId,
    )
  }
  if (missingFrom(headers).length === 0) return
  for (const nativeId of missingFrom(yield* Effect.delay(list, CONFIRM_DELETION_MS)))
    observer.seen({ nativeId, gone: DELETED })
})

/** Reports every top-level session, loaded or not, and keeps the reports current. */
export const watchSessions = Effect.fnUntraced(function* (
  ctx: DshContext,
  observer: Observer,
  now: () => number,
): Effect.fn.Return<never, Unreachable, Scope.Scope> {
  const fork = yield* FiberSet.makeRuntime()
  const report = ({ agent }: { agent: Agent }): void => {
    if (isTopLevel(agent.session.header)) observer.seen({ ...sightingOf(ctx, agent), activeAt: now() })
  }
  yield* listen(ctx, "agent/status", report)
  yield* listen(ctx, "agent/created", ({ agent }) => {
    report({ agent })
    if (isTopLevel(agent.session.header)) fork(Effect.ignore(reportTitles(ctx, observer, [agent.session.header])))
  })
  yield* listen(ctx, "agent/disposed", ({ agent }) => {
    if (isTopLevel(agent.session.header)) observer.seen({ nativeId: agent.id, presence: "unloaded" })
  })
  yield* listen(ctx, "session/event", ({ header }, event) => {
    if (!isTopLevel(header)) return
    const nativeId = header.id
    switch (event.type) {
      case "session/title":
        return observer.seen({ nativeId, title: event.data.title })
      case "sandbox/mode":
        return observer.seen({ nativeId, access: event.data.mode })
      case "user/message":
        return event.data.source.kind === "user" ? observer.prompted(nativeId) : undefined
      case "tool/call":
      case "tool/code-dispatch-start":
      case "tool/ptc-dispatch-start":
        return notWork.has(event.data.name) ? undefined : observer.worked(nativeId)
    }
  })
  // The registry's own list is still the old one while this event is delivered.
  yield* listen(ctx, "domain/changed", ({ domain, value }) => {
    if (domain !== "workspace" || value?.archivedSessionIds === undefined) return
    const archived = new Set(value.archivedSessionIds)
    for (const { nativeId, gone } of observer.known()) {
      if (nativeId === null || gone === DELETED || archived.has(nativeId) === (gone === ARCHIVED)) continue
      observer.seen({ nativeId, gone: gone === ARCHIVED ? null : ARCHIVED })
    }
  })

  for (const { nativeId, presence } of observer.known()) {
    if (nativeId !== null && presence !== "unloaded" && !ctx.agents.get(nativeId))
      observer.seen({ nativeId, presence: "unloaded" })
  }
  for (const agent of ctx.agents.list()) if (isTopLevel(agent.session.header)) observer.seen(sightingOf(ctx, agent))

  for (let wait = BOOT_POLL_MS; ; wait = Math.min(wait * 2, RESCAN_MS)) {
    yield* Effect.sleep(wait)
    if (!hasStore(ctx)) continue
    yield* scan(ctx, observer)
    wait = RESCAN_MS
  }
})
