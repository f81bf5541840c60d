import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { type RelayConfig, Settings } from "../services/Config.ts"
import { Delivery } from "../services/Delivery.ts"
import { type JournalError, messageOf, SetupError } from "../services/Errors.ts"
import { Host, Processes, SILENCE_MS } from "../services/Host.ts"
import { Journal } from "../services/Journal.ts"
import type { Relay } from "../services/Relay.ts"
import type { HostRecord } from "../services/Roster.ts"
import { makeDirectory } from "./files.ts"
import { JOURNAL_FILE, JOURNAL_URL_FILE, readStatusFile } from "./home.ts"
import type { Database } from "./journal/Database.ts"
import { databaseLayer } from "./journal/databaseLayer.ts"
import * as SqlJournal from "./journal/SqlJournal.ts"
import * as Operations from "./Operations.ts"
import * as ProcessesLayer from "./Processes.ts"
import { decodeConfig, resolveSettings } from "./Settings.ts"

/** Sees the hosts without being one: it has no heartbeat, and never holds the lock. */
const onlooker = Layer.effect(
  Host,
  Effect.gen(function* () {
    const { roster, now } = yield* Journal
    const processes = yield* Processes
    const live = (): Array<HostRecord> =>
      roster.hosts.filter((host) => processes.exists(host.process) && now() - host.heartbeatAt <= SILENCE_MS)
    return Host.of({
      id: "visitor",
      live,
      leader: () => live().find(({ id }) => id === roster.lock.holder),
      epoch: () => undefined,
      publish: () => {},
      warn: () => {},
      subscribe: () => Effect.void,
      supervise: () => Effect.void,
      whileLeading: () => Effect.never,
    })
  }),
)

const noDelivery = Layer.succeed(Delivery, {
  attach: () => Effect.die("A visitor delivers nothing"),
  drain: Effect.void,
  enroll: Effect.void,
  syncChains: Effect.void,
  checkWindow: () => Effect.void,
})

/** Which journal to open. Without `config`, it is the one that the home last ran with. */
export interface Visit {
  readonly home: string
  readonly config?: RelayConfig | undefined
  /** Makes the home and a journal, if there are none. */
  readonly create?: boolean
}

const settingsOf = Effect.fnUntraced(function* ({ home, config, create }: Visit) {
  const urlFile = join(home, JOURNAL_URL_FILE)
  const lastUrl = existsSync(urlFile) && { journalUrl: readFileSync(urlFile, "utf8").trim() }
  const wanted = config ?? (yield* decodeConfig({ ...readStatusFile(home).settings, ...lastUrl }))
  if (!create && wanted.journalUrl === undefined && !existsSync(join(home, JOURNAL_FILE))) {
    const message = `There is no journal in ${home}. Start DSH with the relay enabled, run \`agent-relay serve\`, or give --home.`
    return yield* new SetupError({ message })
  }
  yield* Effect.try({
    try: () => makeDirectory(home),
    catch: (error) => new SetupError({ message: `Cannot make the home ${home}: ${messageOf(error)}` }),
  })
  return yield* resolveSettings({ ...wanted, home, externalMembers: [] })
})

export type VisitorServices = Relay | Journal | Database | Host | Processes | Settings

/** The operations on a home's journal, with or without a running relay. Running hosts act on what it writes. */
export const layer = (visit: Visit): Layer.Layer<VisitorServices, SetupError | JournalError> =>
  Operations.layer.pipe(
    Layer.provide(noDelivery),
    Layer.provideMerge(onlooker),
    Layer.provideMerge(SqlJournal.layer),
    Layer.provideMerge([databaseLayer("visitor"), ProcessesLayer.layer]),
    Layer.provideMerge(Layer.effect(Settings, settingsOf(visit))),
  )
