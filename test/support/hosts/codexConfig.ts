export interface CodexConfigOptions {
  baseUrl: string
  /** Extra top-level TOML keys. */
  topLevel?: string
  /** Extra keys of the `features` table. */
  features?: string
  /** TOML appended at the end. */
  tables?: string
}

/** A `config.toml` that sends model calls to `baseUrl` and turns off every other use of the network. */
export const codexConfig = (cwd: string, { baseUrl, topLevel = "", features = "", tables = "" }: CodexConfigOptions) =>
  `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
cli_auth_credentials_store = "file"
mcp_oauth_credentials_store = "file"
${topLevel}

[model_providers.scripted]
name = "scripted"
base_url = ${JSON.stringify(baseUrl)}
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

# Codex's sandbox puts a placeholder .git in each writable root, which other tests would take for their project's.
[sandbox_workspace_write]
exclude_slash_tmp = true

[analytics]
enabled = false

[feedback]
enabled = false

[otel]
metrics_exporter = "none"

[features]
apps = false
plugins = false
remote_plugin = false
tool_suggest = false
api_key_model_discovery = false
daemon_auto_start = false
daemon_updates = false
shell_snapshot = false
${features}

[projects.${JSON.stringify(cwd)}]
trust_level = "trusted"

${tables}
`
