import { defineConfig } from "vitest/config"

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["**/node_modules/**", "test/browser/**", "test/long/**", "test/postgres/**"],
    // These only end a hung test; a real host on a busy machine can take many seconds to boot.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    globalSetup: ["test/support/pack.ts"],
    // One more than a CI machine's cores, since real-host tests spend much of their time waiting.
    maxWorkers: 3,
    execArgv: ["--disable-warning=ExperimentalWarning"],
  },
})
