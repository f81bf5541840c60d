import * as Effect from "effect/Effect"
import { refuse } from "../../services/Errors.ts"
import { Journal } from "../../services/Journal.ts"
import { approvalView, recordDecision } from "../approvals/record.ts"
import { world } from "../presence.ts"
import type { Handler } from "./Handler.ts"

const DEFAULT_LIMIT = 100

export const approvals: Handler<"approvals"> = Effect.fnUntraced(function* (_, { all, limit = DEFAULT_LIMIT }) {
  const journal = yield* Journal
  const current = yield* world
  const records = yield* journal.approvals.list(all ? "all" : "pending", limit)
  return { approvals: records.map((record) => approvalView(current, record)) }
})

export const decide: Handler<"decide"> = Effect.fnUntraced(function* (caller, { id, decision, answers }) {
  const journal = yield* Journal
  const approval = yield* journal.approvals.get(id)
  if (approval === undefined)
    return yield* refuse("not_found", `There is no approval ${JSON.stringify(id)}. List the approvals.`)
  const allow = decision === "allow"
  const asked = approval.questions.map((question) => question.id)
  const isMissing =
    allow && approval.kind === "user-input" && asked.some((question) => answers?.[question] === undefined)
  if (isMissing || Object.keys(answers ?? {}).some((question) => !asked.includes(question))) {
    return yield* refuse(
      "invalid_input",
      `Give answers by the ids of its questions: ${asked.join(", ") || "it has none"}.`,
    )
  }
  const won = yield* recordDecision(approval, { allow, answers }, caller.member.id)
  const decided = (yield* journal.approvals.get(id)) ?? approval
  if (!won)
    return yield* refuse(
      "conflict",
      `${id} is already ${decided.state} (${decided.decidedBy}). The first answer stands.`,
    )
  return { approval: approvalView(yield* world, decided) }
})
