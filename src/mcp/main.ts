import { enableCompileCache } from "node:module"

// The cache covers only modules that load after this call, hence the separate file.
enableCompileCache()
await import("./companion.ts")
