import { makeListeners } from "../../programs/listeners.ts"
import type { Observer, Sighting } from "../../services/Harness.ts"
import { type Access, isOwnThread } from "../../services/Member.ts"
import type { Notification, Opened, Thread } from "./protocol.ts"
import { TrackedThread } from "./TrackedThread.ts"
import { addItem, diffOf, isModelsCommand, isOurs, isWork } from "./turns.ts"

const MAX_PREVIEW_LENGTH = 80

export const ARCHIVED = "The Codex thread is archived. Unarchive it to reach it again."
export const DELETED = "The Codex thread was deleted."

const accessBySandbox: Readonly<Record<string, Access>> = { readOnly: "read-only", workspaceWrite: "workspace-write" }

/** A sandbox that is unknown here counts as none. */
export const accessOf = ({ sandbox }: Pick<Opened, "sandbox">): Access =>
  accessBySandbox[sandbox?.type ?? ""] ?? "danger-full-access"

/** Follows the threads of one connection through its notifications, and reports the user's conversations. */
export class ThreadTable {
  readonly threads = new Map<string, TrackedThread>()
  /** The relay's own threads, each with the id of its member. */
  readonly own = new Map<string, string>()
  /** Threads that the relay started and then had no use for. */
  readonly ignored = new Set<string>()
  /** Emits when a thread has become stale. */
  readonly staleness = makeListeners()
  readonly #observer: Observer
  readonly #now: () => number

  constructor(observer: Observer, now: () => number) {
    this.#observer = observer
    this.#now = now
    for (const { id, nativeId } of observer.known().filter(isOwnThread))
      if (nativeId !== null) this.own.set(nativeId, id)
  }

  get(id: string): TrackedThread {
    const thread = this.threads.get(id) ?? new TrackedThread(id)
    this.threads.set(id, thread)
    return thread
  }

  isConversation({ id, info }: TrackedThread): boolean {
    return this.own.has(id) || (info !== undefined && !info.ephemeral && !info.parentThreadId && !this.ignored.has(id))
  }

  sighting(thread: TrackedThread): Sighting {
    const { id, info, access, woken } = thread
    const presence = thread.isActive ? "running" : thread.isLoaded ? "idle" : "unloaded"
    // The preview is the first message, which is no title if it is the relay's envelope.
    const preview = info?.preview?.startsWith("[Agent Relay]") ? undefined : info?.preview?.slice(0, MAX_PREVIEW_LENGTH)
    const memberId = this.own.get(id)
    return {
      nativeId: id,
      memberId,
      presence,
      access,
      woken,
      openedAt: woken ? undefined : thread.openedAt,
      title: info?.name ?? preview,
      cwd: info?.cwd ?? undefined,
    }
  }

  report(thread: TrackedThread, more?: Partial<Sighting>): void {
    if (this.isConversation(thread)) this.#observer.seen({ ...this.sighting(thread), ...more })
    thread.changes.emit()
    this.threads.get(thread.info?.parentThreadId ?? "")?.changes.emit()
  }

  /** Takes in a thread that was read while the table was at `version`. */
  read(info: Thread, version: number, more?: Partial<Sighting>): TrackedThread {
    const thread = this.get(info.id)
    const before = JSON.stringify(thread.info && this.sighting(thread))
    thread.info = info
    if (thread.version === version) this.#setStatus(thread, info.status.type)
    if (more || before !== JSON.stringify(this.sighting(thread))) {
      this.report(thread, { gone: thread.isLoaded ? null : undefined, ...more })
    }
    return thread
  }

  opened(opened: Opened, version: number): TrackedThread {
    const thread = this.get(opened.thread.id)
    thread.subscribed = true
    thread.access = accessOf(opened)
    return this.read(opened.thread, version, {})
  }

