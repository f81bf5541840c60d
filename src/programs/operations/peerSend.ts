import * as Effect from "effect/Effect"
import { findMember, needsPreparing, prepareAddress } from "../addressing.ts"
import { postOne } from "../posting.ts"
import { presenceOf, world } from "../presence.ts"
import { headerView, memberView } from "../views.ts"
import type { Handler } from "./Handler.ts"

export const peerSend: Handler<"peerSend"> = Effect.fnUntraced(function* (caller, params) {
  const current = yield* world
  if (needsPreparing(current, params.to)) yield* prepareAddress(current, caller, params.to)
  const target = yield* findMember(current, caller, params.to)
  const presence = presenceOf(current, target)
  const automatic = presence === "running" ? "steer" : "followup"
  const mode = params.mode === undefined || params.mode === "auto" ? automatic : params.mode
  const { id, held, waitingFor } = headerView(
    current,
    yield* postOne(caller, { to: target.id, body: params.message, mode }),
  )
  const woken = presence === "unloaded" && held === undefined
  return { id, target: memberView(current, target, caller.member), mode, woken, waitingFor }
})
