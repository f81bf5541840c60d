import * as Effect from "effect/Effect"
import type { Link } from "./Link.ts"
import { textInput } from "./protocol.ts"
import type { RpcError } from "./rpc.ts"

/** A link such as `[$name](path)` or `[@name](path)`, or else a `$` with the name after it. */
const MENTION = /\[[$@](?=[\w:-]+\]\s*\()|\$(?=([\w:-]+))/g

/**
 * Input in which nothing invokes a skill, as `$name` does when the user types it. Codex looks for
 * mentions in each part of the input on its own, so the text is cut after their sigils. No character changes.
 */
export const plainInput = Effect.fnUntraced(function* (
  link: Link,
  cwd: string | null | undefined,
  text: string,
): Effect.fn.Return<ReadonlyArray<object>, RpcError> {
  const mentions = [...text.matchAll(MENTION)]
  if (mentions.length === 0) return textInput(text)
  const { data } = yield* link.request("skills/list", { cwds: cwd ? [cwd] : [] })
  const skills = data.flatMap((listed) => listed.skills.map(({ name }) => name))
  const cuts = mentions
    .filter(([, name]) => name === undefined || skills.some((skill) => name.startsWith(skill)))
    .map(({ index, 0: sigil }) => index + sigil.length)
  return [0, ...cuts].flatMap((start, at) => textInput(text.slice(start, cuts[at])))
})
