import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import type { ToolServer } from "../../services/CodexTransport.ts"
import type { Settings } from "../../services/Config.ts"
import { SERVER_NAME } from "../../services/version.ts"
import { readToken } from "../files.ts"
import { CODEX_TOKEN_FILE } from "../home.ts"
import { nodeEnv, packageFile } from "../packageFiles.ts"

const TOKEN_VARIABLE = "AGENT_RELAY_MCP_TOKEN"

const isHttp = (entry: unknown): boolean => Predicate.hasProperty(entry, "url")

/**
 * Codex merges this with the user's entry of the same name and cannot drop a key from it, so the
 * transport has to be the user's. A spawned server gets its HTTP token from its environment,
 * because this entry may go on its command line.
 */
export const toolServer = (settings: Settings["Service"], bridgeUrl: string, spawned: boolean): ToolServer => {
  const tokenFile = join(settings.home, CODEX_TOKEN_FILE)
  const common = { enabled: true, default_tools_approval_mode: "approve" }
  return (usersEntry) => {
    if (!isHttp(usersEntry)) {
      const env = { ...nodeEnv, AGENT_RELAY_URL: bridgeUrl, AGENT_RELAY_TOKEN: "", AGENT_RELAY_TOKEN_FILE: tokenFile }
      return { ...common, command: process.execPath, args: [packageFile("dist", "mcp.mjs")], env }
    }
    const url = new URL("/mcp", bridgeUrl).href
    return spawned
      ? { ...common, url, bearer_token_env_var: TOKEN_VARIABLE }
      : { ...common, url, http_headers: { Authorization: `Bearer ${readToken(tokenFile)}` } }
  }
}

/** The user's own entry in `config.toml`. If that file is broken, Codex is the one to say so. */
export const usersEntry = (codexHome: string): Effect.Effect<unknown> =>
  Effect.tryPromise(async () => {
    const Toml = await import("effect/encoding/Toml")
    const config = Result.getOrThrow(Toml.parse(new TextDecoder().decode(readFileSync(join(codexHome, "config.toml")))))
    const servers = config["mcp_servers"]
    return Predicate.hasProperty(servers, SERVER_NAME) ? servers[SERVER_NAME] : undefined
  }).pipe(Effect.orElseSucceed(() => undefined))

export const toolServerEnv = (settings: Settings["Service"], entry: unknown): Record<string, string> =>
  isHttp(entry) ? { [TOKEN_VARIABLE]: readToken(join(settings.home, CODEX_TOKEN_FILE)) } : {}

/** The entry as `-c` flags. A JSON string, boolean or array of strings is also a TOML value. */
export const asFlags = (entry: object, prefix = `mcp_servers.${SERVER_NAME}`): Array<string> =>
  Object.entries(entry).flatMap(([key, value]: [string, unknown]) =>
    Predicate.isObject(value)
      ? asFlags(value, `${prefix}.${key}`)
      : ["-c", `${prefix}.${key}=${JSON.stringify(value)}`],
  )
