#!/usr/bin/env node
import { enableCompileCache } from "node:module"

// Node 22 warns that its SQLite is experimental, which a user can do nothing about.
const [printWarning] = process.listeners("warning")
process
  .removeAllListeners("warning")
  .on("warning", (warning) => warning.name === "ExperimentalWarning" || printWarning?.(warning))

// The cache covers only modules that load after this call, hence the separate file.
enableCompileCache()
await import("./commands.ts")
