import type { ErrorBody } from "../services/Errors.ts"
import type { Given, Method, Result } from "../services/Operations.ts"

const TIMEOUT_MS = 60_000

export type Call = <M extends Method>(method: M, params: Given<M>) => Promise<Result<M>>

/** The relay said no, and its message says why. Any other error means that it was not reached. */
export class Refusal extends Error {}

/** Calls a route that speaks the bridge's JSON. */
export const connect =
  (path: string, token: string, onUnauthorized: () => void): Call =>
  async <M extends Method>(method: M, params: Given<M>) => {
    const response = await fetch(path, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify({ method, params }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    })
    const answer = (await response.json()) as { result: Result<M> } | { error: typeof ErrorBody.Type }
    if ("result" in answer) return answer.result
    if (answer.error.code === "unauthorized") onUnauthorized()
    throw new Refusal(answer.error.message)
  }
