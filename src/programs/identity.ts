import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { Delivery } from "../services/Delivery.ts"
import { type JournalError, refuse, type RelayError } from "../services/Errors.ts"
import { Journal } from "../services/Journal.ts"
import { accessLevels, type MemberRecord, OWN_THREAD } from "../services/Member.ts"
import type { Caller, Credential } from "../services/Relay.ts"
import type { RosterEdit } from "../services/Roster.ts"
import { conversationId } from "./enrollment.ts"
import { digest } from "./ids.ts"
import type { OperationServices } from "./operations/Handler.ts"
import { codexMember, world } from "./presence.ts"

type Identified<A> = Effect.Effect<A, RelayError | JournalError, OperationServices>

const ACTIVITY_RESOLUTION_MS = 60_000

const ThreadId = Schema.String.check(Schema.isPattern(/^[\w.:-]{1,128}$/))
const decodeMeta = Schema.decodeUnknownOption(
  Schema.Struct({
    threadId: ThreadId,
    sessionId: Schema.optional(ThreadId),
    callId: Schema.optional(Schema.String),
    "x-codex-turn-metadata": Schema.optional(Schema.Unknown),
  }),
)
const decodeTurn = Schema.decodeUnknownOption(Schema.Struct({ turn_id: ThreadId }))
const decodeTrees = Schema.decodeUnknownOption(
  Schema.Struct({ workspaces: Schema.Record(Schema.String, Schema.Unknown) }),
)
const decodeAccess = Schema.decodeUnknownOption(Schema.Struct({ sandbox_mode: Schema.Literals(accessLevels) }))

/** A member that another host or a harness has only just added is looked for a second time. */
const find = Effect.fnUntraced(function* (lookUp: () => MemberRecord | undefined) {
  const journal = yield* Journal
  const delivery = yield* Delivery
  return lookUp() ?? (yield* delivery.enroll.pipe(Effect.andThen(journal.refresh), Effect.map(lookUp)))
})

/** The thread behind a call that came with Codex's shared token. An unknown one becomes a pull member. */
const callingThread = Effect.fnUntraced(function* (bearer: MemberRecord, rawMeta: unknown, given: string | undefined) {
  const journal = yield* Journal
  const current = yield* world
  const { roster, now } = current
  const meta = Option.getOrUndefined(decodeMeta(rawMeta))
  const shared = codexMember(current)
  const isUnclaimed = shared === undefined && current.settings.codexMember === undefined && bearer.origin !== "relay"
  if (meta === undefined || !(bearer.id === OWN_THREAD || bearer.key === shared?.key || isUnclaimed)) {
    return { member: bearer, cwd: given }
  }
  // A sub-agent is no member, and its session id is that of its root.
  const nativeId = roster.byNativeId("codex", meta.threadId) ? meta.threadId : (meta.sessionId ?? meta.threadId)
  const access = Option.getOrUndefined(decodeAccess(meta["x-codex-turn-metadata"]))?.sandbox_mode
  const isRoot = nativeId === meta.threadId
  const plan = (): Array<RosterEdit> => {
    const known = roster.byNativeId("codex", nativeId)
    const edits: Array<RosterEdit> = isUnclaimed ? [{ team: { codexMember: bearer.id } }] : []
    if (known === undefined) {
      const id = conversationId("codex", nativeId, (taken) => roster.byId(taken) !== undefined)
      edits.push({ add: { id, harness: "codex", delivery: "pull", origin: "found", nativeId, access, activeAt: now } })
    } else if (isRoot && access !== undefined && access !== known.access) {
      edits.push({ key: known.key, set: { access } })
    } else if (known.delivery === "pull" && now - known.activeAt > ACTIVITY_RESOLUTION_MS) {
      edits.push({ key: known.key, set: { activeAt: now } })
    }
    return edits
  }
  if (plan().length > 0) yield* journal.edit(() => Effect.sync(plan))
  const turnId = isRoot ? Option.getOrUndefined(decodeTurn(meta["x-codex-turn-metadata"]))?.turn_id : undefined
  const [tree] = Object.keys(Option.getOrUndefined(decodeTrees(meta["x-codex-turn-metadata"]))?.workspaces ?? {})
  const callId = turnId && meta.callId ? `${turnId} ${meta.callId}` : undefined
  const member = roster.byNativeId("codex", nativeId) ?? bearer
  // A call goes by the sandbox that it was made in. A sub-agent's is not recorded, and its root's record may be old.
  return { member: access === undefined ? member : { ...member, access }, callId, turnId, cwd: tree ?? given }
})

export const identify: (credential: Credential) => Identified<Caller> = Effect.fnUntraced(function* (credential) {
  const { roster } = yield* Journal
  if ("token" in credential) {
    const hash = digest(credential.token)
    const bearer = roster.byTokenHash(hash) ?? (yield* find(() => roster.byTokenHash(hash)))
    if (bearer === undefined) {
      return yield* refuse(
        "unauthorized",
        "The token is missing, wrong or revoked. Send `Authorization: Bearer TOKEN` with the token of an externalMembers entry, or the one in operator.token.",
      )
    }
    return credential.meta === undefined
      ? { member: bearer, cwd: credential.cwd }
      : { ...(yield* callingThread(bearer, credential.meta, credential.cwd)), overMcp: true }
  }
  if ("member" in credential) {
    const member = yield* find(() => roster.byId(credential.member))
    if (member?.gone === null) return { member, cwd: credential.cwd }
    return yield* refuse(
      "unauthorized",
      `There is no member ${JSON.stringify(credential.member)}. Add it to externalMembers.`,
    )
  }
  const member = yield* find(() => roster.byNativeId(credential.harness, credential.nativeId))
  if (member !== undefined) return { member, callId: credential.callId, turnId: credential.turnId }
  return yield* refuse("forbidden", "Only top-level sessions are relay members. Ask your parent session to do this.")
})
