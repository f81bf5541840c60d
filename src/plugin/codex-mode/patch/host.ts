import type { Agent, DshContext, Session, ToolExecution } from "../../dsh.ts"

// The parts of DSH's file system that patches use. Both DSH lines have these calls.

export interface Target {
  readonly targetKey: string
  readonly displayPath: string
}

export type WriteIntent =
  | { readonly kind: "createIfAbsent" }
  | { readonly kind: "replaceIfVersion"; readonly version: string }

export interface Policy {
  readonly mode: string
  readonly workspaceRoot: string
}

export interface FileInfo {
  readonly version: string
  readonly type: string
  readonly size?: number
}

export interface FileSystem {
  /** A test seam of DSH's local file system, through which the Windows steps of its atomic write can be replaced. */
  readonly internals?: {
    platform?: string
    copyFileDacl?: ((source: string, target: string) => Promise<void>) | undefined
    replaceFile?: ((target: string, replacement: string) => Promise<void>) | undefined
  }
  resolve(path: string, options: { cwd: string }): Promise<Target>
  processPath(target: Target): string
  stat(target: Target): Promise<FileInfo | undefined>
  lstat(path: string, options: { cwd: string }): Promise<FileInfo | undefined>
  readBytes(target: Target, signal: AbortSignal | undefined, maxBytes: number): Promise<Uint8Array>
  writeText(
    target: Target,
    content: string,
    intent: WriteIntent | undefined,
    signal: AbortSignal | undefined,
    policy: Policy | undefined,
  ): Promise<{ version: string }>
}

interface Services {
  fs: FileSystem
  sandboxPolicy: { resolve(request: { session: Session }): Policy }
  approval: {
    request(request: {
      agent: Agent
      toolName: string
      callId?: string
      reason: string
      signal: AbortSignal
    }): Promise<string>
  }
}

export interface PatchHost {
  get<K extends keyof Services>(name: K): Services[K] | undefined
  emit(
    name: "fs/observed",
    target: Target,
    observation: { kind: "present"; version: string } | { kind: "absent" },
    actor: ToolExecution,
  ): void
}

export const patchHost = (ctx: DshContext): PatchHost => ctx as unknown as PatchHost
