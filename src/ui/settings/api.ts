import { type Catalog, ROUTE, type Saved } from "./contract.ts"
import { Refusal } from "../call.ts"

export class Conflict extends Refusal {}

/** While the row is disabled, DSH answers with its own page, which is not JSON. */
const request = async <A>(query: string, init?: RequestInit): Promise<A> => {
  const response = await fetch(ROUTE + query, { ...init, signal: AbortSignal.timeout(30_000) })
  const body: unknown = await response.json()
  if (response.ok) return body as A
  throw new (response.status === 409 ? Conflict : Refusal)((body as { error: string }).error)
}

export const fetchTypes = (): Promise<Saved> => request("")
export const fetchCatalog = (): Promise<Catalog> => request("?catalog")
export const putTypes = (draft: Saved): Promise<Saved> => request("", { method: "PUT", body: JSON.stringify(draft) })
