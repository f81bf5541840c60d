import { layer } from "./layers/Relay.ts"
import { Relay as RelayService } from "./services/Relay.ts"

/** The service with the operations. `Relay.layer(config)` runs the whole relay. */
export const Relay: typeof RelayService & { readonly layer: typeof layer } = Object.assign(RelayService, { layer })
export type Relay = RelayService

export type { RelayServices } from "./layers/Relay.ts"
export { Approval } from "./services/Approval.ts"
export { Bridge } from "./services/Bridge.ts"
export { CodexTransport } from "./services/CodexTransport.ts"
export { RelayConfig, Settings } from "./services/Config.ts"
export { Delivery } from "./services/Delivery.ts"
export { type ErrorCode, JournalError, RelayError, SetupError } from "./services/Errors.ts"
export { DshAgents } from "./services/Harness.ts"
export { Host } from "./services/Host.ts"
export { Journal } from "./services/Journal.ts"
export { Member } from "./services/Member.ts"
export { Message, MessageHeader } from "./services/Message.ts"
export { type Method, operations, type Params, type Result } from "./services/Operations.ts"
export { Task, TaskState } from "./services/Task.ts"
export type { AppMember, Caller, Client, Credential } from "./services/Relay.ts"
