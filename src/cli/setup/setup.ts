import * as Prompt from "effect/cli/Prompt"
import * as Effect from "effect/Effect"
import { homedir } from "node:os"
import { join } from "node:path"
import { absolute, codexHome, relayHome } from "../../layers/home.ts"
import { bridgeUrlAt, type RelayConfig } from "../../services/Config.ts"
import { print } from "../output.ts"
import { type ClientName, clients } from "./clients.ts"
import { daemonAnswers, reloadDaemon, startDaemon, tuiStartsDaemon, usesDaemon } from "./daemon.ts"
import { addTo } from "./edits.ts"
import { asTable, type Table } from "./formats.ts"
import { clientMembers, codexMemberOf, type Membership, membership } from "./members.ts"
import { type Contents, inCopy, keepBundle, keepCopy, keepNode, ownCommand, ownContents } from "./ownCopy.ts"
import { attempt, carryOut, type Plan } from "./plan.ts"
import { addBundle, CODEX_MODE_ROW, RELAY_ROW, withRowEnabled } from "./profile.ts"
import { commandLine } from "./programs.ts"
import { clientServers, codexServers, entryIn, register, type ServerList } from "./serverEntry.ts"
import { knownConfig, type Places, type Site, surveyed } from "./site.ts"
import { linkSkill, skillNotes } from "./skill.ts"

interface Options extends Places {
  readonly dryRun: boolean
  readonly port: number | undefined
  readonly clients: ReadonlyArray<ClientName>
  readonly codexMode: boolean
  readonly startDaemon: boolean
}

/** The configuration as the user wrote it, with only what it lacks or a flag overrides. */
const wantedConfig = (
  site: Site,
  config: RelayConfig,
  port: number | undefined,
  added: Membership["missing"],
): Table => {
  const assumedCodexHome = config.codexHome === undefined ? join(homedir(), ".codex") : absolute(config.codexHome)
  return {
    ...asTable(site.config),
    ...(site.home !== relayHome(config.home) && { home: site.home }),
    ...(port !== undefined && { bridgePort: port }),
    ...(codexHome() !== assumedCodexHome && { codexHome: codexHome() }),
    ...(added.length > 0 && { externalMembers: [...(config.externalMembers ?? []), ...added] }),
  }
}

const intoProfile = (
  { home, profile, configFile }: Site,
  contents: Contents,
  config: Table,
  codexMode: boolean,
): Plan => {
  const { bundle, plan: copy } = keepBundle(home, contents)
  const enable = (value: unknown): unknown => {
    const rows = withRowEnabled(value, RELAY_ROW, config)
    return codexMode ? withRowEnabled(rows, CODEX_MODE_ROW) : rows
  }
  return [...copy, ...addBundle(profile, bundle), ...addTo(home, configFile, "Enable the relay in", enable)]
}

const planSetup = (site: Site, config: RelayConfig, options: Options) => {
  const { home, dsh, codex } = site
  if (!dsh && !codex && options.clients.length === 0) {
    throw new Error("Neither dsh nor codex is on PATH. Install one of them, or name another client with --client.")
  }
  const port = options.port ?? config.bridgePort
  if (port !== undefined && (port < 1 || port > 65_535)) {
    throw new Error(`Clients need a fixed bridge port from 1 to 65535, not ${port}. Choose one with --port.`)
  }
  const contents = ownContents()
  const { node, plan: copyNode } = keepNode(home)
  const codexMember = membership(home, config, codexMemberOf(config))
  // A client of an earlier run has to follow a new port.
  const registered = clientMembers(config).filter((name) => entryIn(clientServers(name)) !== undefined)
  const others = [...new Set([...options.clients, ...registered])].map((name) => ({
    name,
    ...membership(home, config, name),
  }))
  const members = [codexMember, ...others]
  const added = members.flatMap(({ missing }) => missing)
  const wanted = wantedConfig(site, config, options.port, added)
  const codexMode = options.codexMode && dsh !== undefined
  const connect = (list: ServerList, { tokenFile }: Membership): Plan =>
    register(home, list, {
      command: node,
      args: [inCopy(home, "dist", "mcp.mjs")],
      env: { AGENT_RELAY_URL: bridgeUrlAt(port), AGENT_RELAY_TOKEN_FILE: tokenFile },
    })
  const intoCodex = codex ? connect(codexServers(), codexMember) : []
  const plan = [
    ...keepCopy(home, contents),
    ...copyNode,
    ...members.flatMap((member) => member.plan),
    ...(dsh
      ? intoProfile(site, contents, wanted, codexMode)
      : addTo(home, site.configFile, "Configure the relay in", () => wanted)),
    ...intoCodex,
    ...others.flatMap((member) => connect(clientServers(member.name), member)),
    ...linkSkill(site),
  ]
  return { plan, node, codexMode, changesCodex: intoCodex.length > 0 }
}

const offerDaemon = Prompt.Confirm({
  message: "Codex is set not to start its daemon, which lets mail wake a thread. Start it now (about 400 MB on disk)?",
  initial: true,
})

const nextSteps = (site: Site, options: Options, self: string, lacksDaemon: boolean): ReadonlyArray<string> => {
  const flags = (values: Readonly<Record<string, string | undefined>>): string =>
    Object.entries(values)
      .map(([name, value]) => (value === undefined ? "" : ` ${commandLine(`--${name}`, value)}`))
      .join("")
  const home = { home: options.home && site.home, "dsh-home": options.dshHome }
  return [
    site.dsh
      ? `Start DSH, or restart it: ${commandLine("dsh", "--profile", site.profile)}`
      : `Start the relay, or restart it: ${self} serve${flags({ home: (options.home ?? options.dshHome) && site.home })}`,
    lacksDaemon &&
      "Mail wakes a Codex thread only through its daemon: run `codex app-server daemon start`, or add --start-daemon.",
    site.codex && "Open Codex. If its TUI is already open, quit it and run `codex resume` to go on with the relay.",
    ...options.clients.map((name) => `Restart ${clients[name].title}. It reads its mail with relay_inbox.`),
    `Check each link: ${self} doctor${flags({ ...home, profile: options.profile, "agents-home": options.agentsHome })}`,
  ].filter((line) => typeof line === "string")
}

export const setup = Effect.fnUntraced(function* (options: Options) {
  const site = yield* surveyed(options)
  const config = yield* knownConfig(site)
  const { plan, node, codexMode, changesCodex } = yield* attempt(() => planSetup(site, config, options))

  const codex = usesDaemon(config) ? site.codex : undefined
  const running = codex !== undefined && (yield* daemonAnswers)
  const needed = codex !== undefined && !running && !tuiStartsDaemon()
  const canAsk = process.stdin.isTTY && process.stdout.isTTY && !options.dryRun
  const start = options.startDaemon || (needed && canAsk && (yield* Prompt.run(offerDaemon)))
  const daemon = [
    ...(codex && start && !running ? [startDaemon(codex)] : []),
    ...(running && changesCodex ? [reloadDaemon] : []),
  ]

  print(`DSH    ${site.dsh ? `${site.dsh}, profile ${site.profile}` : "not on PATH"}`)
  print(`Codex  ${site.codex ?? "not on PATH"}\n`)
  yield* carryOut([...plan, ...daemon], options.dryRun)
  for (const note of skillNotes(site)) print(note)
  if (options.codexMode && !codexMode) {
    print("Codex mode is not enabled: it needs DSH.")
  }
  if (options.dryRun) return
  const steps = nextSteps(site, options, ownCommand(site.home, node), needed && !start)
  print(`\nNext:\n${steps.map((line, index) => `${index + 1}. ${line}`).join("\n")}`)
})
