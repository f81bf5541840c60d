import { createHash } from "node:crypto"
import { cpSync, existsSync, globSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs"
import { dirname, join, relative } from "node:path"
import { makeDirectory } from "../../layers/files.ts"
import { packageFile } from "../../layers/packageFiles.ts"
import { PACKAGE_NAME, VERSION } from "../../services/version.ts"
import { asTable, without } from "./formats.ts"
import { ensureOwnOrAbsent, isOwn, makeOwn } from "./ownDirectory.ts"
import { type Plan, step } from "./plan.ts"
import { canVanish, commandLine, lastingNode, onPath } from "./programs.ts"

/** The package's files by relative path. */
export type Contents = ReadonlyMap<string, Buffer>

/** The running package may lie in npx's cache or a checkout, so all that setup writes points here instead. */
export const inCopy = (home: string, ...path: ReadonlyArray<string>): string => join(home, "package", ...path)
const bundleDirectory = (home: string): string => join(home, "bundles")
const nodeDirectory = (home: string): string => join(home, "node")
const draftOf = (copy: string): string => `${copy}.tmp`

/** The library entries are left out. They alone have dependencies, so the rest installs with no network. */
export const ownContents = (): Contents => {
  const root = packageFile()
  const manifest = asTable(JSON.parse(readFileSync(packageFile("package.json"), "utf8")))
  const listed = [...(manifest["files"] as ReadonlyArray<string>), "LICENSE"]
  const paths = globSync([...listed, ...listed.map((entry) => `${entry}/**`)], { cwd: root })
    .filter((path) => relative(join("dist", "lib"), path).startsWith("..") && statSync(join(root, path)).isFile())
    .toSorted()
  const standalone = {
    ...without(manifest, "scripts", "dependencies", "devDependencies", "peerDependencies", "optionalDependencies"),
    exports: without(asTable(manifest["exports"]), "./effect", "./testing"),
  }
  return new Map([
    ...paths.map((path) => [path, readFileSync(join(root, path))] as const),
    ["package.json", Buffer.from(`${JSON.stringify(standalone, null, 2)}\n`)],
  ])
}

const copyTo = (copy: string, contents: Contents, prepare = (): void => {}): Plan => {
  const draft = draftOf(copy)
  for (const directory of [copy, draft]) ensureOwnOrAbsent(directory)
  const isCurrent = [...contents].every(
    ([path, bytes]) => existsSync(join(copy, path)) && bytes.equals(readFileSync(join(copy, path))),
  )
  if (isCurrent) return []
  return [
    step(`Copy ${PACKAGE_NAME} ${VERSION} to ${copy}`, () => {
      prepare()
      rmSync(draft, { recursive: true, force: true })
      makeOwn(draft)
      for (const [path, bytes] of contents) {
        makeDirectory(dirname(join(draft, path)))
        writeFileSync(join(draft, path), bytes)
      }
      rmSync(copy, { recursive: true, force: true })
      renameSync(draft, copy)
    }),
  ]
}

export const keepCopy = (home: string, contents: Contents): Plan => copyTo(inCopy(home), contents)

/**
 * The name changes with the contents, since pnpm takes a known name for a known package.
 * It is a directory, since pnpm reads a tarball's path as a URL, and so cannot find one with `#`, `?` or `%20` in it.
 */
export const keepBundle = (home: string, contents: Contents): { readonly bundle: string; readonly plan: Plan } => {
  const hash = createHash("sha256")
  for (const [path, bytes] of contents) hash.update(path).update(bytes)
  const bundle = join(bundleDirectory(home), `${PACKAGE_NAME}-${VERSION}-${hash.digest("hex").slice(0, 12)}`)
  ensureOwnOrAbsent(bundleDirectory(home))
  return { bundle, plan: copyTo(bundle, contents, () => makeOwn(bundleDirectory(home))) }
}

/** The Node that clients start the companion with. A checkout's own is copied if no other is new enough. */
export const keepNode = (home: string): { readonly node: string; readonly plan: Plan } => {
  const lasting = lastingNode()
  if (lasting !== undefined) return { node: lasting, plan: [] }
  ensureOwnOrAbsent(nodeDirectory(home))
  const node = join(nodeDirectory(home), "node")
  const copy = step(`Copy Node ${process.version} to ${node}`, () => {
    makeOwn(nodeDirectory(home))
    cpSync(process.execPath, node)
  })
  return { node, plan: existsSync(node) ? [] : [copy] }
}

export const removeCopies = (home: string): Plan =>
  [bundleDirectory(home), nodeDirectory(home), draftOf(inCopy(home)), inCopy(home)]
    .filter(isOwn)
    .map((directory) => step(`Remove ${directory}`, () => rmSync(directory, { recursive: true })))

/** How the user can run this program again. */
export const ownCommand = (home: string, node: string): string =>
  onPath("agent-relay").some((path) => !canVanish(path))
    ? "agent-relay"
    : commandLine(node, inCopy(home, "dist", "cli.mjs"))
