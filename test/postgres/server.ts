import { startPostgres } from "../support/hosts/postgres.ts"

/** One server for the tests that do not stop theirs. While this variable is set, scenarios run on it too. */
export async function setup() {
  const server = await startPostgres()
  process.env.RELAY_TEST_POSTGRES = server.url
  return server.close
}
