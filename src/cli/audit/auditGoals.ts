import * as Effect from "effect/Effect"
import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { absolute, dshHome, relayHome } from "../../layers/home.ts"
import { table } from "../../programs/table.ts"
import { messageOf, SetupError } from "../../services/Errors.ts"
import { show } from "../output.ts"
import { listLogs, readLog } from "./sessionStore.ts"
import { countSession, emptyTally, type Tally } from "./tally.ts"

interface Options {
  readonly home: string | undefined
  readonly dshHome: string | undefined
  readonly session: string | undefined
  readonly json: boolean
}

interface Audit {
  readonly store: string
  readonly session: string | undefined
  readonly presets: ReadonlyArray<Tally>
  readonly damaged: ReadonlyArray<{ readonly file: string; readonly reason: string }>
}

const COUNTS = ["sessions", "turns", "rounds", "pureWaitRounds", "turnsEndedWithCommandRunning"] as const

function findStore(options: Options): string {
  const homes =
    options.dshHome === undefined ? [dirname(relayHome(options.home)), dshHome()] : [absolute(options.dshHome)]
  const stores = [...new Set(homes)].map((home) => join(home, "sessions"))
  const store = stores.find((path) => existsSync(path))
  if (store !== undefined) return store
  throw new Error(`There is no session store at ${stores.join(" or ")}. Name DSH's home with --dsh-home.`)
}

function audit(options: Options): Audit {
  const { session } = options
  const store = findStore(options)
  const logs = listLogs(store).filter(({ id }) => session === undefined || id === session)
  if (session !== undefined && logs.length === 0)
    throw new Error(`There is no session ${session} in ${store}. Give its whole id, which is its folder's name there.`)
  const totals = new Map<string, Tally>()
  const damaged = []
  for (const { file } of logs) {
    const tally = emptyTally()
    try {
      countSession(readLog(file), tally)
      if (tally.sessions === 0) throw new Error("it has no session header")
    } catch (error) {
      damaged.push({ file, reason: messageOf(error) })
    }
    if (tally.sessions === 0) continue
    const total = totals.get(tally.preset) ?? emptyTally(tally.preset)
    for (const count of COUNTS) total[count] += tally[count]
    totals.set(tally.preset, total)
  }
  return { store, session, presets: [...totals.values()].toSorted((a, b) => a.preset.localeCompare(b.preset)), damaged }
}

const forPeople = ({ store, presets, damaged }: Audit): string =>
  [
    table(
      presets.map(({ pureWaitRounds, turnsEndedWithCommandRunning, ...rest }) => ({
        ...rest,
        "pure-wait rounds": pureWaitRounds,
        "turns ended with a command running": turnsEndedWithCommandRunning,
      })),
      `No sessions in ${store}.`,
    ),
    ...damaged.map(({ file, reason }) => `Counted ${file} only as far as it can be read: ${reason}`),
  ].join("\n")

/** Only reads, so it is safe beside a running DSH. */
export const auditGoals = (options: Options): Effect.Effect<void, SetupError> =>
  Effect.map(
    Effect.try({ try: () => audit(options), catch: (error) => new SetupError({ message: messageOf(error) }) }),
    (result) => show(options.json, result, forPeople),
  )
