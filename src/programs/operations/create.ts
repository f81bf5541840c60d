import * as Effect from "effect/Effect"
import { realpath, stat } from "node:fs/promises"
import { isAbsolute, relative, resolve, sep } from "node:path"
import { refuse, type RelayError } from "../../services/Errors.ts"
import { type Creation, Journal } from "../../services/Journal.ts"
import type { Access, MemberRecord } from "../../services/Member.ts"
import { DEFAULT_WAIT_MS } from "../../services/Operations.ts"
import { freshMessageId, messageId } from "../ids.ts"
import { until } from "../listeners.ts"
import { checkSize, postOne } from "../posting.ts"
import { codexState, world, type World } from "../presence.ts"
import { headerView, memberView } from "../views.ts"
import type { Handler } from "./Handler.ts"

const MAX_DERIVED_TITLE = 60
const RECHECK_MS = 1000

const existingDirectory = (path: string): Effect.Effect<string, RelayError> =>
  Effect.tryPromise(async () =>
    (await stat(path)).isDirectory() ? realpath(path) : Promise.reject(new Error(path)),
  ).pipe(
    Effect.mapError(() =>
      refuse("invalid_input", `${path} is not an existing directory. Create it first, or give another cwd.`),
    ),
  )

/**
 * A workspace sandbox grants its own directory, so the same sandbox somewhere else would be a wider permission.
 * With Codex even a subdirectory is: it may be the protected `.git`, or hold a `.codex/config.toml` that the creator wrote.
 */
const widestAccess = (creator: MemberRecord, harness: Creation["harness"], cwd: string): Access | null => {
  if (creator.harness === "external") return null
  if (creator.access === "danger-full-access") return creator.access
  if (creator.access !== "workspace-write") return "read-only"
  const path = relative(creator.cwd ?? cwd, cwd)
  const isInside = creator.cwd !== null && path.split(sep)[0] !== ".." && !isAbsolute(path)
  return isInside && (path === "" || (creator.harness === "dsh" && harness === "dsh")) ? "workspace-write" : "read-only"
}

const whyNotNow = (current: World, harness: Creation["harness"]): string | undefined => {
  if (harness === "codex") return codexState(current).reason
  const hasDsh = current.host.live().some(({ report }) => report.sites.some((site) => site.startsWith("dsh:")))
  return hasDsh ? undefined : "DSH is not running. Start it with the relay enabled."
}

export const create: Handler<"create"> = Effect.fnUntraced(function* (caller, { harness, task, requestId, ...params }) {
  const journal = yield* Journal
  const current = yield* world
  const { settings, now } = current
  const creator = caller.member
  if (!settings.allowSessionCreation) {
    return yield* refuse(
      "forbidden",
      "Creating sessions is off. The user can set allowSessionCreation: true in the relay's configuration.",
    )
  }
  if (task !== undefined) yield* checkSize(current, task, harness === "codex")
  const cwd = yield* existingDirectory(resolve(creator.cwd ?? settings.codexCwd, params.cwd ?? "."))
  const title =
    params.title?.trim() ??
    task?.trim().split("\n", 1)[0]?.slice(0, MAX_DERIVED_TITLE).toWellFormed() ??
    `For ${creator.id}`
  const id = requestId === undefined ? freshMessageId(now) : messageId("create", creator.uid, requestId)

  const earlier = yield* journal.creations.get(id)
  if (earlier && (earlier.harness !== harness || earlier.cwd !== cwd || earlier.title !== title)) {
    return yield* refuse("request_id_reused", "This requestId already names another session. Use a new requestId.")
  }
  const obstacle = earlier ? undefined : whyNotNow(current, harness)
  if (obstacle !== undefined) return yield* refuse("unavailable", `Nothing was created. ${obstacle}`)

  const site = creator.harness === harness ? creator.site : null
  const wish = {
    id,
    harness,
    site,
    cwd,
    title,
    access: widestAccess(creator, harness, cwd),
    host: null,
    member: null,
    error: null,
    createdAt: now,
  }
  if (!(yield* journal.creations.request(wish, settings.maxSpawnedMembers))) {
    const message = `The relay has already created ${settings.maxSpawnedMembers} conversations (maxSpawnedMembers). Use one of them, or ask the user to archive one.`
    return yield* refuse("limit_reached", message)
  }

  const settled = Effect.map(journal.creations.get(id), (creation) => {
    if (creation === undefined) return { member: null, error: "Its host stopped." }
    return creation.member === null && creation.error === null ? undefined : creation
  })
  const { member: key, error } = yield* until(journal.subscribe, RECHECK_MS, settled).pipe(
    Effect.timeoutOrElse({
      duration: DEFAULT_WAIT_MS,
      orElse: () => Effect.succeed({ member: null, error: "It took too long." }),
    }),
    Effect.ensuring(Effect.ignore(journal.creations.withdraw(id))),
  )
  if (key === null) return yield* refuse("unavailable", `The conversation was not created. ${error}`)

  yield* journal.refresh
  const member = journal.roster.byKey(key)
  const sent = task && (yield* postOne(caller, { to: member.id, body: task, kind: "task", requestId: `create ${id}` }))
  return { member: memberView(current, member, creator), task: sent ? headerView(current, sent) : undefined }
})
