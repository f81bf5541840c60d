import { hostContract } from "../contract/index.ts"
import { connectedCodex } from "../support/realCodex.ts"

hostContract("real Codex", (config) => connectedCodex({ usersEntry: "http" }, config))
