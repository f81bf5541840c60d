import { defineConfig } from "vitest/config"
import base from "./vitest.config.ts"

export default defineConfig({
  test: {
    ...base.test,
    include: ["test/postgres/*.test.ts", "test/programs/history.test.ts"],
    exclude: [],
    globalSetup: ["test/postgres/server.ts"],
  },
})
