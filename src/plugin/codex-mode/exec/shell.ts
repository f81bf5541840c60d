import type { SpawnSpec } from "./host.ts"
import type { ExecParameters } from "./parameters.ts"

/**
 * A login profile may replace PATH, as Debian's does. This puts DSH's own back, after what the
 * profile added. It travels in a variable, so that neither `ps` nor a syntax error quotes it.
 */
const RESTORE_PATH = `
case ":$PATH:" in *":$RELAY_PATH:"*) ;; *)
  relay_rest=$PATH: PATH=
  while [ -n "$relay_rest" ]; do
    relay_entry=\${relay_rest%%:*} relay_rest=\${relay_rest#*:}
    case ":$RELAY_PATH:" in *":$relay_entry:"*) ;; *) PATH=$PATH$relay_entry: ;; esac
  done
  PATH=$PATH$RELAY_PATH
esac
unset RELAY_PATH RELAY_RESTORE_PATH relay_rest relay_entry`

function defaultShell(): string {
  if (process.platform === "win32") return "powershell.exe"
  const own = process.env["SHELL"] ?? ""
  return /\/(ba|z)sh$/.test(own) ? own : "bash"
}

/** How a command line is handed to its shell. */
export function inShell({ cmd, shell, login = true }: ExecParameters): Pick<SpawnSpec, "argv" | "env"> {
  const program = shell || defaultShell()
  const name = /([^\\/]*?)(\.exe)?$/.exec(program.toLowerCase())?.[1] ?? ""
  if (name === "cmd") return { argv: [program, "/c", cmd], env: {} }
  if (name === "pwsh" || name === "powershell")
    return { argv: [program, ...(login ? [] : ["-NoProfile"]), "-Command", cmd], env: {} }
  const path = process.env["PATH"]
  if (!login || !path || process.platform === "win32" || !/^(ba|da|k|z)?sh$/.test(name))
    return { argv: [program, login ? "-lc" : "-c", cmd], env: {} }
  return {
    argv: [program, "-lc", `eval "$RELAY_RESTORE_PATH"; ${cmd}`],
    env: { RELAY_PATH: path, RELAY_RESTORE_PATH: RESTORE_PATH },
  }
}
