import { type FormEvent, type ReactElement, useMemo, useState } from "react"
import { connect, Refusal } from "./call.ts"
import { Dashboard } from "./components/Dashboard.tsx"
import { Frame, Locked } from "./components/Frame.tsx"
import { Problem } from "./components/Problem.tsx"
import { type ClientContext, dshLanguage, useDshLanguage } from "./dsh.ts"
import { usePolled } from "./polling.ts"
import { textFor, useText } from "./text/index.ts"

const ROUTE = "/agent-relay"
const TOKEN_KEY = "agent-relay.token"

/** While the relay's row is disabled, DSH answers with its own page, which is not JSON. */
const findTokenFile = async (): Promise<string> => {
  const answer = (await (await fetch(ROUTE)).json()) as { tokenFile: string } | { error: { message: string } }
  if ("error" in answer) throw new Refusal(answer.error.message)
  return answer.tokenFile
}

const TokenForm = ({
  wasRefused,
  onToken,
}: {
  wasRefused: boolean
  onToken: (token: string) => void
}): ReactElement => {
  const text = useText()
  const tokenFile = usePolled(findTokenFile, 0)
  const [typed, setTyped] = useState("")
  const submit = (event: FormEvent): void => {
    event.preventDefault()
    onToken(typed.trim())
  }
  return (
    <Locked>
      <p>{text.askForToken}</p>
      <pre>{tokenFile.value}</pre>
      <form onSubmit={submit}>
        <input
          type="password"
          autoComplete="off"
          required
          pattern="\s*[!-~]+\s*"
          aria-label={text.token}
          placeholder={text.token}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <button className="primary">{text.unlock}</button>
      </form>
      <Problem error={tokenFile.error ?? (wasRefused ? new Refusal(text.wrongToken) : undefined)} />
    </Locked>
  )
}

const RelayTab = (): ReactElement => {
  const text = textFor(useDshLanguage())
  const [token, setToken] = useState(() => localStorage.getItem(TOKEN_KEY))
  const [wasRefused, setWasRefused] = useState(false)
  const remember = (given: string): void => {
    localStorage.setItem(TOKEN_KEY, given)
    setToken(given)
  }
  const forget = (isRefusal: boolean): void => {
    localStorage.removeItem(TOKEN_KEY)
    setToken(null)
    setWasRefused(isRefusal)
  }
  const call = useMemo(() => token && connect(ROUTE, token, () => forget(true)), [token])
  return (
    <Frame text={text} place="tab">
      {call ? (
        <Dashboard call={call}>
          <button onClick={() => forget(false)}>{text.lock}</button>
        </Dashboard>
      ) : (
        <TokenForm wasRefused={wasRefused} onToken={remember} />
      )}
    </Frame>
  )
}

/** Adds the tab if the relay's row is enabled, also when the relay cannot start: the tab then says why. */
export const addRelayTab = (ctx: ClientContext): void => {
  const name = "conversation.view"
  const entry = { name, id: "agent-relay", order: 50, label: () => textFor(dshLanguage()).tab }
  const add = (): unknown => ctx.slots.inject(name, () => ctx.slots.register(entry, RelayTab))
  findTokenFile().then(add, (error: unknown) => error instanceof Refusal && add())
}
