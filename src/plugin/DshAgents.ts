import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { dshHome } from "../layers/home.ts"
import type { Prompt } from "../services/Approval.ts"
import { DshAgents, type Observer, Unreachable } from "../services/Harness.ts"
import { isWider } from "../services/Member.ts"
import { accessOf, call, createSession, missingFeatures, wake } from "./adapter.ts"
import { showCard } from "./approvalCard.ts"
import type { DshContext } from "./dsh.ts"
import { watchGoalPauses } from "./goalPauses.ts"
import { openSession } from "./session.ts"
import { sightingOf, watchSessions } from "./sessionWatch.ts"
import { watchToolResults } from "./toolResults.ts"

/** By then a host has mounted every service that it is going to. */
const BOOTED_AFTER_MS = 3000

/** The sessions of the DSH process that `ctx` belongs to. */
export const layer = (ctx: DshContext, agentPreset: string | undefined): Layer.Layer<DshAgents> =>
  Layer.effect(
    DshAgents,
    Effect.gen(function* () {
      const clock = yield* Clock.Clock
      const results = yield* watchToolResults(ctx)
      let observer: Observer | undefined
      const shared = {
        results,
        goalPauses: yield* watchGoalPauses(ctx),
        isSession: (id: string) => !!observer?.known().some(({ nativeId }) => nativeId === id),
        decide: (prompt: Prompt) => observer?.decide(prompt) ?? Effect.never,
      }

      return DshAgents.of({
        name: "dsh",
        site: `dsh:${ctx.get("dshHomePath")?.() ?? dshHome()}`,
        watch: Effect.fnUntraced(function* (given) {
          observer = given
          const warnOfMissing = Effect.sync(() => {
            const missing = missingFeatures(ctx).join("; ")
            if (missing) given.warn(`This DSH profile lacks the services for: ${missing}. Everything else works.`)
          })
          yield* Effect.forkScoped(Effect.delay(warnOfMissing, BOOTED_AFTER_MS))
          return yield* watchSessions(ctx, given, () => clock.currentTimeMillisUnsafe())
        }),
        open: (member) => openSession(ctx, member.nativeId ?? member.id, member.cwd, shared),
        show: (sessionId, approval) => showCard(ctx, sessionId, approval),
        create: Effect.fnUntraced(function* ({ cwd, title, access }) {
          const id = yield* createSession(ctx, cwd, title, agentPreset)
          const agent = yield* Effect.mapError(wake(ctx, id), ({ message }) => new Unreachable({ message }))
          const isTooWide = (): boolean => access !== undefined && isWider(accessOf(ctx, agent), access)
          yield* call("set the session's permissions", async () => {
            if (access !== undefined && isTooWide()) ctx.get("permissionPresets")?.set(agent.session, access)
            if (isTooWide()) throw new Error(`it cannot be limited to ${access}`)
            await ctx.sessions.flush(agent.session)
          })
          return { ...sightingOf(ctx, agent), title }
        }),
      })
    }),
  )
