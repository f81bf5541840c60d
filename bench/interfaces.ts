// Every way in which users call the relay, on one home.
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { join } from "node:path"
import { type Method, operations } from "../src/index.ts"
import type { Operation } from "../src/services/Operations.ts"
import { startChild } from "../test/support/hosts/child.ts"
import { builtFile } from "../test/support/hosts/paths.ts"
import { mcpClient } from "../test/support/mcp.ts"
import { realDsh } from "../test/support/realDsh.ts"
import { connect } from "./load.ts"
import { timed } from "./rounds.ts"
import { runNode } from "./rows/starts.ts"
import { homesIn, relayConfig, sender } from "./servers.ts"

export type Params = Record<string, string | number | string[]>

export const config = { ...relayConfig, allowSessionCreation: true, maxSpawnedMembers: 1000 }

export interface Interface {
  /** The member that it calls as, except where only the operator may. */
  member: string
  /** How many calls a median takes. */
  calls: number
  offers: (method: Method) => boolean
  timeMs: (method: Method, params: Params) => Promise<number>
  close: () => unknown
}

/** Opens an interface on a home, in which `serve` runs at `url`. */
type Opener = (site: { dir: string; home: string; url: string; operatorToken: string }) => Promise<Interface>

const about = (method: Method): Operation => operations[method]
const timeMs = async (call: () => Promise<unknown>) => (await timed(call)).tookMs
const forPrograms = { member: sender.id, calls: 41, offers: () => true }

function overHttp(url: string, token: string, operatorToken: string): Interface {
  const [member, operator] = [connect(url, token), connect(url, operatorToken)]
  return {
    ...forPrograms,
    timeMs: (method, params) => timeMs(() => (about(method).operatorOnly ? operator : member).call(method, params)),
    close: () => (member.close(), operator.close()),
  }
}

const overMcp =
  (transport: "stdio" | "http"): Opener =>
  async ({ url }) => {
    const { client, call, close } = await mcpClient(transport, url, sender.token)
    const { tools } = await client.listTools()
    return {
      ...forPrograms,
      offers: (method) => tools.some(({ name }) => name === about(method).tool),
      timeMs: (method, params) => timeMs(() => call(about(method).tool!, params)),
      close,
    }
  }

/** A body goes through stdin, since an argument cannot be as long as the largest. */
const commandLines: Partial<Record<Method, (params: Params) => unknown[]>> = {
  send: ({ to, kind = "message" }) => ["send", to, "-", "--kind", kind],
  ask: ({ to }) => ["ask", to, "-", "--timeout-ms", "0", "--json"],
  cancel: ({ id }) => ["cancel", id],
  wait: ({ ids }) => ["wait", ids],
  tasks: () => ["tasks"],
  inbox: () => ["inbox", "--limit", "1"],
  discard: ({ ids }) => ["discard", ids],
  history: ({ query }) => (query === undefined ? ["messages"] : ["messages", "--query", query]),
  members: () => ["members"],
  status: () => ["status"],
  resolve: ({ ids, state }) => ["resolve", ids, "--as", state],
  decide: ({ id }) => ["approvals", "allow", id],
  approvals: () => ["approvals"],
  pause: ({ member }) => ["pause", member],
  resume: ({ member }) => ["resume", member],
  policy: ({ member, policy }) => ["members", "policy", member, policy],
  alias: ({ member, alias }) => ["members", "alias", member, alias],
  addMember: ({ id }) => ["members", "add", id],
  revoke: ({ member }) => ["members", "revoke", member],
}

const dashboardCalls = new Set<Method>([
  ...(["send", "cancel", "tasks", "inbox", "discard", "history", "members", "status"] as const),
  ...(["resolve", "decide", "approvals", "pause", "resume"] as const),
])

export const interfaces: Record<string, Opener> = {
  HTTP: async ({ url, operatorToken }) => overHttp(url, sender.token, operatorToken),
  "MCP, stdio": overMcp("stdio"),
  "MCP, HTTP": overMcp("http"),

  async Library({ home }) {
    const { Relay } = (await import(builtFile("lib/index.mjs"))) as typeof import("../src/index.ts")
    const layer = Relay.layer({ ...config, home, bridgePort: 0, codexHome: join(home, "no-codex") })
    const runtime = ManagedRuntime.make(Layer.provideMerge(layer, Logger.layer([])))
    const relay = await runtime.runPromise(Effect.service(Relay))
    const [member, operator] = [relay.as(sender.id), relay.as("operator")]
    const call = (method: Method, params: Params) =>
      runtime.runPromise<unknown, unknown>((about(method).operatorOnly ? operator : member)[method](params as never))
    return { ...forPrograms, timeMs: (...given) => timeMs(() => call(...given)), close: () => runtime.dispose() }
  },

  async Dashboard({ dir, home }) {
    const ui = await startChild(process.execPath, [builtFile("cli.mjs"), "ui", "--home", home], {
      cwd: dir,
      env: homesIn(dir),
    })
    const page = new URL(await ui.waitForStdout("the dashboard's address", /http:\S+(?=\n)/))
    const http = overHttp(new URL("/relay", page).href, page.hash.slice(1), page.hash.slice(1))
    return {
      ...http,
      member: "operator",
      offers: (method) => dashboardCalls.has(method),
      close: () => (http.close(), ui.stop()),
    }
  },

  async CLI({ dir, home }) {
    const time: Interface["timeMs"] = (method, params) => {
      const args = [builtFile("cli.mjs"), ...commandLines[method]!(params).map(String), "--home", home]
      return timeMs(() => runNode(args, dir, params.body?.toString()))
    }
    return { member: "operator", calls: 5, offers: (method) => method in commandLines, timeMs: time, close: () => {} }
  },

  /** From the model's tool call until its next request, so it includes DSH's own step. */
  async "DSH tool"({ home }) {
    const dsh = await realDsh({ ...config, home })
    const { nativeId } = await dsh.open("Caller")
    const time: Interface["timeMs"] = async (method, args) => {
      let calledAt = 0
      const { mark, result } = dsh.script.call(about(method).tool!, () => ((calledAt = performance.now()), args))
      await dsh.host().chat(nativeId, mark)
      if ((await result).startsWith("Error")) throw new Error(await result)
      return dsh.script.requests.at(-1)!.at - calledAt
    }
    return {
      member: (await dsh.member(nativeId)).id,
      calls: 5,
      offers: (method) => about(method).tool !== undefined,
      timeMs: time,
      close: dsh.close,
    }
  },
}
