import { execFileSync } from "node:child_process"
import { homedir } from "node:os"
import { delimiter, join } from "node:path"
import type { Env } from "./child.ts"
import { projectRoot } from "./paths.ts"

const binDir = join(projectRoot, "node_modules/.bin")
const INSTALL_SETTING = /^(p?npm_config_|(https?|no)_proxy$|ssl_cert_|node_extra_ca_certs$)/i

const askPnpm = (...args: string[]) =>
  execFileSync(join(binDir, "pnpm"), args, { cwd: projectRoot, encoding: "utf8" }).trim()

let cached: Env | undefined

/** Lets the project's pnpm keep the user's store, cache and npm configuration under another HOME. */
export function pnpmEnv(): Env {
  return (cached ??= {
    npm_config_userconfig: process.env.NPM_CONFIG_USERCONFIG ?? join(homedir(), ".npmrc"),
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INSTALL_SETTING.test(name))),
    PATH: `${binDir}${delimiter}${process.env.PATH}`,
    pnpm_config_store_dir: askPnpm("store", "path"),
    pnpm_config_cache_dir: askPnpm("cache", "path"),
    pnpm_config_update_notifier: "false",
  })
}
