const HEREDOC =
  /^\s*(?:cd\s+(?:'([^']+)'|"([^"$`\\]+)"|([\w./@+-]+))\s*&&\s*)?apply_?patch\s*<<\s*(['"]?)(\w+)\4[ \t]*\r?\n([^]*?)\r?\n\5\s*$/

/** The patch in a command that is nothing but `[cd dir &&] apply_patch <<EOF`. */
export function patchIn(cmd: string): { readonly patch: string; readonly directory: string } | undefined {
  const [, single, double, bare, , delimiter = "", patch] = HEREDOC.exec(cmd) ?? []
  if (patch === undefined || patch.split(/\r?\n/).includes(delimiter)) return undefined
  return { patch, directory: single ?? double ?? bare ?? "." }
}
