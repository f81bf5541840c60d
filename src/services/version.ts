import manifest from "../../package.json" with { type: "json" }

export const PACKAGE_NAME: string = manifest.name
export const VERSION: string = manifest.version

/** What Codex calls the relay's MCP server, and what the relay calls itself to its hosts. */
export const SERVER_NAME = "agent-relay"
