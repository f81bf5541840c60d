import { createContext, useContext } from "react"
import { en } from "./en.ts"
import { zh } from "./zh.ts"

export type Text = typeof en

export const textFor = (language: string): Text => (/^zh\b/i.test(language) ? zh : en)

export const TextContext = createContext(en)
export const useText = (): Text => useContext(TextContext)

/** The time of day, with the date unless it is today's. */
export const formatTime = ({ locale }: Text, iso: string): string => {
  const time = new Date(iso)
  const isToday = time.toDateString() === new Date().toDateString()
  return time.toLocaleString(locale, { dateStyle: isToday ? undefined : "medium", timeStyle: "short" })
}

/** Spells out the characters that would hide or reorder text, so that what is approved is what was read. */
export const revealed = (text: string): string =>
  text.replace(
    /(?![\t\n]|\r\n)[\p{Cc}\p{Bidi_Control}]/gu,
    (hidden) => `\\u${hidden.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )
