// Every way in which users call the relay, on one home.
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { join } from "node:path"
import { type Method, operations } from "../src/index.ts"
import { startChild } from "../test/support/hosts/child.ts"
import { builtFile } from "../test/support/hosts/paths.ts"
import { mcpClient } from "../test/support/mcp.ts"
import { realDsh } from "../test/support/realDsh.ts"
import { connect } from "./load.ts"
import { timed } from "./rounds.ts"
import { runNode } from "./rows/starts.ts"
import { homesIn, relayConfig, sender } from "./servers.ts"

export type Params = Record<string, string | number | string[]>

export interface Interface {
  /** The member that it calls as. */
  member: string
  /** How many calls a median takes. */
  calls: number
  /** Gives undefined where it does not offer that call. */
  timeMs: (method: Method, params: Params) => Promise<number | undefined>
  close: () => unknown
}

/** Opens an interface on a home, in which `serve` runs at `url`. */
type Opener = (site: { dir: string; home: string; url: string }) => Promise<Interface>

const toolOf = (method: Method) => (operations[method] as { tool?: string }).tool
const timeMs = async (call: () => Promise<unknown>) => (await timed(call)).tookMs

function overHttp(url: string, token: string, member: string): Interface {
  const { call, close } = connect(url, token)
  return { member, calls: 41, timeMs: (method, params) => timeMs(() => call(method, params)), close }
}

const overMcp =
  (transport: "stdio" | "http"): Opener =>
  async ({ url }) => {
    const { client, call, close } = await mcpClient(transport, url, sender.token)
    const offered = (await client.listTools()).tools.map(({ name }) => name)
    const time: Interface["timeMs"] = async (method, params) =>
      offered.includes(toolOf(method) ?? "") ? timeMs(() => call(toolOf(method)!, params)) : undefined
    return { member: sender.id, calls: 41, timeMs: time, close }
  }

/** An argument cannot be as long as the largest body. */
const MAX_ARGUMENT_BYTES = 100_000

const argumentsOf = (method: Method, { to, body, ids, query }: Params) =>
  ({
    send: ["send", to, body],
    ask: ["ask", to, body, "--timeout-ms", "0", "--json"],
    inbox: ["inbox", "--limit", "1"],
    discard: ["discard", ids],
    history: query === undefined ? ["messages"] : ["messages", "--query", query],
    members: ["members"],
    status: ["status"],
  })[method as string]?.map(String)

export const interfaces: Record<string, Opener> = {
  HTTP: async ({ url }) => overHttp(url, sender.token, sender.id),
  "MCP, stdio": overMcp("stdio"),
  "MCP, HTTP": overMcp("http"),

  async Library({ home }) {
    const { Relay } = (await import(builtFile("lib/index.mjs"))) as typeof import("../src/index.ts")
    const config = { ...relayConfig, home, bridgePort: 0, codexHome: join(home, "no-codex") }
    const runtime = ManagedRuntime.make(Layer.provideMerge(Relay.layer(config), Logger.layer([])))
    const client = (await runtime.runPromise(Effect.service(Relay))).as(sender.id)
    const time: Interface["timeMs"] = (method, params) =>
      timeMs(() => runtime.runPromise<unknown, unknown>(client[method](params as never)))
    return { member: sender.id, calls: 41, timeMs: time, close: () => runtime.dispose() }
  },

  async Dashboard({ dir, home }) {
    const ui = await startChild(process.execPath, [builtFile("cli.mjs"), "ui", "--home", home], {
      cwd: dir,
      env: homesIn(dir),
    })
    const page = new URL(await ui.waitForStdout("the dashboard's address", /http:\S+(?=\n)/))
    const http = overHttp(new URL("/relay", page).href, page.hash.slice(1), "operator")
    return { ...http, close: () => (http.close(), ui.stop()) }
  },

  async CLI({ dir, home }) {
    const time: Interface["timeMs"] = async (method, params) => {
      const args = argumentsOf(method, params)
      if (args === undefined || Buffer.byteLength(args.join()) > MAX_ARGUMENT_BYTES) return undefined
      return timeMs(() => runNode([builtFile("cli.mjs"), ...args, "--home", home], dir))
    }
    return { member: "operator", calls: 3, timeMs: time, close: () => {} }
  },

  /** From the model's tool call until its next request, so it includes DSH's own step. */
  async "DSH tool"({ home }) {
    const dsh = await realDsh({ ...relayConfig, home })
    const { nativeId } = await dsh.open("Caller")
    const time: Interface["timeMs"] = async (method, args) => {
      const tool = toolOf(method)
      if (tool === undefined) return undefined
      let calledAt = 0
      const { mark, result } = dsh.script.call(tool, () => ((calledAt = performance.now()), args))
      await dsh.host().chat(nativeId, mark)
      if ((await result).startsWith("Error")) throw new Error(await result)
      return dsh.script.requests.at(-1)!.at - calledAt
    }
    return { member: (await dsh.member(nativeId)).id, calls: 5, timeMs: time, close: dsh.close }
  },
}
