import { shellQuote } from "../layers/packageFiles.ts"

/** Drops a BOM and line ends, as the relay does when it reads a token. */
const ONLY_THE_TOKEN = "LC_ALL=C tr -cd '[:graph:]'"

export const tokenFromFile = (file: string): string => `"$(${ONLY_THE_TOKEN} < ${shellQuote(file)})"`
export const TOKEN_FROM_ENVIRONMENT = `"$(printf %s "$AGENT_RELAY_TOKEN" | ${ONLY_THE_TOKEN})"`

/**
 * The header goes through stdin, because other users can read a process's arguments.
 * Unless told not to, curl sends even a call to loopback through a configured proxy.
 */
export const curlCommand = (url: string, token: string, call: object): string =>
  `printf 'Authorization: Bearer %s' ${token} | curl -sS --noproxy '*' -H @- -d ${shellQuote(JSON.stringify(call))} ${shellQuote(url)}`
