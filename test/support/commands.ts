import { randomUUID } from "node:crypto"
import { writeFileSync } from "node:fs"
import { join } from "node:path"

/** A shell command that runs until the test opens the gate, and gives up after a minute. */
export function gate(directory: string) {
  const file = join(directory, randomUUID())
  return {
    wait: `for i in $(seq 1200); do [ -e ${file} ] && break; sleep 0.05; done`,
    open: () => writeFileSync(file, ""),
  }
}

export function sessionIdIn(result: string): number {
  const id = /^Process running with session ID (\d+)$/m.exec(result)?.[1]
  if (id === undefined) throw new Error(`The command is not running:\n${result}`)
  return Number(id)
}
