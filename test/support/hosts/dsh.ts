// Runs the real DSH in a throwaway home.
import { cp, mkdir, mkdtemp, realpath, rename, rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { type Env, runChild, startChild } from "./child.ts"
import { webClient } from "./dshClient.ts"
import { hostInstallDir, installedHost } from "./paths.ts"
import { pnpmEnv } from "./pnpmEnv.ts"

export interface DshBootOptions {
  modelUrl: string
  profile?: string
  /** The default, 0, lets the system choose. */
  port?: number
  env?: Env
}

export type DshHost = Awaited<ReturnType<typeof startHost>>

// No extra model call to title a session, and no route to the public search API.
const QUIET_ROWS = [
  { id: "session-title-llm", disabled: true },
  { id: "web-search-deepseek", disabled: true },
]

const dshBin = () =>
  installedHost(
    "DSH",
    resolve(process.env.DSH_INSTALL_DIR ?? hostInstallDir, "node_modules/@deepseek-ai/dsh/lib/bin.js"),
  )

/** An isolated DSH home with one empty working directory. It can be booted many times. */
export async function createDshHome() {
  const bin = dshBin()
  const root = await realpath(await mkdtemp(join(tmpdir(), "dsh-")))
  const dshHome = join(root, "dsh")
  const workdir = join(root, "work")
  const userHome = join(root, "home")
  // Every boot leaves a spill directory in TMPDIR.
  const tmp = join(root, "tmp")
  const pristineProfile = join(root, "pristine-profile")
  const dirOf = (profile: string) => join(dshHome, "profiles", profile)
  await Promise.all([mkdir(workdir), mkdir(userHome), mkdir(tmp)])
  const env: Env = {
    PATH: process.env.PATH,
    HOME: userHome,
    TMPDIR: tmp,
    DSH_HOME: dshHome,
    CODEX_HOME: join(userHome, ".codex"),
    DSH_TELEMETRY_DISABLED: "1",
  }

  async function cli(...args: string[]): Promise<string> {
    const options = { cwd: workdir, env: { ...env, ...(args[0] === "plugin" && pnpmEnv()) }, timeoutMs: 180_000 }
    const { code, stdout, stderr } = await runChild(process.execPath, [bin, ...args], options)
    if (code !== 0) throw new Error(`dsh ${args.join(" ")} failed\n${stdout}${stderr}`)
    return stdout
  }

  /** Replaces the profile's patch layer (JSON is YAML). A running host reloads the changed rows. */
  async function writePatch(rows: readonly object[], profile = "web"): Promise<void> {
    const file = join(dirOf(profile), "cordis.patch.yml")
    await writeFile(`${file}.new`, JSON.stringify([...QUIET_ROWS, ...rows], null, 2))
    await rename(`${file}.new`, file)
  }

  /** Adds a profile that is what `web` was at first, with no bundles or rows. Returns its directory. */
  async function addProfile(name: string): Promise<string> {
    await cp(pristineProfile, dirOf(name), { recursive: true })
    return dirOf(name)
  }

  async function boot({ modelUrl, profile = "web", port = 0, env: extraEnv }: DshBootOptions): Promise<DshHost> {
    if (!modelUrl) throw new Error("modelUrl is required: without it DSH calls the public API")
    const args = [bin, "--profile", profile, "--no-open", "--port", String(port)]
    return startHost(args, workdir, { ...env, DEEPSEEK_BASE_URL: modelUrl, DEEPSEEK_API_KEY: "scripted", ...extraEnv })
  }

  const dumpConfig = (profile = "web") => cli("--profile", profile, "--dump-config")
  // The first command creates the profile.
  await dumpConfig()
  await writePatch([])
  await cp(dirOf("web"), pristineProfile, { recursive: true })

  return {
    root,
    dshHome,
    profileDir: dirOf("web"),
    workdir,
    env,
    cli,
    dumpConfig,
    writePatch,
    addProfile,
    addBundle: (path: string, profile = "web") => cli("plugin", "--profile", profile, "add", resolve(path)),
    boot,
    remove: () => rm(root, { recursive: true, force: true, maxRetries: 5 }),
  }
}

async function startHost(args: string[], cwd: string, env: Env) {
  const { pid, output, exited, signal, stop, waitForStdout } = await startChild(process.execPath, args, { cwd, env })
  const url = await waitForStdout("dsh to print its URL", /(?<=^dsh web: )http:\S+(?=\s)/m)
  const client = webClient(url, cwd)
  try {
    // The URL is printed before the last startup checks.
    await client.rpc("session.list")
  } catch (cause) {
    // Lets a failing host print its reason.
    await Promise.race([exited, sleep(2000)])
    await stop("SIGKILL")
    throw new Error(`dsh failed after printing its URL\n${output()}`, { cause })
  }
  return { url, pid, output, exited, signal, stop, ...client }
}
