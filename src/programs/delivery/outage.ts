import type { MemberRecord } from "../../services/Member.ts"
import type { Turn } from "../../services/Turn.ts"
import { oneLine } from "../table.ts"

// When a worker's turns keep failing, as when its API refuses, its queue must not be spent on finding that out.

const FAILURES_BEFORE_OUTAGE = 2
const FIRST_PAUSE_MS = 1000
const LAST_PAUSE_MS = 10 * 60_000

/** Whether the turn that has just been counted met an outage that was already known. */
export const isOutage = ({ failures }: MemberRecord): boolean => failures > FAILURES_BEFORE_OUTAGE

/** How long nothing is delivered after the last failure. Clearing the obstacle ends the pause. */
export const pauseOf = ({ failures, obstacle }: MemberRecord): number =>
  failures < FAILURES_BEFORE_OUTAGE || obstacle === null
    ? 0
    : Math.min(FIRST_PAUSE_MS * 2 ** (failures - FAILURES_BEFORE_OUTAGE), LAST_PAUSE_MS)

/** What an ended turn changes in the member's count. The same turn never counts twice. */
export const countTurn = (
  member: MemberRecord,
  { id, status, cause }: Pick<Turn, "id" | "status" | "cause">,
): Partial<MemberRecord> | undefined => {
  if (status === "completed" && member.failures > 0) return { failures: 0, failedTurn: null, obstacle: null }
  if (status !== "failed" || member.failedTurn === id) return undefined
  const failures = member.failures + 1
  const obstacle = `Its last ${failures} turns failed (${oneLine(cause ?? "no cause was given", 300)}). Mail waits until one succeeds; drain tries again now.`
  return { failures, failedTurn: id, ...(failures >= FAILURES_BEFORE_OUTAGE && { obstacle }) }
}
