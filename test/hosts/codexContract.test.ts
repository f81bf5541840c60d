import { hostContract } from "../contract/index.ts"
import { realCodex } from "../support/realCodex.ts"

hostContract("real Codex", async (config) => {
  const stage = await realCodex({ usersEntry: "http" })
  await stage.startServer()
  await stage.startRelay(config)
  await stage.codexIs("connected")
  return stage
})
