import { randomInt } from "node:crypto"
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest"
import { codexModeRow, type RealCodexMode, realCodexMode } from "../support/codexMode.ts"
import { gate, sessionIdIn } from "../support/commands.ts"
import { processes } from "../support/hosts/processes.ts"
import { until } from "../support/hosts/wait.ts"

let dsh: RealCodexMode
let session: Awaited<ReturnType<RealCodexMode["open"]>>
beforeAll(async () => {
  dsh = await realCodexMode()
  session = await dsh.open("Commands")
})
afterAll(() => dsh.close())

const exec = (cmd: string, options: object = {}, where = session) =>
  dsh.callTool(where, "exec_command", { cmd, login: false, ...options })
const start = async (cmd: string, options: object = {}, where = session) =>
  sessionIdIn(await exec(cmd, { yield_time_ms: 250, ...options }, where))
const write = (session_id: number, chars = "", where = session) =>
  dsh.callTool(where, "write_stdin", { session_id, chars, yield_time_ms: 20_000 })
const outputOf = (result: string) => result.slice(result.indexOf("Output:\n") + 8)

/** A process that ignores polite signals, and can be found by its argument. */
function sleeper() {
  const name = `sleep 60.${randomInt(1e9)}`
  const isAlive = () => processes().some(({ command }) => command.trim() === name)
  const cmd = `(trap '' TERM HUP; exec ${name})`
  return { cmd, started: () => until("the sleeper", isAlive), gone: () => until("its end", () => !isAlive(), 10_000) }
}

test("gives Codex's result, with both streams in order", async () => {
  mkdirSync(join(dsh.cwd, "sub"))
  expect(
    await exec("echo ${PWD##*/}; echo $PAGER >&2; cat; printf '\\377'; exit 3", { workdir: "sub", tty: null }),
  ).toMatch(
    /^Chunk ID: [0-9a-f]{6}\nWall time: \d+\.\d{4} seconds\nProcess exited with code 3\nOriginal token count: 3\nOutput:\nsub\ncat\n\uFFFD$/,
  )
})

test("a login shell keeps DSH's PATH, after what its profile adds", async () => {
  // Bubblewrap hides the test's own home, which is under /tmp.
  writeFileSync(join(dsh.cwd, "bash"), '#!/bin/sh\nHOME=$PWD exec bash "$@"', { mode: 0o755 })
  writeFileSync(join(dsh.cwd, ".bash_profile"), "PATH=/added:/usr/bin")
  expect(outputOf(await exec("echo $PATH; env | grep ^RELAY_.*PATH=", { login: true, shell: "./bash" }))).toBe(
    `/added:${process.env.PATH}\n`,
  )
})

test("explains bad input", async () => {
  expect(await exec("true", { workdir: "missing" })).toContain("missing is not a directory")
  expect(await dsh.callTool(session, "exec_command", {})).toContain("cmd: Missing")
  expect(await exec("true", { sandbox_permissions: "require_escalated" })).toContain("needs a justification")
})

test("cuts the middle of long output", async () => {
  expect(outputOf(await exec("seq 100", { max_output_tokens: 4 }))).toBe(
    "Warning: truncated output (original token count: 73)\nTotal output lines: 100\n\n1\n2\n3\n4\n…69 tokens truncated…\n99\n100\n",
  )
  expect(outputOf(await exec("yes | head -c 20000000; echo end", { max_output_tokens: 2 }))).toBe(
    "Warning: truncated output (original token count: 5000001)\n... 18951428 bytes omitted ...\n\ny\ny\n…262142 tokens truncated…end\n",
  )
})

test("yields, and a poll gives the exit once, to the owner only, with a split character whole", async () => {
  const { wait, open } = gate(dsh.cwd)
  const id = await start(`printf '\\346\\274'; ${wait}; printf '\\242'`)
  expect(await write(id, "text")).toContain("stdin is closed")
  expect(await write(id, "", await dsh.open("Other"))).toContain("Unknown session ID")
  expect(await dsh.callTool(session, "job_list")).toContain(`[exec] running — session ${id}: printf`)
  open()
  await dsh.script.heard(`(exec: session ${id}:`)
  expect(await write(id)).toMatch(/exited with code 0\n.*\nOutput:\n漢$/)
  expect(await write(id)).toContain("Unknown session ID")
})

test("a terminal is 24 by 80, echoes and takes input", async () => {
  const id = await start("read name; stty size; echo hi $name", { tty: true })
  expect(outputOf(await write(id, "you\n"))).toBe("you\r\n24 80\r\nhi you\r\n")
})

test("a terminal gives all of a command's output, and its status", async () => {
  for (let run = 0; run < 4; run++)
    expect(await exec("seq 30000; printf 'end\\036'; exit 7", { tty: true, max_output_tokens: 2 })).toMatch(
      /exited with code 7\nOriginal token count: 49725\n[^]*…end.$/,
    )
})

