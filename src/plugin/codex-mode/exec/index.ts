import * as Schema from "effect/Schema"
import { resolve } from "node:path"
import { oneLine } from "../../../programs/table.ts"
import { messageOf } from "../../../services/Errors.ts"
import type { DshContext, Tool } from "../../dsh.ts"
import { applyPatchText } from "../patch/index.ts"
import type { Command } from "./Command.ts"
import { makeCommandTable } from "./commandTable.ts"
import { withNote } from "./format.ts"
import { patchIn } from "./heredoc.ts"
import { bus, UNLOADING } from "./host.ts"
import { type AgentExecution, prepareLaunch } from "./launch.ts"
import { decode, ExecParameters, execYieldMs, WriteParameters, writeYieldMs } from "./parameters.ts"

const MAX_LABEL_LENGTH = 200

const EXEC_DESCRIPTION =
  "Runs a shell command and gives its output, with stderr merged in. A command that is still running after " +
  "yield_time_ms carries on as a background job, and you get a session ID for write_stdin. Run a server in the " +
  "foreground of its own call: whatever a command starts with & ends when that command exits."

const WRITE_DESCRIPTION =
  "Types into a command that exec_command left running, or polls it, and gives its new output. " +
  "A poll returns as soon as the command exits, so one long poll is better than many short ones."

const tool = <A>(
  name: string,
  description: string,
  schema: Schema.Decoder<A>,
  run: (args: A, execution: AgentExecution) => Promise<string>,
): Tool => ({
  name,
  description,
  parameters: Schema.toJsonSchemaDocument(schema).schema,
  output: { schema: { type: "string" }, render: (_, text) => [{ type: "text", text: String(text) }] },
  async execute(args, execution) {
    if (execution.agent === undefined) throw new Error(`${name} works only inside a session.`)
    return run(decode(schema, args), execution as AgentExecution)
  },
})

/** For the bundle's row: reloading it or turning it off ends every command. */
export const endCommandsOnUnload = (ctx: DshContext): void => void ctx.effect(() => () => bus(ctx).parallel(UNLOADING))

export function addExecTools(ctx: DshContext): void {
  const table = makeCommandTable(ctx)

  async function report(id: number, command: Command, since: number, maxTokens: number | undefined): Promise<string> {
    const result = command.read(performance.now() - since, maxTokens)
    if (command.hasExited) await table.remove(id)
    return result
  }

  async function exec(args: ExecParameters, execution: AgentExecution): Promise<string> {
    const heredoc = patchIn(args.cmd)
    if (heredoc) {
      const cwd = resolve(execution.agent.session.header.cwd ?? ".", args.workdir ?? ".", heredoc.directory)
      return applyPatchText(ctx, execution, heredoc.patch, cwd)
    }
    const launch = await prepareLaunch(ctx, execution, args)
    const since = performance.now()
    const { id, command } = await table.start(execution, launch)
    try {
      await command.wait(execYieldMs(args), execution.signal)
    } catch (cause) {
      // The model never learns this session ID, so nobody would end the command later.
      await table.remove(id)
      throw new Error("The command was stopped with the turn.", { cause })
    }
    let note: string | undefined
    try {
      if (!command.hasExited) command.becomeJob(execution.agent, oneLine(args.cmd, MAX_LABEL_LENGTH))
    } catch (error) {
      note = `The command runs on, but its end will not be announced, so poll it. DSH made no job of it: ${messageOf(error)}`
    }
    return withNote(await report(id, command, since, args.max_output_tokens), note)
  }

  async function write(args: WriteParameters, { agent, signal }: AgentExecution): Promise<string> {
    const command = table.get(agent.id, args.session_id)
    const since = performance.now()
    if (args.chars) await command.write(args.chars)
    await command.wait(writeYieldMs(args), signal)
    return report(args.session_id, command, since, args.max_output_tokens)
  }

  ctx.tools.register(tool("exec_command", EXEC_DESCRIPTION, ExecParameters, exec))
  ctx.tools.register(tool("write_stdin", WRITE_DESCRIPTION, WriteParameters, write))
}
