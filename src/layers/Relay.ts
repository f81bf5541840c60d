import * as Layer from "effect/Layer"
import type { Bridge } from "../services/Bridge.ts"
import type { CodexTransport } from "../services/CodexTransport.ts"
import type { RelayConfig, Settings } from "../services/Config.ts"
import type { Delivery } from "../services/Delivery.ts"
import type { JournalError, SetupError } from "../services/Errors.ts"
import type { Host, Processes } from "../services/Host.ts"
import type { Journal } from "../services/Journal.ts"
import type { Relay } from "../services/Relay.ts"
import * as BridgeLayer from "./bridge/Bridge.ts"
import * as CodexThreads from "./codex/CodexThreads.ts"
import * as CodexTransportLayer from "./codex/CodexTransport.ts"
import * as DeliveryLayer from "./Delivery.ts"
import * as HostLayer from "./Host.ts"
import type { Database } from "./journal/Database.ts"
import { databaseLayer } from "./journal/databaseLayer.ts"
import * as SqlJournal from "./journal/SqlJournal.ts"
import * as Members from "./Members.ts"
import * as Operations from "./Operations.ts"
import * as ProcessesLayer from "./Processes.ts"
import * as SettingsLayer from "./Settings.ts"
import * as StatusFile from "./StatusFile.ts"

export type RelayServices = Relay | Delivery | Bridge | Host | Journal | Settings

/** The relay with no port and no file of its own, over any database and any way to Codex. */
export const core = (
  transport: Layer.Layer<CodexTransport, never, Settings | Bridge>,
): Layer.Layer<Exclude<RelayServices, Settings>, SetupError | JournalError, Settings | Database | Processes> =>
  Operations.layer.pipe(
    Layer.provideMerge(DeliveryLayer.layer),
    Layer.provide(CodexThreads.layer),
    Layer.provide(transport),
    Layer.provide(Members.layer),
    Layer.provideMerge(BridgeLayer.layer),
    Layer.provideMerge(HostLayer.layer),
    Layer.provideMerge(SqlJournal.layer),
  )

/**
 * The whole relay. It installs no logger and no signal handler, and keeps its SQL client to itself.
 * It also delivers to DSH sessions when `DshAgents` is provided.
 */
export const layer = (config: RelayConfig = {}): Layer.Layer<RelayServices, SetupError | JournalError> =>
  Layer.merge(BridgeLayer.layerServer, StatusFile.layer).pipe(
    Layer.provideMerge(core(CodexTransportLayer.layer)),
    Layer.provide([databaseLayer("host"), ProcessesLayer.layer]),
    Layer.provideMerge(SettingsLayer.layer(config)),
    // Two relays in one program must not share their parts.
    Layer.fresh,
  )
