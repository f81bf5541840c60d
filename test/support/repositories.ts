import { execFileSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"

export const git = (cwd: string, ...args: string[]) =>
  execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", ...args], {
    cwd,
    env: { PATH: process.env.PATH, HOME: cwd, GIT_CONFIG_NOSYSTEM: "1" },
    encoding: "utf8",
    stdio: "pipe",
  })

/** A repository with a subdirectory `src`, whose one commit is called "Work on NAME". */
export function repository(parent: string, name: string): string {
  const root = join(parent, name)
  mkdirSync(join(root, "src"), { recursive: true })
  writeFileSync(join(root, "src", "main.txt"), name)
  git(root, "init")
  git(root, "add", ".")
  git(root, "commit", "-m", `Work on ${name}`)
  return root
}
