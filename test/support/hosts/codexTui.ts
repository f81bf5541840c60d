// The real Codex TUI in a terminal of its own, which joins the daemon of its home.
import { execFileSync } from "node:child_process"
import { randomUUID } from "node:crypto"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { codexBin, type CodexHome } from "./codex.ts"
import { until } from "./wait.ts"

/** The TUI takes keys that come faster than this for pasted text, in which Enter sends nothing. */
const TYPING_PAUSE_MS = 400

export async function openTui(home: CodexHome, cwd: string) {
  const socket = join(home.root, randomUUID().slice(0, 8))
  const env = { ...home.env, TERM: "xterm-256color", LANG: "C.UTF-8" }
  const tmux = (...args: string[]) =>
    execFileSync("tmux", ["-S", socket, "-f", "/dev/null", ...args], { env, encoding: "utf8", stdio: "pipe" })
  const isOpen = () => {
    try {
      return tmux("has-session") === ""
    } catch {
      return false
    }
  }
  const shows = (text: string) => until(`the TUI to show ${text}`, () => tmux("capture-pane", "-p").includes(text))
  async function type(text: string) {
    tmux("send-keys", "-l", text)
    await sleep(TYPING_PAUSE_MS)
    tmux("send-keys", "Enter")
  }

  tmux("new-session", "-d", "-x", "160", "-y", "60", "-c", cwd, codexBin)
  await shows("scripted")
  return {
    type,
    shows,
    enter: () => tmux("send-keys", "Enter"),
    screen: () => tmux("capture-pane", "-p"),
    quit: () => type("/quit").then(() => until("the TUI to end", () => !isOpen())),
    close: async () => isOpen() && tmux("kill-server"),
  }
}
