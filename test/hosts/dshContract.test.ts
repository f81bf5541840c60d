import { hostContract } from "../contract/index.ts"
import { realDsh } from "../support/realDsh.ts"

hostContract("real DSH", async (config) => {
  const stage = await realDsh(config)
  await stage.listening()
  return stage
})
