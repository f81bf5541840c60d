import { readFileSync } from "node:fs"
import { homedir } from "node:os"
import { join, resolve } from "node:path"

export const JOURNAL_FILE = "journal.sqlite"
/** The `journalUrl` that the home last ran with, for commands that are given no configuration. */
export const JOURNAL_URL_FILE = "journal.url"
/** What dsh-agent-relay kept its mail in. */
export const OLD_JOURNAL_FILE = "journal.jsonl"
export const MACHINE_FILE = "machine"
export const OPERATOR_TOKEN_FILE = "operator.token"
/** What the relay's own Codex threads, and those of a server that it spawned, call it with. */
export const CODEX_TOKEN_FILE = "codex.token"
/** What `agent-relay serve` reads when it is given no other file. */
export const CONFIG_FILE = "config.yml"
export const STATUS_FILE = "status.json"
export const LOG_FILE = "relay.log"

const expandTilde = (path: string): string => path.replace(/^~(?=$|[\\/])/, () => homedir())

export const dshHome = (): string => resolve(expandTilde(process.env["DSH_HOME"] || "~/.dsh"))
export const codexHome = (): string => resolve(expandTilde(process.env["CODEX_HOME"] || "~/.codex"))

export const expand = (path: string): string =>
  expandTilde(path).replace(/\$\{?(DSH|CODEX)_HOME\b\}?/g, (_, host) => (host === "DSH" ? dshHome() : codexHome()))

export const absolute = (path: string): string => resolve(expand(path))

export const relayHome = (home: string | undefined): string =>
  home === undefined ? join(dshHome(), "agent-relay") : absolute(home)

export const daemonSocket = (codexHome: string): string =>
  join(codexHome, "app-server-control", "app-server-control.sock")

/** What the last host to hold the lock left in `status.json`. */
export interface StatusFile {
  readonly bridgeUrl?: string
  /** The settings that a reader of the journal needs. */
  readonly settings?: object
}

export const readStatusFile = (home: string): StatusFile => {
  try {
    return JSON.parse(readFileSync(join(home, STATUS_FILE), "utf8")) as StatusFile
  } catch {
    return {}
  }
}
