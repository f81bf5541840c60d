import * as Predicate from "effect/Predicate"
import { join } from "node:path"
import { codexHome } from "../../layers/home.ts"
import { SERVER_NAME } from "../../services/version.ts"
import { type ClientName, clients } from "./clients.ts"
import { addTo, type Editable, valueIn } from "./edits.ts"
import { asTable, type Format, json, type Table, toml, without } from "./formats.ts"
import type { Plan } from "./plan.ts"

/** A client's configuration file, which lists its MCP servers under `key`. */
export interface ServerList extends Editable {
  readonly key: string
  readonly extraKeys: Table
}

export interface Companion {
  readonly command: string
  readonly args: ReadonlyArray<string>
  readonly env: { readonly AGENT_RELAY_URL: string; readonly AGENT_RELAY_TOKEN_FILE: string }
}

/** An older entry's keys that would keep the companion from starting. */
const CONFLICTING_KEYS = ["url", "headers", "http_headers", "env_http_headers", "bearer_token_env_var", "enabled"]

const serverList = (file: string, format: Format, key: string, extraKeys: Table): ServerList => ({
  file,
  format,
  key,
  extraKeys,
  remove: (value) => {
    const config = asTable(value)
    if (!Predicate.hasProperty(config[key], SERVER_NAME)) return value
    const others = without(asTable(config[key]), SERVER_NAME)
    return Object.keys(others).length === 0 ? without(config, key) : { ...config, [key]: others }
  },
  ownPart: (value) => {
    const entry = asTable(asTable(value)[key])[SERVER_NAME]
    return entry === undefined ? undefined : { [key]: { [SERVER_NAME]: entry } }
  },
})

export const codexServers = (): ServerList =>
  serverList(join(codexHome(), "config.toml"), toml, "mcp_servers", { default_tools_approval_mode: "approve" })

export const clientServers = (name: ClientName): ServerList =>
  serverList(clients[name].configFile(), json, "mcpServers", clients[name].extraKeys)

export const entryIn = (list: ServerList): unknown => asTable(asTable(valueIn(list))[list.key])[SERVER_NAME]

/** What the user added to an earlier entry, such as a timeout, stays. */
export const register = (home: string, list: ServerList, companion: Companion): Plan =>
  addTo(home, list, "Register the MCP server in", (value) => {
    const servers = Predicate.isObject(value) ? (value[list.key] ?? {}) : undefined
    if (!Predicate.isObject(servers)) {
      throw new Error(`${list.file} must hold ${list.key} as a table of servers by name. Fix it, and try again.`)
    }
    const old = asTable(servers[SERVER_NAME])
    const kept = without(old, ...CONFLICTING_KEYS.filter((key) => old[key] !== true))
    const env = { ...without(asTable(old["env"]), "AGENT_RELAY_TOKEN"), ...companion.env }
    const entry = { ...kept, ...companion, ...list.extraKeys, env }
    return { ...asTable(value), [list.key]: { ...servers, [SERVER_NAME]: entry } }
  })