test.for([false, true])("Ctrl-C interrupts, and the exit is not announced again (tty: %s)", async (tty) => {
  const id = await start("sleep 60", { tty })
  expect(await write(id, "\u0003")).toContain("Process exited with code 130")
  expect(JSON.stringify(await session.events())).not.toContain(`(exec: session ${id}:`)
})

test.for([false, true])("a grandchild neither delays the exit nor outlives it (tty: %s)", async (tty) => {
  const { cmd, started, gone } = sleeper()
  const { wait, open } = gate(dsh.cwd)
  // Job control gives the grandchild a process group of its own.
  const id = await start(`${tty ? "set -m; " : ""}${cmd} & ${wait}`, { tty })
  await started()
  open()
  expect(await write(id)).toContain("Process exited with code 0")
  await gone()
})

test("the sandbox denies, and only an approval lifts it", async () => {
  const confined = await dsh.open("Read-only")
  await dsh.host().command(confined.nativeId, "/permission read-only")
  const browser = await dsh.host().watch()
  onTestFinished(browser.close)
  for (const tty of [false, true])
    expect(await exec("touch made", { tty }, confined)).toContain("sandbox may have denied")
  const escalate = async (answer: "rejected" | "allowed-once") => {
    const result = exec(
      "touch made",
      { shell: "/bin/sh", tty: true, sandbox_permissions: "require_escalated", justification: "Why." },
      confined,
    )
    const frame = await browser.next("approval/requested")
    expect(frame["reason"]).toBe(
      "Why.\nTo run outside the sandbox, with the shell /bin/sh, on a terminal that the agent can type into: touch made",
    )
    await dsh.host().answerApproval(frame, answer)
    return [await result, existsSync(join(dsh.cwd, "made"))]
  }
  expect(await escalate("rejected")).toEqual([expect.stringContaining("was rejected"), false])
  expect(await escalate("allowed-once")).toEqual([expect.stringContaining("exited with code 0"), true])
})

test("a command takes only Ctrl-C once its session has less access than at its start", async () => {
  const lowered = await dsh.open("Lowered")
  const id = await start("read line; touch typed", { tty: true }, lowered)
  await dsh.host().command(lowered.nativeId, "/permission read-only")
  expect(await write(id, "go\n", lowered)).toContain("started under workspace-write, and the session is now read-only")
  expect(await write(id, "\u0003", lowered)).toContain("exited with code 130")
  expect(existsSync(join(dsh.cwd, "typed"))).toBe(false)
})

test("past DSH's limit on jobs a command still runs, and job_kill ends one that is a job", async () => {
  const busy = await dsh.open("Busy")
  onTestFinished(() => busy.archive().then(() => {}))
  const { cmd, started, gone } = sleeper()
  await start(cmd, {}, busy)
  for (let count = 1; count < 10; count++) await start("sleep 60", {}, busy)
  const extra = await exec("sleep 60", { yield_time_ms: 250 }, busy)
  expect(extra).toContain("will not be announced")
  expect(await write(sessionIdIn(extra), "\u0003", busy)).toContain("exited with code 130")
  await started()
  const [job_id] = /^exec-\d+/.exec(await dsh.callTool(busy, "job_list")) ?? []
  await dsh.callTool(busy, "job_kill", { job_id })
  await gone()
})

test("applies an apply_patch heredoc", async () => {
  const patch = "*** Begin Patch\n*** Add File: new.txt\n+hello\n*** End Patch"
  expect(await exec(`cd deep && apply_patch <<'EOF'\n${patch}\nEOF`)).toContain("Success.")
  expect(readFileSync(join(dsh.cwd, "deep/new.txt"), "utf8")).toBe("hello\n")
})

test("Stop ends a command that has not yielded", async () => {
  const { cmd, started, gone } = sleeper()
  await session.prompt(dsh.script.call("exec_command", { cmd, yield_time_ms: 30_000 }).mark)
  await started()
  await session.stop()
  await gone()
})

test("archiving a session ends its subagent's command", async () => {
  const parent = await dsh.open("Delegating")
  const { cmd, started, gone } = sleeper()
  const prompt = dsh.script.plan({ tool: "exec_command", args: { cmd, yield_time_ms: 30_000 } })
  await dsh.callTool(parent, "subagent", { agent_type: "worker", description: "Sleep", prompt })
  await started()
  await parent.archive()
  await expect(gone()).resolves.toBe(true)
})

test.for<[string, (owner: typeof session) => Promise<unknown>]>([
  ["archiving its session", (owner) => owner.archive()],
  ["DSH's exit", () => dsh.restart("SIGTERM")],
  ["unloading the plugin", () => dsh.home.writePatch([{ ...codexModeRow(), disabled: true }])],
])("no command survives %s", async ([title, end]) => {
  const owner = await dsh.open(title)
  const sleepers = [sleeper(), sleeper()]
  for (const [index, { cmd, started }] of sleepers.entries()) {
    await start(cmd, { tty: index === 1 }, owner)
    await started()
  }
  await end(owner)
  for (const { gone } of sleepers) await gone()
  expect(JSON.stringify(await owner.events())).not.toContain("(exec: session")
})
