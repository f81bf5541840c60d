#!/usr/bin/env node
import { launch } from "../launch.ts"

// Node 22 warns that its SQLite is experimental, which a user can do nothing about.
const [printWarning] = process.listeners("warning")
process
  .removeAllListeners("warning")
  .on("warning", (warning) => warning.name === "ExperimentalWarning" || printWarning?.(warning))

// The bundle is built from commands.ts.
launch(`${import.meta.dirname}/cli/main.cjs`, process.argv[2] ?? "")
