// Runs a program for as long as this process's stdin stays open. The relay holds the other end,
// which the system closes however the relay dies, so a server that it spawned cannot outlive it.
import { spawn } from "node:child_process"

const [command = "", ...args] = process.argv.slice(2)
const child = spawn(command, args, { stdio: ["ignore", "ignore", "inherit"] })

const end = (): void => {
  // The whole group, because the `codex` of an npm install is only a launcher.
  if (process.platform !== "win32") process.kill(-process.pid, "SIGKILL")
  child.kill("SIGKILL")
  process.exit(1)
}

child.on("error", (error) => process.stderr.write(`${error.message}\n`, end))
child.on("exit", end)
process.stdin.on("close", end).resume()
