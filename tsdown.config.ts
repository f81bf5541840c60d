import { readFileSync } from "node:fs"
import { defineConfig, type UserConfig } from "tsdown"
import manifest from "./package.json" with { type: "json" }
import { tools } from "./src/services/Tools.ts"

/** Deriving the tools from the operations' schemas would take a fifth of the companion's start. */
const readyMadeTools = {
  name: "ready-made-tools",
  load: (id: string) =>
    /[\\/]src[\\/]services[\\/]Tools\.ts$/.test(id) ? `export const tools = ${JSON.stringify(tools)}` : undefined,
}

/** Programs carry their own copy of Effect: they start sooner, and need nothing installed beside them. */
const program = (name: string, entry: string): UserConfig => ({
  entry: { [name]: entry },
  deps: { alwaysBundle: [/./], onlyBundle: false, neverBundle: ["bufferutil", "utf-8-validate"] },
  outputOptions: { chunkFileNames: `${name}/[name].mjs` },
  plugins: [readyMadeTools],
  // Otherwise, unused parts of Effect stay and are evaluated at each start.
  treeshake: { propertyReadSideEffects: false, unknownGlobalSideEffects: false },
  // V8 reads and holds a source that is all ASCII in half the bytes.
  minify: !process.env["AGENT_RELAY_PROFILE"] && { compress: true, mangle: true, codegen: { asciiOnly: true } },
  dts: false,
})

/** What `launch` runs: `NAME/main.cjs` and the chunks that it loads. */
const launched = (name: string, entry: string, codeSplitting: boolean): UserConfig => ({
  ...program("main", entry),
  outDir: `dist/${name}`,
  format: "cjs",
  outputOptions: { codeSplitting },
})

/** DSH loads one script for a package and no stylesheet, so `x.css?text` is that file as a string. */
const stylesAsText = {
  name: "styles-as-text",
  load: (id: string) =>
    id.endsWith(".css?text")
      ? { code: readFileSync(id.replace("?text", ""), "utf8"), moduleType: "text" as const }
      : undefined,
}

const browserScript = (name: string, config: UserConfig): UserConfig => ({
  entry: { [name]: `src/ui/${name}.tsx` },
  outDir: "dist/ui",
  platform: "browser",
  target: "es2022",
  tsconfig: "src/ui/tsconfig.json",
  define: { "process.env.NODE_ENV": '"production"' },
  plugins: [stylesAsText],
  outExtensions: () => ({ js: ".js" }),
  minify: true,
  dts: false,
  ...config,
})

export default defineConfig([
  program("plugin", "src/plugin/index.ts"),
  // One build, so that the bundle's row and the presets' rows share their modules' state.
  {
    ...program("codex-mode", "src/plugin/codex-mode/index.ts"),
    entry: { "codex-mode": "src/plugin/codex-mode/index.ts", "codex-tools": "src/plugin/codex-mode/preset.ts" },
  },
  program("cli", "src/cli/main.ts"),
  launched("cli", "src/cli/commands.ts", true),
  program("mcp", "src/mcp/main.ts"),
  // One file, because a companion outlives an upgrade and must not load a part of the next version.
  launched("mcp", "src/mcp/companion.ts", false),
  program("tether", "src/layers/codex/tether.ts"),
  browserScript("page", { deps: { alwaysBundle: [/./], onlyBundle: false } }),
  // DSH's loader hands a client module the `require` through which it gets DSH's own React.
  browserScript("client", {
    format: "cjs",
    deps: { neverBundle: [/^react/] },
    banner: `window.__ModuleLoader__.load({id:"${manifest.name}",factory(require){const exports={};`,
    footer: "return exports}})",
  }),
  // The library leaves Effect external, so that an embedding app has one copy.
  { entry: ["src/index.ts", "src/testing.ts"], outDir: "dist/lib", dts: true },
])
