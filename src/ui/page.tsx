import { type ReactElement, useEffect, useMemo, useState } from "react"
import { createRoot } from "react-dom/client"
import { connect } from "./call.ts"
import { Dashboard } from "./components/Dashboard.tsx"
import { Frame, Locked } from "./components/Frame.tsx"
import { Icon } from "./components/Icon.tsx"
import { adoptStyles } from "./styles/adopt.ts"
import { textFor } from "./text/index.ts"

/** Moves the secret out of the address bar, where a screenshot or a bookmark would keep it. */
const takeSecret = (): string | null => {
  if (location.hash.length > 1) sessionStorage.setItem("secret", location.hash.slice(1))
  history.replaceState(null, "", location.pathname)
  return sessionStorage.getItem("secret")
}

const usePreference = (name: string, fallback: string): readonly [string, (value: string) => void] => {
  const [value, setValue] = useState(() => localStorage.getItem(name) ?? fallback)
  const choose = (chosen: string): void => {
    localStorage.setItem(name, chosen)
    setValue(chosen)
  }
  return [value, choose]
}

const Page = (): ReactElement => {
  const [secret, setSecret] = useState(takeSecret)
  const [language, setLanguage] = usePreference("language", navigator.language)
  const [scheme, setScheme] = usePreference("scheme", "light dark")
  const text = textFor(language)
  const call = useMemo(() => secret && connect("/relay", secret, () => setSecret(null)), [secret])

  useEffect(() => {
    // Pasting a new run's address on the same port changes only the fragment, and loads nothing.
    window.onhashchange = () => setSecret(takeSecret())
    document.documentElement.lang = text.locale
    document.documentElement.style.colorScheme = scheme
    document.title = text.title
  }, [text, scheme])

  const switchScheme = (): void => {
    const isDark = scheme === "light dark" ? matchMedia("(prefers-color-scheme: dark)").matches : scheme === "dark"
    setScheme(isDark ? "light" : "dark")
  }

  return (
    <Frame text={text} place="page">
      {call ? (
        <Dashboard call={call}>
          <button onClick={() => setLanguage(text.locale === "en" ? "zh" : "en")}>{text.otherLanguage}</button>
          <button aria-label={text.switchTheme} title={text.switchTheme} onClick={switchScheme}>
            <Icon name="theme" />
          </button>
        </Dashboard>
      ) : (
        <Locked>
          <p>{text.openPrintedAddress}</p>
          <pre>agent-relay ui</pre>
        </Locked>
      )}
    </Frame>
  )
}

adoptStyles()
createRoot(document.body.appendChild(document.createElement("div"))).render(<Page />)
