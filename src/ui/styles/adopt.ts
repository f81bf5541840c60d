import settings from "../settings/settings.css?text"
import base from "./base.css?text"
import layout from "./layout.css?text"
import mail from "./mail.css?text"

/** Adds the styles, and gives their removal. Every rule is nested in one class, so none can reach the host's page. */
export const adoptStyles = (): (() => void) => {
  const sheet = new CSSStyleSheet()
  sheet.replaceSync(`.agent-relay { ${base}${layout}${mail}${settings} }`)
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet]
  return () => {
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((other) => other !== sheet)
  }
}
