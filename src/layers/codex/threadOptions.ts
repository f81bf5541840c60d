import * as Effect from "effect/Effect"
import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { placeOf } from "../../programs/projects.ts"
import { type Access, accessLevels, narrowest } from "../../services/Member.ts"
import { SERVER_NAME } from "../../services/version.ts"
import type { Link } from "./Link.ts"

export interface ThreadWish {
  readonly cwd: string
  readonly atMost: Access | undefined
  /** Whoever it works for can write in `cwd`, and so could have written a `.codex/config.toml` there. */
  readonly isForWriter: boolean
}

/** The `config` that gives a thread the relay's tools. Codex forgets it whenever the thread is unloaded. */
export const toolsConfig = Effect.fnUntraced(function* (link: Link, cwd: string | null) {
  const toolServer = yield* link.transport.toolServer
  const { config } = yield* link.request("config/read", { cwd })
  return { mcp_servers: { [SERVER_NAME]: toolServer(config.mcp_servers?.[SERVER_NAME]) } }
})

const READ_AGENTS_FILE =
  "Before you start, read AGENTS.md in the working directory: it holds the project's conventions."

/**
 * The parameters that start or resume one of the relay's threads. Codex marks a repository of unknown trust as trusted,
 * for good, when a thread starts in it with write access. Calling it untrusted for this one thread prevents that,
 * and keeps its `.codex` folder from being loaded. The sandbox and approvals then have to be given as they would have been.
 */
export const threadOptions = Effect.fnUntraced(function* (link: Link, { cwd, atMost, isForWriter }: ThreadWish) {
  const { config } = yield* link.request("config/read", {})
  const place = placeOf(cwd)
  const trust = [place?.directory ?? cwd, ...(place && place.project !== place.tree ? [dirname(place.project)] : [])]
    .map((path) => config.projects?.[path]?.trust_level)
    .find((level) => !!level)
  const usual =
    accessLevels.find((level) => level === config.sandbox_mode) ??
    (trust && !config.default_permissions ? "workspace-write" : "read-only")
  const sandbox = narrowest(usual, atMost ?? usual)
  const mustDistrust = trust ? trust === "trusted" && isForWriter : sandbox !== "read-only"
  if (!mustDistrust)
    return { config: yield* toolsConfig(link, cwd), sandbox: trust && atMost !== "read-only" ? undefined : sandbox }
  // Codex leaves out the AGENTS.md of a project that it does not trust.
  const instructions = existsSync(join(cwd, "AGENTS.md")) ? [config.developer_instructions, READ_AGENTS_FILE] : []
  return {
    config: {
      ...(yield* toolsConfig(link, null)),
      projects: { [place?.directory ?? cwd]: { trust_level: "untrusted" } },
    },
    sandbox,
    approvalPolicy: config.approval_policy ?? "on-request",
    developerInstructions: instructions.filter(Boolean).join("\n\n") || undefined,
  }
})
