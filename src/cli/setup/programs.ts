import * as Result from "effect/Result"
import * as SemVer from "effect/SemVer"
import { spawnSync } from "node:child_process"
import { realpathSync, statSync } from "node:fs"
import { basename, delimiter, join } from "node:path"
import { shellQuote } from "../../layers/packageFiles.ts"

const TIMEOUT_MS = 300_000
export const MINIMUM_NODE = "22.19.0"

const isProgram = (file: string): boolean =>
  Result.getOrElse(
    Result.try(() => statSync(file).isFile() && (statSync(file).mode & 0o111) !== 0),
    () => false,
  )

export const onPath = (name: string): Array<string> =>
  (process.env["PATH"] ?? "")
    .split(delimiter)
    .filter(Boolean)
    .map((directory) => join(directory, name))
    .filter(isProgram)

export const commandLine = (...words: ReadonlyArray<string>): string => words.map(shellQuote).join(" ")

/** Gives the program's output, or throws with the end of its complaint. */
export const run = (program: string, ...args: ReadonlyArray<string>): string => {
  const { status, stdout, stderr, error } = spawnSync(program, args, { encoding: "utf8", timeout: TIMEOUT_MS })
  if (status === 0) return stdout
  const cause = error?.message ?? `${stdout}${stderr}`.trim().slice(-600)
  throw new Error(`\`${commandLine(basename(program), ...args)}\` failed: ${cause}`)
}

export const versionOf = (program: string): string | undefined =>
  Result.getOrUndefined(Result.try(() => /\d+\.\d+\.\d+(-[\w.]+)?/.exec(run(program, "--version"))?.[0]))

export const isAtLeast = (version: string | undefined, minimum: string): boolean =>
  Result.match(SemVer.parse(version ?? ""), {
    onFailure: () => false,
    onSuccess: SemVer.isGreaterThanOrEqualTo(SemVer.parseUnsafe(minimum)),
  })

/** A project's dependencies, npx's cache and the directory that fnm makes for each shell all come and go. */
export const canVanish = (path: string): boolean => /[\\/](node_modules|fnm_multishells)[\\/]/.test(path)

/** A name on PATH comes first, because it outlasts an upgrade of the binary behind it. */
export const lastingNode = (): string | undefined =>
  [...onPath("node"), process.execPath].find(
    (node) => !canVanish(node) && !canVanish(realpathSync(node)) && isAtLeast(versionOf(node), MINIMUM_NODE),
  )
