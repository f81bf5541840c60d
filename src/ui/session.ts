import { createContext, useContext } from "react"
import type { Member } from "../services/Member.ts"
import type { Call } from "./call.ts"

/** What every part of the dashboard shares. */
export interface Session {
  readonly call: Call
  /** Makes a change and shows its effect at once. Gives false, and shows why, if it failed. */
  readonly act: (change: () => Promise<unknown>) => Promise<boolean>
  /** Grows with each change made from this page. */
  readonly revision: number
  readonly members: ReadonlyMap<string, Member>
}

export const SessionContext = createContext<Session | undefined>(undefined)

export const useSession = (): Session => {
  const session = useContext(SessionContext)
  if (session === undefined) throw new Error("This component belongs inside the Dashboard.")
  return session
}
