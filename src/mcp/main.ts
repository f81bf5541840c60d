import { launch } from "../launch.ts"

// The bundle is built from companion.ts.
launch(`${import.meta.dirname}/mcp/main.cjs`, "")
