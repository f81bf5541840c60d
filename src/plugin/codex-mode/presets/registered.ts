// The presets on DSH 0.2. Its packages and their options change between releases, so the rows are
// taken from the host's own creative preset, and only the name and the prompt from this package.
import { readFile } from "node:fs/promises"
import { join } from "node:path"
import { parse } from "yaml"
import type { DshContext } from "../../dsh.ts"
import { importFromHost, reportFailure } from "../hostModules.ts"
import { type PresetDefinition, type PresetRegistry, type Row, service } from "./host.ts"

const dshPackages = (names: string) => new Set(names.split(/\s+/).map((name) => `@deepseek-ai/dsh-${name}`))

const CODING = dshPackages(`agent-instructions time-context tool-jobs command-goal tool-goal tool-todo tool-ask-user
  tool-web tool-subagent-control tool-subagent-control/list-agents skill-filesystem tool-skill compaction-basic
  command-compact compaction-tool-result-pruner`)
const REPLACED = dshPackages("persona tool-bash tool-pwsh tool-fs tool-fs-search tool-subagent")
const RALPH = { id: "tool-ralph", name: "@deepseek-ai/dsh-tool-ralph", config: { subagentProvider: "spawn" } }

/** Replaces each row, in groups too, by any number of rows. A group left empty goes. */
function rewrite(rows: ReadonlyArray<Row>, change: (row: Row) => ReadonlyArray<Row>): ReadonlyArray<Row> {
  return rows.flatMap((row) => {
    if (!row.group) return change(row)
    const config = rewrite(row.config as ReadonlyArray<Row>, change)
    return config.length > 0 ? [{ ...row, config }] : []
  })
}

function codingRow(row: Row): ReadonlyArray<Row> {
  if (!CODING.has(row.name)) return []
  // This row's config adds the creative skills.
  return [row.name.endsWith("skill-filesystem") ? { ...row, config: {} } : row]
}

const creativeRow = (hasRalph: boolean) => (row: Row) => {
  if (REPLACED.has(row.name) || row.name === RALPH.name) return []
  // Ralph needs the workflow engine, which only the rows of this group see.
  return hasRalph && row.name.endsWith("dsh-tool-workflow") ? [row, RALPH] : [row]
}

async function define(directory: string, id: string, hostRows: ReadonlyArray<Row>): Promise<PresetDefinition> {
  const read = async (file: string) => parse(await readFile(join(directory, id, file), "utf8"), { logLevel: "error" })
  const rows: ReadonlyArray<Row> = await read("agent.cordis.yml")
  const own = rewrite(rows, (row) => {
    if (row.id === "persona") return [{ ...row, config: { prefix: (row.config as { text: string }).text } }]
    return row.id === "codex-tools" ? [row] : []
  })
  return { ...(await read("preset.yml")), id, plugins: [...own, ...hostRows] }
}

/** Registers each preset that the profile does not declare itself, and gives the function that withdraws them. */
export async function registerPresets(ctx: DshContext, registry: PresetRegistry, directory: string) {
  const declared = [...(service(ctx, "loader")?.entries() ?? [])]
    .filter(({ disabled, options }) => !disabled && options.name === "@deepseek-ai/dsh-agent-preset")
    .map(({ options }) => options.config as PresetDefinition)
  const official = declared.find(({ id }) => id === "cordis")
  if (official === undefined) throw new Error("they are built from DSH's preset cordis. Enable its row, preset-cordis.")
  const hasRalph = await importFromHost(ctx, RALPH.name).then(Boolean, () => false)

  const wanted = Object.entries({ codex: codingRow, "codex-creative": creativeRow(hasRalph) })
  const withdrawals = await Promise.all(
    wanted
      .filter(([id]) => !declared.some((preset) => preset.id === id))
      .map(([id, change]) =>
        define(directory, id, rewrite(official.plugins, change))
          .then((definition) => registry.register(definition))
          .catch(reportFailure(`the preset ${id} is not offered`)),
      ),
  )
  return async () => {
    for (const withdraw of withdrawals) await withdraw?.()
  }
}
