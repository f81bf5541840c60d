import { homedir } from "node:os"
import { join } from "node:path"

/** An MCP client that keeps its servers under `mcpServers` in a JSON file. Its name is its member id. */
interface Client {
  readonly title: string
  readonly configFile: () => string
  /** What its entry needs besides `command`, `args` and `env`. */
  readonly extraKeys: Readonly<Record<string, string>>
}

export const clients = {
  "claude-code": {
    title: "Claude Code",
    configFile: () => join(process.env["CLAUDE_CONFIG_DIR"] || homedir(), ".claude.json"),
    extraKeys: { type: "stdio" },
  },
} as const satisfies Record<string, Client>

export type ClientName = keyof typeof clients
export const clientNames = Object.keys(clients) as ReadonlyArray<ClientName>
