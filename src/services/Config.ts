import * as Context from "effect/Context"
import * as Schema from "effect/Schema"
import { MAX_BODY_BYTES } from "./limits.ts"
import { ATTACHED_THREAD, OPERATOR, OWN_THREAD } from "./Member.ts"
import { between, key } from "./parameters.ts"
import { TOKEN_PATTERN } from "./Tokens.ts"

const Text = Schema.NonEmptyString

export const MemberName = Schema.String.check(
  Schema.isPattern(/^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u, {
    message: "Expected up to 64 letters, digits, dots, dashes or underscores",
  }),
  Schema.makeFilter(
    (name) =>
      ![OPERATOR, OWN_THREAD, ATTACHED_THREAD].includes(name.toLowerCase()) ||
      `"${name}" is the relay's own name; choose another`,
  ),
)

/** The message never quotes the value, which is a secret. */
export const Token = Schema.String.check(
  Schema.isPattern(TOKEN_PATTERN, { message: "Expected a token of printable ASCII characters with no spaces" }),
)

const ExternalMember = Schema.Struct({ id: MemberName, token: key(Token), tokenFile: key(Text) }).check(
  Schema.makeFilter(
    (member) =>
      (member.token === undefined) !== (member.tokenFile === undefined) ||
      "Give token or tokenFile, not both or neither",
  ),
)

const WebSocketUrl = Schema.String.check(
  Schema.makeFilter(
    (url) => (/^wss?:\/\//.test(url) && URL.canParse(url)) || "Expected a URL such as ws://127.0.0.1:4500",
  ),
)

const LoopbackUrl = WebSocketUrl.check(
  Schema.isPattern(/^ws:\/\/(127\.\d+\.\d+\.\d+|localhost|\[::1\]):[1-9]\d*\/?$/, {
    message: "Expected a loopback URL with a port, such as ws://127.0.0.1:4500",
  }),
)

/** The message never quotes the value, which holds a password. One with a bare `/` would pass for the path. */
const PostgresUrl = Schema.String.check(
  Schema.makeFilter(
    (url) =>
      (/^postgres(ql)?:\/\/[^/?#]*([/?][^@]*)?$/.test(url) && URL.canParse(url)) ||
      "Expected a URL such as postgres://user:password@host/database, with special characters percent-encoded",
  ),
)

const connectionKeys = ["codexProxy", "codexAttach", "codexListen", "codexManaged"] as const

/** The one configuration of the DSH row, `agent-relay serve --config` and `Relay.layer`. */
export const RelayConfig = Schema.Struct({
  home: key(Text),
  teamId: key(Text),
  journalUrl: key(PostgresUrl),
  bridgePort: key(between(0, 65_535)),
  externalMembers: key(Schema.Array(ExternalMember)),
  codexMember: key(MemberName),
  codexProxy: key(Text),
  codexAttach: key(WebSocketUrl),
  codexAttachTokenFile: key(Text),
  codexListen: key(LoopbackUrl),
  codexManaged: key(Schema.Boolean),
  codexExecutable: key(Text),
  codexHome: key(Text),
  codexCwd: key(Text),
  allowSessionCreation: key(Schema.Boolean),
  maxSpawnedMembers: key(between(0, 10_000)),
  dshAgentPreset: key(Text),
  peerTools: key(Schema.Boolean),
  maxBodyBytes: key(between(1, MAX_BODY_BYTES)),
  maxQueuedPerMember: key(between(1, 1_000_000_000)),
  maxHops: key(between(1, 1_000_000)),
  approvalTimeoutMs: key(between(1, 2 ** 31 - 1)),
}).check(
  Schema.makeFilter((config) => {
    const given = connectionKeys.filter((name) => config[name])
    return given.length <= 1 || `${given.join(" and ")} exclude each other; keep one`
  }),
  Schema.makeFilter(
    (config) => !config.codexAttachTokenFile || !!config.codexAttach || "codexAttachTokenFile needs codexAttach",
  ),
)
export type RelayConfig = typeof RelayConfig.Type

export const defaults = {
  teamId: "relay",
  bridgePort: 33_120,
  codexExecutable: "codex",
  allowSessionCreation: false,
  maxSpawnedMembers: 8,
  peerTools: true,
  maxBodyBytes: 262_144,
  maxQueuedPerMember: 10_000,
  maxHops: 20,
  approvalTimeoutMs: 600_000,
} satisfies RelayConfig

export const bridgeUrlAt = (port: number = defaults.bridgePort): string => `http://127.0.0.1:${port}/relay`

type Resolved = keyof typeof defaults | "home" | "codexHome" | "codexCwd"

/** The configuration with its defaults filled in, its paths absolute and its token files read. */
export class Settings extends Context.Service<
  Settings,
  Omit<RelayConfig, "externalMembers"> &
    Required<Pick<RelayConfig, Resolved>> & {
      /** This home's name among the team's machines. Empty without `journalUrl`. */
      readonly machine: string
      /** `codexCwd` was given, so `codex` is one thread for all projects. */
      readonly hasCodexCwd: boolean
      readonly tokenHashes: { readonly operator: string; readonly codex: string }
      readonly externalMembers: ReadonlyArray<{ readonly id: string; readonly tokenHash: string }>
    }
>()("agent-relay/Settings") {}
