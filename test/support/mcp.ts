import { Client } from "@modelcontextprotocol/sdk/client/index.js"
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js"
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js"
import { builtFile } from "./hosts/paths.ts"

/** The official SDK's client, on the companion or on `POST /mcp`. */
export async function mcpClient(transport: "stdio" | "http", url: string, token: string) {
  const client = new Client({ name: "test", version: "0" })
  await client.connect(
    transport === "stdio"
      ? new StdioClientTransport({
          command: process.execPath,
          args: [builtFile("mcp.mjs")],
          env: { AGENT_RELAY_URL: url, AGENT_RELAY_TOKEN: token },
        })
      : new StreamableHTTPClientTransport(new URL("/mcp", url), {
          requestInit: { headers: { authorization: `Bearer ${token}` } },
        }),
  )
  /** Gives the tool's result, or throws the text of its error. */
  async function call(
    name: string,
    args: object = {},
    options: { signal?: AbortSignal; meta?: Record<string, unknown> } = {},
  ) {
    const result = await client.callTool({ name, arguments: { ...args }, _meta: options.meta }, undefined, {
      signal: options.signal,
    })
    const [{ text }] = result.content as [{ text: string }]
    if (result.isError) throw new Error(text)
    return JSON.parse(text)
  }
  return { client, call, close: () => client.close() }
}
