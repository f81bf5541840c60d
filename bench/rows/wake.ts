// From the start of a send, or of the host's own prompt call, until the scripted model has the request.
import { randomUUID } from "node:crypto"
import { setTimeout as sleep } from "node:timers/promises"
import { tokenOf } from "../../test/support/callers.ts"
import type { Figure, Pair, Row } from "../figure.ts"
import { type Host, withCodex, withDsh } from "../hosts.ts"
import { BODY, connect } from "../load.ts"
import { interleave, medians } from "../rounds.ts"

interface Pace {
  name: string
  /** The least time from the end of a conversation's turn to its next input. */
  quietMs: number
  conversationsPerSide: number
  rounds: number
  warmUps: number
}

interface Conversation {
  nativeId: string
  idleSince: number
}

type Submit = (nativeId: string, text: string) => Promise<unknown>

// The relay keeps a conversation open for 2 s after its last delivery, so the paces lie on either side of that.
// An even rotation gives each conversation the same place in every pass, although `interleave` swaps the sides.
const PACES: Pace[] = [
  { name: "in a burst", quietMs: 0, conversationsPerSide: 1, rounds: 31, warmUps: 6 },
  { name: "after 2.5 s of quiet", quietMs: 2500, conversationsPerSide: 4, rounds: 24, warmUps: 4 },
]

// Keeps the work that follows one side's turn out of the other side's time.
const SETTLE_MS = 50

export const wake: Row = async () => [...(await withDsh(figuresOf)), ...(await withCodex(figuresOf))]

async function figuresOf(host: Host): Promise<Figure[]> {
  const { call, close } = connect(host.bridgeUrl, tokenOf("alice"))
  const send: Submit = (to, body) => call("send", { requestId: randomUUID(), to, body })
  const figures: Figure[] = []
  try {
    for (const pace of PACES) {
      const p50s = await wakeTimes(host, { relay: send, baseline: host.prompt }, pace)
      const name = `Send to the model request, ${host.name}, ${pace.name}, p50`
      figures.push({ name, unit: "ms", ...p50s, target: { atMost: 1.25 } })
    }
  } finally {
    close()
  }
  return figures
}

/** Each side has its own conversations, and each round adds one turn to both, so their lengths stay equal. */
async function wakeTimes(host: Host, submit: Pair<Submit>, pace: Pace): Promise<Pair<number>> {
  const rotation: Pair<Conversation[]> = { relay: [], baseline: [] }
  while (rotation.relay.length < pace.conversationsPerSide) {
    rotation.relay.push(await openUsedConversation(host))
    rotation.baseline.push(await openUsedConversation(host))
  }
  // Turns are spread over the pause. Bunched, the first would always find the host colder than the rest do.
  const spacingMs = pace.quietMs / (2 * pace.conversationsPerSide)
  let lastStartedAt = 0

  const times = await interleave(async (side) => {
    const conversation = rotation[side].shift()!
    rotation[side].push(conversation)
    const dueAt = Math.max(conversation.idleSince + pace.quietMs, lastStartedAt + spacingMs)
    await sleep(Math.max(SETTLE_MS, dueAt - performance.now()))
    lastStartedAt = performance.now()
    const tookMs = await timeToModelMs(host, submit[side], conversation.nativeId)
    conversation.idleSince = performance.now()
    return tookMs
  }, pace)
  return medians(times, (tookMs) => tookMs)
}

/** Codex lets the relay subscribe only to a thread that has had a turn. */
async function openUsedConversation(host: Host): Promise<Conversation> {
  const nativeId = await host.open(`Bench ${randomUUID()}`)
  await timeToModelMs(host, host.prompt, nativeId)
  return { nativeId, idleSince: performance.now() }
}

/** Returns only when the turn has ended. The model notes the time of arrival, so polling for it adds nothing. */
async function timeToModelMs(host: Host, submit: Submit, nativeId: string): Promise<number> {
  const mark = randomUUID()
  const startedAt = performance.now()
  await submit(nativeId, `${mark} ${BODY}`)
  const heard = await host.script.heard(mark)
  if (heard.nativeId !== nativeId) throw new Error(`the input for ${nativeId} reached ${heard.nativeId}`)
  await host.turnEnded(nativeId, mark)
  return heard.at - startedAt
}
