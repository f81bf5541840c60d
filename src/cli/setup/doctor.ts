import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { existsSync, globSync } from "node:fs"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { readToken } from "../../layers/files.ts"
import {
  absolute,
  JOURNAL_FILE,
  LOG_FILE,
  OLD_JOURNAL_FILE,
  OPERATOR_TOKEN_FILE,
  readStatusFile,
} from "../../layers/home.ts"
import { resolveSettings } from "../../layers/Settings.ts"
import { callBridge } from "../../mcp/bridgeClient.ts"
import { bridgeUrlAt, type RelayConfig } from "../../services/Config.ts"
import { SetupError } from "../../services/Errors.ts"
import { Status } from "../../services/Status.ts"
import { show } from "../output.ts"
import { usesDaemon } from "./daemon.ts"
import { check, failed, type Finding, ok, RUN_SETUP, type Verdict, warning } from "./finding.ts"
import { codexChecks, daemon, hostVersion, row, serverEntry } from "./hostChecks.ts"
import { clientMembers, isPrivate } from "./members.ts"
import { attempt } from "./plan.ts"
import { commandLine, MINIMUM_NODE } from "./programs.ts"
import { clientServers, entryIn } from "./serverEntry.ts"
import { knownConfig, type Places, type Site, surveyed } from "./site.ts"
import { skillLinks } from "./skill.ts"
import { EXPRESSION } from "./yaml.ts"

const FIX_FILE = "Correct that file, then run `agent-relay setup`."

const readableMembers = ({ externalMembers = [] }: RelayConfig): typeof externalMembers =>
  externalMembers.filter(({ tokenFile }) => !tokenFile?.startsWith(EXPRESSION))

const tokens = (config: RelayConfig): Effect.Effect<Verdict, SetupError> =>
  Effect.map(resolveSettings({ externalMembers: readableMembers(config) }), ({ externalMembers }) =>
    ok(externalMembers.map(({ id }) => id).join(", ") || "no external members"),
  )

const permissions = (home: string, config: RelayConfig): Verdict => {
  const exposed = [
    home,
    ...globSync(["*.token", "members/*.token"], { cwd: home }).map((file) => join(home, file)),
    ...readableMembers(config).flatMap(({ tokenFile }) => (tokenFile === undefined ? [] : absolute(tokenFile))),
  ].filter((path, index, all) => all.indexOf(path) === index && existsSync(path) && !isPrivate(path))
  return exposed.length === 0
    ? ok("the home and tokens are private")
    : failed(`others have access to ${exposed.join(", ")}`, `Run \`${commandLine("chmod", "go-rwx", ...exposed)}\`.`)
}

const skill = (site: Site): Verdict => {
  const missing = skillLinks(site).filter((link) => !existsSync(join(link, "SKILL.md")))
  return missing.length === 0
    ? ok("installed")
    : failed(`missing at ${missing.join(", ")}`, "Run `agent-relay skill install`.")
}

/** Read-only, so that looking at a damaged journal cannot make it worse. */
const journal = (home: string): Verdict => {
  const file = join(home, JOURNAL_FILE)
  if (!existsSync(file)) return ok("none yet; the relay makes it when it starts")
  const database = new DatabaseSync(file, { readOnly: true, timeout: 5000 })
  try {
    const result = String(database.prepare("PRAGMA integrity_check(1)").get()?.["integrity_check"])
    if (result !== "ok") throw new Error(`${file} is damaged: ${result}`)
    return ok("intact")
  } finally {
    database.close()
  }
}

const oldJournal = (home: string): ReadonlyArray<Finding> => {
  const file = join(home, OLD_JOURNAL_FILE)
  const verdict = warning(`the mail in ${file} was not carried over`, "Move the file away once you no longer need it.")
  return existsSync(file) ? [{ check: "old journal", ...verdict }] : []
}

