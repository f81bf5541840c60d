import type { ReactElement, ReactNode } from "react"
import { type Text, TextContext, useText } from "../text/index.ts"
import { Icon } from "./Icon.tsx"

/** The element that all styles are scoped to. The data attribute makes DSH give a tab its full height. */
export const Frame = ({
  text,
  place,
  children,
}: {
  text: Text
  place: "page" | "tab"
  children: ReactNode
}): ReactElement => (
  <div className="agent-relay" data-place={place} data-conversation-composer-overlay="" lang={text.locale}>
    <TextContext.Provider value={text}>{children}</TextContext.Provider>
  </div>
)

export const Logo = (): ReactElement => (
  <span className="logo">
    <Icon name="relay" />
  </span>
)

export const Locked = ({ children }: { children: ReactNode }): ReactElement => (
  <section className="locked card">
    <Logo />
    <h1>{useText().lockedTitle}</h1>
    {children}
  </section>
)
