import { existsSync } from "node:fs"
import { join, resolve } from "node:path"

export const projectRoot = resolve(import.meta.dirname, "../../..")
export const hostInstallDir = join(projectRoot, "test/hosts/install")

/** A missing host is an error, because a skipped test would pass for a green one. */
export function installedHost(name: string, path: string): string {
  if (!existsSync(path)) throw new Error(`${name} is not installed at ${path}: run \`npm run hosts\``)
  return path
}

export function builtFile(name: string): string {
  const path = join(projectRoot, "dist", name)
  if (!existsSync(path)) throw new Error(`${path} is missing: run \`npm run build\``)
  return path
}
