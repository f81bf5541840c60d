import { fakeStage } from "../support/stages.ts"
import { hostContract } from "./index.ts"

hostContract("fake DSH 0.1", (config) => fakeStage("dsh", "0.1", config))
hostContract("fake DSH 0.2", (config) => fakeStage("dsh", "0.2", config))
hostContract("fake Codex", (config) => fakeStage("codex", "0.2", config))