  #setStatus(thread: TrackedThread, status: string): void {
    if (status === "active" && !thread.isActive) thread.starts++
    if (status === "notLoaded" && thread.isLoaded)
      Object.assign(thread, { woken: 0, hasPerson: false, unloads: thread.unloads + 1 })
    thread.status = status
    if (!thread.isLoaded) this.unsubscribed(thread)
  }

  unsubscribed(thread: TrackedThread): void {
    thread.subscribed = false
    thread.access = undefined
    thread.turns.clear()
  }

  #prompted(thread: TrackedThread): Partial<Sighting> {
    this.#observer.prompted(thread.id)
    thread.woken = 0
    thread.hasPerson = true
    return { promptedAt: this.#now(), activeAt: this.#now() }
  }

  hear({ method, params }: Notification): void {
    const thread = this.get(method === "thread/started" ? params.thread.id : params.threadId)
    switch (method) {
      case "thread/started":
      case "thread/status/changed": {
        const { starts, isLoaded } = thread
        thread.version++
        this.#setStatus(thread, method === "thread/started" ? params.thread.status.type : params.status.type)
        // A subscriber sees whose input it is. Anyone else sees only that a turn began.
        const byUser = thread.starts > starts && !thread.subscribed && !thread.expecting
        if (byUser) thread.promptedAt = this.#now()
        if (thread.isLoaded && !isLoaded) thread.openedAt = this.#now()
        if (thread.isLoaded && (!isLoaded || !(thread.info?.name ?? thread.info?.preview))) thread.stale = true
        if (thread.stale) this.staleness.emit()
        return this.report(thread, byUser ? this.#prompted(thread) : undefined)
      }
      case "thread/name/updated":
        if (thread.info) thread.info = { ...thread.info, name: params.threadName }
        return this.#tell(thread, { title: params.threadName ?? undefined })
      case "thread/settings/updated": {
        // Consent depends on both, and mail may have waited since the thread was opened.
        const { sandboxPolicy: sandbox, cwd } = params.threadSettings
        thread.access = accessOf({ sandbox })
        if (thread.info && cwd) thread.info = { ...thread.info, cwd }
        return this.report(thread)
      }
      case "thread/archived":
      case "thread/deleted":
      case "thread/closed":
        this.#setStatus(thread, "notLoaded")
        return this.#tell(
          thread,
          method === "thread/closed" ? {} : { gone: method === "thread/archived" ? ARCHIVED : DELETED },
        )
      case "thread/unarchived":
        return this.#tell(thread, { gone: null })
      case "thread/goal/updated":
      case "thread/goal/cleared": {
        const running = [...thread.turns.values()].findLast(({ status }) => status === "inProgress")
        if (running && params.goal && params.goal.createdAt !== thread.goalCreatedAt)
          running.goalCreatedAt = params.goal.createdAt
        thread.goalCreatedAt = params.goal?.createdAt
        const wasPursuingGoal = thread.isPursuingGoal
        thread.isPursuingGoal = params.goal?.status === "active"
        if (thread.isPursuingGoal === wasPursuingGoal) return
        break
      }
      case "turn/started":
        thread.turn(params.turn.id).whole = true
        break
      case "turn/completed":
        thread.turn(params.turn.id).status = params.turn.status
        thread.diffs.clear()
        break
      case "item/started":
        if (isWork(params.item)) this.#observer.worked(thread.id)
        if (isModelsCommand(params.item))
          thread.turn(params.turnId).commands.set(params.item.id, String(params.item.command))
        if (params.item.changes) thread.diffs.set(params.item.id, diffOf(params.item))
        return
      case "item/completed":
        // A command can end long after its turn, which may have been forgotten by then.
        if (thread.turns.has(params.turnId) || !isModelsCommand(params.item))
          addItem(thread.turn(params.turnId), params.item)
        if (params.item.type !== "userMessage") {
          if (thread.isActive) return
          break
        }
        if (!isOurs(params.item.clientId ?? "")) this.report(thread, this.#prompted(thread))
        break
      case "serverRequest/resolved":
        return
    }
    thread.changes.emit()
  }

  /** News of a thread that may be a member although this connection has never had it loaded. */
  #tell(thread: TrackedThread, news: Partial<Sighting>): void {
    const member = this.#observer.known().find(({ nativeId }) => nativeId === thread.id)
    // The relay's own threads are unarchived or replaced, so their members never are gone.
    const told = this.own.has(thread.id) ? { ...news, gone: undefined } : news
    if (this.isConversation(thread)) return this.report(thread, told)
    if (member?.delivery === "push") this.#observer.seen({ nativeId: thread.id, ...told })
  }
}
