import { existsSync, readFileSync, realpathSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join, resolve } from "node:path"
import type { MemberRecord } from "../services/Member.ts"
import type { Draft } from "../services/Message.ts"
import type { Caller } from "../services/Relay.ts"
import type { Roster } from "../services/Roster.ts"

/** Where a directory lies. Git is never run: a repository's configuration can make it execute commands. */
export interface Place {
  /** The real path of the directory itself. */
  readonly directory: string
  /** The root of its working tree, or else the directory. */
  readonly tree: string
  /** The same for all worktrees of one repository. */
  readonly project: string
}

const REMEMBER_MS = 2000
const MAX_REMEMBERED = 10_000
const MAX_POINTER_BYTES = 8192

/** The native call also gives a name the case that it has on disk. */
const real = (path: string): string => {
  try {
    return realpathSync.native(path)
  } catch {
    return resolve(path)
  }
}

/** The path in one of git's one-line files. */
const pointerIn = (file: string): string | undefined => {
  try {
    const info = statSync(file)
    if (!info.isFile() || info.size > MAX_POINTER_BYTES) return undefined
    return resolve(
      dirname(file),
      readFileSync(file, "utf8")
        .replace(/^gitdir: /, "")
        .trim(),
    )
  } catch {
    return undefined
  }
}

/** A sandbox leaves empty `.git` directories behind, so a repository is known by its `HEAD`. */
const repositoryAt = (directory: string): string | undefined => {
  const gitDirectory = pointerIn(join(directory, ".git")) ?? join(directory, ".git")
  if (!existsSync(join(gitDirectory, "HEAD"))) return undefined
  return real(pointerIn(join(gitDirectory, "commondir")) ?? gitDirectory)
}

const locate = (path: string): Place | undefined => {
  const home = real(homedir())
  const isNoProject = (directory: string): boolean => directory === home || directory === dirname(directory)
  const directory = real(path)
  if (isNoProject(directory)) return undefined
  for (let tree = directory; !isNoProject(tree); tree = dirname(tree)) {
    const project = repositoryAt(tree)
    if (project !== undefined) return { directory, tree, project }
  }
  return { directory, tree: directory, project: directory }
}

const remembered = new Map<string, { readonly place: Place | undefined; readonly at: number }>()

export const placeOf = (path: string | null | undefined): Place | undefined => {
  if (!path) return undefined
  const known = remembered.get(path)
  if (known !== undefined && performance.now() - known.at < REMEMBER_MS) return known.place
  if (remembered.size >= MAX_REMEMBERED) remembered.clear()
  const place = locate(path)
  remembered.set(path, { place, at: performance.now() })
  return place
}

/** A member's own directory comes first, so no call can move a conversation to another project. */
export const placeOfCaller = ({ member, cwd }: Pick<Caller, "member" | "cwd">): Place | undefined =>
  member.remote && member.cwd !== null ? undefined : placeOf(member.cwd ?? cwd)

export const placeOfSender = (roster: Roster, { sender, cwd }: Pick<Draft, "sender" | "cwd">): Place | undefined =>
  placeOfCaller({ member: roster.byKey(sender), cwd: cwd ?? undefined })

/** A project is on one machine. */
export const isInProject = (place: Place, member: MemberRecord): boolean =>
  !member.remote && placeOf(member.cwd)?.project === place.project
