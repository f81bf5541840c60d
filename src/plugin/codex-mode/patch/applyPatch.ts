import * as Predicate from "effect/Predicate"
import { resolve, sep } from "node:path"
import { messageOf } from "../../../services/Errors.ts"
import type { DshContext, ToolExecution } from "../../dsh.ts"
import { commit, PartlyApplied } from "./commit.ts"
import { patchHost } from "./host.ts"
import { type Operation, parsePatch, pathsOf } from "./parse.ts"
import { planPatch, type Step } from "./plan.ts"

const marks = { add: "A", update: "M", delete: "D" } as const

const summaryOf = (operations: ReadonlyArray<Operation>): string =>
  Object.entries(marks)
    .flatMap(([kind, mark]) =>
      operations
        .filter((operation) => operation.kind === kind)
        .map((operation) => `${mark} ${pathsOf(operation).at(-1)}\n`),
    )
    .join("")

const isDenial = (error: unknown): boolean => Predicate.hasProperty(error, "code") && error.code === "FS_SANDBOX_DENIED"

/** Applies a patch for a tool call, all of it or none. If the sandbox denies it, the person is asked once. */
export const applyPatchText = async (
  ctx: DshContext,
  execution: ToolExecution,
  patch: string,
  cwd?: string,
): Promise<string> => {
  const host = patchHost(ctx)
  const { agent, signal, callId } = execution
  const fs = host.get("fs")
  if (fs === undefined || agent === undefined)
    throw new Error("apply_patch needs a session, and a profile with a file system.")
  const policy = host.get("sandboxPolicy")?.resolve({ session: agent.session })
  const directory = resolve(policy?.workspaceRoot ?? agent.session.header.cwd ?? ".", cwd ?? ".")

  const verify = async (): Promise<[Array<Operation>, Array<Step>]> => {
    try {
      const operations = parsePatch(patch)
      return [operations, await planPatch(fs, directory, operations)]
    } catch (error) {
      throw new Error(`apply_patch verification failed, and nothing was changed: ${messageOf(error)}`)
    }
  }
  const apply = async (allowed: typeof policy): Promise<string> => {
    const [operations, steps] = await verify()
    const versions = await commit(fs, steps, allowed, signal)
    for (const step of steps) {
      const version = versions.get(step)
      host.emit(
        "fs/observed",
        step.target,
        version === undefined ? { kind: "absent" } : { kind: "present", version },
        execution,
      )
    }
    return `Success. Updated the following files:\n${summaryOf(operations)}`
  }
  const escalate = async (denial: unknown): Promise<string> => {
    if (!isDenial(denial) || policy === undefined) throw denial
    const mode =
      policy.mode === "read-only" && !isOutside(patch, directory, policy.workspaceRoot)
        ? "workspace-write"
        : "danger-full-access"
    const reason = `Apply this patch with ${mode}: ${messageOf(denial)}\n${summaryOf(parsePatch(patch))}`
    const answer = await host
      .get("approval")
      ?.request({ agent, signal, toolName: "apply_patch", reason, ...(callId && { callId }) })
    if (answer !== "allowed-once") throw new Error(`${messageOf(denial)}, and wider access was not approved`)
    return apply({ ...policy, mode })
  }

  return apply(policy)
    .catch(escalate)
    .catch((error: unknown) => {
      if (messageOf(error).startsWith("apply_patch")) throw error
      throw new Error(
        `apply_patch failed${error instanceof PartlyApplied ? " part-way" : ", and nothing was changed"}: ${messageOf(error)}`,
      )
    })
}

const isOutside = (patch: string, directory: string, workspace: string): boolean =>
  parsePatch(patch)
    .flatMap(pathsOf)
    .some((path) => !resolve(directory, path).startsWith(workspace + sep))
