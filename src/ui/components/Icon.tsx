import type { ReactElement } from "react"

const paths = {
  relay: "M3 5h10m-3-3 3 3-3 3m3 3H3m3-3-3 3 3 3",
  arrow: "M2.5 8h11m-4-4 4 4-4 4",
  pause: "M5.5 3.5v9m5-9v9",
  play: "M5 3v10l8-5z",
  close: "m4 4 8 8m0-8-8 8",
  clock: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2m0 3v3l2 1.5",
  theme: "M13.5 9.5a5.8 5.8 0 1 1-7-7 5 5 0 0 0 7 7",
}

export const Icon = ({ name }: { name: keyof typeof paths }): ReactElement => (
  <svg viewBox="0 0 16 16" aria-hidden>
    <path d={paths[name]} />
  </svg>
)
