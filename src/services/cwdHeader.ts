/** Says where an HTTP caller calls from, and so gives it a project. Its value is percent-encoded, as in a URL. */
export const CWD_HEADER = "agent-relay-cwd"

/** A process whose directory was removed has none. */
export const workingDirectory = (): string | undefined => {
  try {
    return process.cwd()
  } catch {
    return undefined
  }
}
