import * as Schema from "effect/Schema"

// What operations take, and the limits on it.

const MAX_RECIPIENTS = 1000

export const key = Schema.optionalKey
export const between = (minimum: number, maximum: number): Schema.Int =>
  Schema.Int.check(Schema.isBetween({ minimum, maximum }))
export const line = (maxLength: number): Schema.String =>
  Schema.String.check(
    Schema.makeFilter((text) => {
      if (text.length > maxLength) return `Expected at most ${maxLength} characters`
      return /\p{Cc}/u.test(text.trim()) ? "Expected one line of text" : true
    }),
  )
export const filled = Schema.makeFilter<string>((text) => /\S/.test(text) || "Expected some text, but it is empty")
export const Name = line(512).check(filled)
export const Body = Schema.String.check(filled)
export const Query = key(line(512))
export const Ids = Schema.Array(Name).check(
  Schema.makeFilter(
    (ids) => (ids.length > 0 && ids.length <= MAX_RECIPIENTS) || `Expected 1 to ${MAX_RECIPIENTS} entries`,
  ),
)
export const RequestId = key(Name.annotate({ description: "Repeat it to retry safely" }))
export const Nothing = Schema.Struct({})
