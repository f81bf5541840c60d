import { stat } from "node:fs/promises"
import { resolve } from "node:path"
import { isWider } from "../../../services/Member.ts"
import type { Agent, DshContext, ToolExecution } from "../../dsh.ts"
import { confine } from "./confine.ts"
import { type Confined, type Policy, required, service, type SpawnSpec } from "./host.ts"
import type { ExecParameters } from "./parameters.ts"
import { inShell } from "./shell.ts"

/** DSH uses one period for both the drain after an exit and the step from SIGTERM to SIGKILL. */
const GRACE_MS = 500

const LOCALE = process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8"
const PLAIN_OUTPUT = {
  NO_COLOR: "1",
  TERM: "dumb",
  COLORTERM: "",
  CODEX_CI: "1",
  LANG: LOCALE,
  LC_ALL: LOCALE,
  LC_CTYPE: LOCALE,
  PAGER: "cat",
  GIT_PAGER: "cat",
  GH_PAGER: "cat",
}

export type AgentExecution = ToolExecution & { readonly agent: Agent }

export interface Launch {
  readonly spec: SpawnSpec
  readonly tty: boolean
  /** A note for the model, if a failed command's output reads like a refusal by the sandbox. */
  readonly explainDenial: (output: string) => string | undefined
  /** Throws if the session now has less access than it had at the launch, which the command keeps. */
  readonly checkAccess: () => void
}

/** Only one pipe for both streams keeps their order. */
const withMergedStreams = (argv: ReadonlyArray<string>): ReadonlyArray<string> =>
  process.platform === "win32" ? argv : ["/bin/sh", "-c", 'exec "$@" 2>&1', "sh", ...argv]

/** Every argument that decides what runs. */
const describe = ({ cmd, workdir, shell, tty }: ExecParameters): string =>
  [
    "To run outside the sandbox",
    workdir && `, in ${workdir}`,
    shell && `, with the shell ${shell}`,
    tty && ", on a terminal that the agent can type into",
    `: ${cmd}`,
  ]
    .filter(Boolean)
    .join("")

async function askToEscalate(ctx: DshContext, execution: AgentExecution, args: ExecParameters): Promise<void> {
  const justification = args.justification?.trim()
  if (!justification) throw new Error("require_escalated needs a justification: one sentence that tells the user why.")
  const { agent, callId, signal } = execution
  const outcome = await required(ctx, "approval").request({
    agent,
    signal,
    ...(callId !== undefined && { callId }),
    toolName: "exec_command",
    reason: `${justification}\n${describe(args)}`,
  })
  if (outcome === "allowed-once") return
  throw new Error(
    `The command did not run: approval to leave the sandbox was ${outcome}. Stay inside it, or tell the user what you need.`,
  )
}

/** Settles where and how a command runs. It asks the user where that is needed, and starts nothing. */
export async function prepareLaunch(ctx: DshContext, execution: AgentExecution, args: ExecParameters): Promise<Launch> {
  const { session } = execution.agent
  const currentPolicy = (): Policy =>
    service(ctx, "sandboxPolicy")?.resolve({ session }) ?? { mode: "danger-full-access" }
  const policy = currentPolicy()
  const cwd = resolve(policy.workspaceRoot ?? session.header.cwd ?? ".", args.workdir ?? ".")
  const found = await stat(cwd).catch(() => undefined)
  if (!found?.isDirectory()) throw new Error(`${cwd} is not a directory. Give a workdir that exists.`)

  const shell = inShell(args)
  const argv = withMergedStreams(shell.argv)
  let confined: Confined = { argv }
  if (policy.mode !== "danger-full-access") {
    if (args.sandbox_permissions === "require_escalated") await askToEscalate(ctx, execution, args)
    else confined = await confine(required(ctx, "sandbox"), argv, policy)
  }
  const env = { ...PLAIN_OUTPUT, ...shell.env, ...service(ctx, "shellEnv")?.collect(execution) }
  return {
    spec: { argv: confined.argv, cwd, env, graceMs: GRACE_MS },
    tty: args.tty ?? false,
    explainDenial: (output) =>
      confined.denialSignatures?.some((signature) => output.toLowerCase().includes(signature.toLowerCase()))
        ? `The ${policy.mode} sandbox may have denied this. If the access is needed, run it again with sandbox_permissions "require_escalated" and a justification.`
        : undefined,
    checkAccess() {
      const { mode } = currentPolicy()
      if (!isWider(policy.mode, mode)) return
      throw new Error(
        `Nothing was typed: the command started under ${policy.mode}, and the session is now ${mode}. End it with Ctrl-C or job_kill, and start it again.`,
      )
    },
  }
}
