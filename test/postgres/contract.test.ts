import { hostContract } from "../contract/index.ts"
import { onPostgres } from "../support/journalUrl.ts"
import { fakeStage } from "../support/stages.ts"

for (const harness of ["dsh", "codex"] as const) {
  hostContract(`fake ${harness} on PostgreSQL`, async (config) => {
    const journal = await onPostgres()
    const stage = await fakeStage(harness, "0.2", { ...config, ...journal.config })
    return { ...stage, close: () => stage.close().finally(journal.remove) }
  })
}
