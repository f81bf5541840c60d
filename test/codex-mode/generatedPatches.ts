import type { Random } from "../support/random.ts"

export type Files = Record<string, string>

const WORDS = [
  "alpha",
  "beta",
  "  gamma",
  "delta  ",
  "",
  "",
  "\tx = 'a - b'",
  "say “hi” — ok",
  "naïve 世界",
  "}",
  "*** End Patch",
  "@@ x",
  "+plus",
]

const loosened = (line: string, random: Random): string =>
  random.chance(0.85)
    ? line
    : random.pick([`${line} `, line.trim(), `  ${line}`, line.replace(/[“”]/g, '"').replace("—", "-"), `${line}?`])

function chunksFor(lines: string[], random: Random): string[] {
  const patch: string[] = []
  for (let at = 0, count = 1 + random.below(3); count > 0 && at < lines.length; count--) {
    const start = at + random.below(lines.length - at)
    const anchor = start > at && random.chance(0.3) ? lines[at + random.below(start - at)] : undefined
    if (anchor?.trim()) patch.push(`@@ ${loosened(anchor, random)}`)
    else if (patch.length > 0 || random.chance(0.8)) patch.push("@@")
    at = Math.min(lines.length, start + 1 + random.below(4))
    for (const line of lines.slice(start, at)) {
      if (random.chance(0.25)) patch.push(`+${random.pick(WORDS)}`)
      patch.push(line === "" && random.chance(0.3) ? "" : random.pick([" ", " ", "-"]) + loosened(line, random))
    }
    if (random.chance(0.3)) patch.push(`+${random.pick(WORDS)}`)
    if (random.chance(0.1)) patch.push("")
    if (random.chance(at === lines.length ? 0.4 : 0.03)) patch.push("*** End of File")
  }
  return random.chance(0.15) || patch.length === 0 ? [...patch, "@@", "+appended"] : patch
}

/** Files and a patch for them, often a little off. It avoids the cases in which the tool means to differ from Codex. */
export function generateCase(random: Random): { files: Files; patch: string } {
  const files: Files = {}
  const body: string[] = []
  for (const name of ["a.txt", "dir/b é.txt", "c.txt"].slice(0, 1 + random.below(3))) {
    const lines = Array.from({ length: random.below(10) }, () => random.pick(WORDS))
    const endings = random.pick([["\n"], ["\n"], ["\r\n"], ["\n", "\r\n"]])
    const content = lines.map((line) => line + random.pick(endings)).join("")
    const kind = random.pick(["update", "update", "update", "move", "add", "delete"])
    if (random.chance(kind === "add" ? 0.3 : 0.97)) files[name] = content
    if (kind === "add") body.push(`*** Add File: ${name}`, ...lines.map((line) => `+${line}`))
    else if (kind === "delete") body.push(`*** Delete File: ${name}`)
    else
      body.push(
        `*** Update File: ${name}`,
        ...(kind === "move" ? [`*** Move to: moved/${name}`] : []),
        ...chunksFor(lines, random),
      )
  }
  if (random.chance(0.15)) {
    const stray = random.pick([
      "",
      "@@",
      "stray",
      "\\ No newline at end of file",
      "*** End of File",
      "@@ -1,2 +1,2 @@",
      "  *** Delete File: z",
    ])
    body.splice(random.below(body.length + 1), 0, stray)
  }
  const lines = [random.pick(["*** Begin Patch", "*** Begin Patch", " *** Begin Patch "]), ...body, "*** End Patch"]
  const [before, after] = random.chance(0.1)
    ? random.pick([
        ["<<'EOF'", "EOF"],
        ["```", "```"],
      ])
    : ["", ""]
  return { files, patch: [before, ...lines, after].join(random.chance(0.1) ? "\r\n" : "\n") }
}
