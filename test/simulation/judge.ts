import type { Message } from "../../src/index.ts"

export interface Sent {
  id: string
  to: string
  mode: string
  kind: string
  /** An ask returned its outcome, which then must not come as mail too. */
  answeredInCall?: boolean
  /** It is rightly not among the mail that was pushed: it was pulled, or dropped for a known cause. */
  isElsewhere?: boolean
  wasCancelledByAsker?: boolean
}

/** Triggers that note, inside the claim's own transaction, what no history can show. */
export const witnesses = [
  "CREATE TABLE witnessed (what TEXT, id TEXT)",
  `CREATE TRIGGER witness AFTER INSERT ON attempts WHEN NEW.call_id IS NULL BEGIN
    INSERT INTO witnessed SELECT 'passed', id FROM messages WHERE recipient = NEW.member AND state = 'uncertain';
    INSERT INTO witnessed SELECT 'usurped', id FROM members
      WHERE key = NEW.member AND harness = 'codex' AND NEW.host IS NOT (SELECT holder FROM machines);
  END`,
  // The operator can put it back just as the next message is being claimed.
  `CREATE TRIGGER resolved AFTER UPDATE OF state ON messages WHEN OLD.state = 'uncertain' AND OLD.reason IS NOT NULL BEGIN
    INSERT INTO witnessed VALUES ('passed', NEW.id);
  END`,
]

/** A stall notice is `progress`, and a result that came after the outcome is quiet. */
export const isOutcomeOf = (id: string, { replyTo, kind, mode }: Pick<Message, "replyTo" | "kind" | "mode">) =>
  replyTo === id && kind !== "progress" && mode !== "quiet"

/** The ways in which the promise was broken. `received` has each recipient's message ids, in its own order. */
export function judge(
  sent: Sent[],
  received: Map<string, (string | undefined)[]>,
  replies: Pick<Message, "replyTo" | "kind" | "mode">[],
  witnessed: readonly { what: string; id: string }[],
): string[] {
  const problems = witnessed
    .filter(({ what }) => what === "usurped")
    .map(({ id }) => `usurped: a host without the lock claimed mail for ${id}`)
  for (const { id, to, kind, answeredInCall, isElsewhere, wasCancelledByAsker } of sent) {
    const copies = received.get(to)?.filter((other) => other === id).length
    if (copies !== 1 && !(isElsewhere && copies === 0)) problems.push(`${copies ? "doubled" : "lost"}: ${id} to ${to}`)
    const outcomes = replies.filter((reply) => isOutcomeOf(id, reply)).length + (answeredInCall ? 1 : 0)
    if (kind === "task" && !wasCancelledByAsker && outcomes !== 1)
      problems.push(`outcomes: the task ${id} has ${outcomes}`)
  }
  // Steers may pass anything, and uncertain mail may be passed.
  const ordered = sent.filter(
    ({ id, mode, isElsewhere }) => mode === "followup" && !isElsewhere && !witnessed.some((row) => row.id === id),
  )
  for (const [to, ids] of received) {
    const expected = ordered.filter((message) => message.to === to).map(({ id }) => id)
    const actual = [...new Set(ids)].filter((id) => id !== undefined && expected.includes(id))
    if (actual.length === expected.length && actual.join() !== expected.join())
      problems.push(`out of order: mail to ${to}`)
  }
  return problems
}
