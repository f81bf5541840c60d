import { PassThrough } from "node:stream"
import { expect, test } from "vitest"
import type { JobHooks } from "../../src/plugin/codex-mode/exec/host.ts"
import { addExecTools } from "../../src/plugin/codex-mode/exec/index.ts"
import type { Agent, DshContext, Tool } from "../../src/plugin/dsh.ts"
import { scratchDir } from "../support/cleanup.ts"

test("on DSH 0.2: confinement is awaited, a job takes an id and pushed output, and Ctrl-C needs no pid", async () => {
  const stdout = new PassThrough()
  const exit = Promise.withResolvers<object>()
  const seen = { program: "", owners: new Set<unknown>(), ring: "" }
  let hooks: JobHooks
  const services: Record<string, object> = {
    sandboxPolicy: { resolve: () => ({ mode: "read-only", workspaceRoot: scratchDir() }) },
    sandbox: { confine: async (argv: string[]) => ({ argv: ["confined", ...argv] }) },
    subprocess: {
      spawn({ argv }: { argv: [string] }) {
        seen.program = argv[0]
        const terminate = () => exit.resolve({ exitCode: null, signal: "SIGTERM" })
        return { stdout, stderr: new PassThrough(), done: exit.promise, terminate, waitForExit: () => exit.promise }
      },
    },
    jobs: {
      events: {},
      start({ owner, run }: { owner: unknown; run: (job: object) => JobHooks }) {
        seen.owners.add(owner)
        hooks = run({ append: (text: string) => (seen.ring += text) })
        return "exec-a1"
      },
      wait: (_id: string, _ms: number, caller: unknown) => (seen.owners.add(caller), hooks.done),
      list: (caller: unknown) => (seen.owners.add(caller), []),
    },
  }
  const tools = new Map<string, Tool>()
  const register = (tool: Tool) => tools.set(tool.name, tool)
  addExecTools({
    get: (name: string) => services[name],
    on() {},
    effect() {},
    tools: { register },
  } as unknown as DshContext)
  const execution = { agent: { id: "s1", session: { header: {} } } as Agent, signal: new AbortController().signal }
  const call = async (name: string, args: object) => String(await tools.get(name)?.execute(args, execution))

  const first = await call("exec_command", { cmd: "serve", yield_time_ms: 0 })
  stdout.write("later")
  const last = await call("write_stdin", { session_id: Number(/session ID (\d+)/.exec(first)?.[1]), chars: "\u0003" })
  expect(last).toMatch(/exited with code 143\n.*\nOutput:\nlater$/)
  expect(seen).toEqual({ program: "confined", owners: new Set(["s1"]), ring: "later" })
})