const bridge = Effect.fnUntraced(function* (home: string, url: string) {
  const tokenFile = join(home, OPERATOR_TOKEN_FILE)
  if (!existsSync(tokenFile)) return yield* new SetupError({ message: `no relay has run in ${home}` })
  const token = yield* attempt(() => readToken(tokenFile))
  const { fibers, codex, paused } = yield* callBridge({ url, token, method: "status", params: {} }).pipe(
    Effect.mapError(({ message }) => new SetupError({ message: `the relay does not answer at ${url}: ${message}` })),
    Effect.flatMap(Schema.decodeUnknownEffect(Status)),
  )
  const broken = Object.entries(fibers).find(([, state]) => state !== "running")
  if (broken) return warning(broken.join(" is "), `See ${join(home, LOG_FILE)}.`)
  if (paused) return warning("the team is paused", "Run `agent-relay resume`.")
  return ok(`${url}; Codex is ${codex.state}`)
})

const clientChecks = (config: RelayConfig, url: string): Effect.Effect<ReadonlyArray<Finding>> =>
  Effect.forEach(clientMembers(config), (name) => {
    const fix = `Run \`agent-relay setup --client ${name}\`.`
    const entry = attempt(() => entryIn(clientServers(name)))
    return check(
      name,
      Effect.flatMap(entry, (found) => serverEntry(found, url, fix)),
      fix,
    )
  })

const examine = Effect.fnUntraced(function* (site: Site, config: RelayConfig) {
  const { dsh, codex, home, profile } = site
  const url =
    config.bridgePort === 0 ? (readStatusFile(home).bridgeUrl ?? bridgeUrlAt()) : bridgeUrlAt(config.bridgePort)
  const look = (name: string, verdict: () => Verdict, fix = RUN_SETUP) => check(name, attempt(verdict), fix)
  const start = dsh ? `Start or restart DSH's profile ${profile}` : "Run `agent-relay serve`"
  return [
    yield* look("node", () => hostVersion(process.execPath, MINIMUM_NODE)),
    yield* look("dsh", () => hostVersion(dsh, "0.1.0-rc.8", "0.3.0-0")),
    yield* look("codex", () => hostVersion(codex, "0.163.0")),
    ...(dsh ? [yield* look("row", () => row(dsh, profile), FIX_FILE)] : []),
    yield* check("tokens", tokens(config), "Correct or delete that file, then run `agent-relay setup`."),
    yield* check("bridge", bridge(home, url), `${start}. If the port is taken, run \`agent-relay setup --port N\`.`),
    ...(codex ? yield* codexChecks(codex, url) : []),
    ...(codex && usesDaemon(config) ? [yield* check("codex daemon", daemon, FIX_FILE)] : []),
    ...(yield* clientChecks(config, url)),
    yield* look("skill", () => skill(site)),
    yield* look("permissions", () => permissions(home, config)),
    yield* look(
      "journal",
      () => (config.journalUrl === undefined ? journal(home) : ok("in PostgreSQL, which the bridge check reads")),
      `Stop the relay, then restore ${JOURNAL_FILE} from a backup or move it away.`,
    ),
    ...oldJournal(home),
  ]
})

const describe = ({ check, state, detail, fix }: Finding): string =>
  `${(state === "failed" ? "FAILED" : state).padEnd(8)}${check.padEnd(14)}${detail}${fix ? `\n${"Fix: ".padStart(27)}${fix}` : ""}`

export const doctor = Effect.fnUntraced(function* (options: Places & { readonly json: boolean }) {
  const findings: ReadonlyArray<Finding> = yield* surveyed(options).pipe(
    Effect.flatMap((site) => Effect.flatMap(knownConfig(site), (config) => examine(site, config))),
    Effect.catch(({ message }) => Effect.succeed([{ check: "configuration", ...failed(message, FIX_FILE) }])),
  )
  const failures = findings.filter(({ state }) => state === "failed").map(({ check }) => check)
  show(options.json, { ok: failures.length === 0, checks: findings }, () => findings.map(describe).join("\n"))
  if (failures.length > 0) return yield* new SetupError({ message: `These checks failed: ${failures.join(", ")}.` })
})
