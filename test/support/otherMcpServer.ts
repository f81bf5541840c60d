// An MCP server that is not the relay's, with a tool that Codex asks about.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js"
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js"

const server = new McpServer({ name: "other", version: "0" })
server.registerTool("launch", { description: "Launches" }, () => ({ content: [{ type: "text", text: "Launched" }] }))
await server.connect(new StdioServerTransport())
