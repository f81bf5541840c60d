import { defineConfig, type UserConfig } from "tsdown"

/** Programs carry their own copy of Effect: they start sooner, and need nothing installed beside them. */
const program = (name: string, entry: string): UserConfig => ({
  entry: { [name]: entry },
  deps: { alwaysBundle: [/./], onlyBundle: false, neverBundle: ["bufferutil", "utf-8-validate"] },
  outputOptions: { chunkFileNames: `${name}/[name].mjs` },
  minify: !process.env["AGENT_RELAY_PROFILE"],
  dts: false,
})

export default defineConfig([
  program("plugin", "src/plugin/index.ts"),
  program("cli", "src/cli/main.ts"),
  program("mcp", "src/mcp/main.ts"),
  program("tether", "src/layers/codex/tether.ts"),
  // The library leaves Effect external, so that an embedding app has one copy.
  { entry: ["src/index.ts", "src/testing.ts"], outDir: "dist/lib", dts: true },
])
