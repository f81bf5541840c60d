import { afterAll, beforeAll, describe } from "vitest"
import type { RelayConfig } from "../../src/index.ts"
import type { Stage } from "../support/stages.ts"
import { deliveryContract } from "./delivery.ts"
import { taskContract } from "./tasks.ts"

export function hostContract(name: string, start: (config: RelayConfig) => Promise<Stage>): void {
  describe(name, () => {
    let stage: Stage
    beforeAll(async () => {
      stage = await start({ allowSessionCreation: true })
    })
    afterAll(() => stage.close())
    deliveryContract(() => stage)
    taskContract(() => stage)
  })
}
