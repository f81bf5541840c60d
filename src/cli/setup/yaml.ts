import * as Predicate from "effect/Predicate"
import * as Yaml from "yaml"
import { asTable, endingInNewline, type Format, sameValue, writeJson } from "./formats.ts"

/** Begins the value of a `!!js` expression, which only DSH can evaluate. */
export const EXPRESSION = "!!js:"

const expression: Yaml.ScalarTag = {
  tag: "tag:yaml.org,2002:js",
  resolve: (source) => {
    const path = /^dshHomePath\((["'])([^"']*)\1\)$/.exec(source.trim())?.[2]
    return path === undefined ? EXPRESSION + encodeURIComponent(source) : `$DSH_HOME/${path}`
  },
}

/** YAML and DSH end a line at a lone CR too, where this library would read on in a comment. */
const withLineFeeds = (text: string): string => text.replace(/\r(?!\n)/g, "\n")

const parse = (text: string): unknown =>
  Yaml.parse(withLineFeeds(text), { customTags: [expression], logLevel: "error" })

const appendItems = (text: string, wanted: unknown): string => {
  const present = parse(text)
  const added = Array.isArray(wanted) ? wanted.slice(Array.isArray(present) ? present.length : 0) : wanted
  const indent = /^ *(?=- )/m.exec(text)?.[0] ?? ""
  const items = Yaml.stringify(added, { lineWidth: 0 }).replace(/^(?=.)/gm, indent)
  return endingInNewline(text.replace(/^\[\][ \t]*(\r?\n|$)/m, "")) + items
}

/** A comment above the item may be the file's heading, so it stays. */
const deleteItem = (document: Yaml.Document, path: ReadonlyArray<unknown>, index: number): void => {
  const [item, next] = [index, index + 1].map((at) => document.getIn([...path, at], true))
  const heir = Yaml.isNode(next) ? next : index === 0 ? document : undefined
  if (Yaml.isNode(item) && item.commentBefore) {
    if (heir) heir.commentBefore = [item.commentBefore, heir.commentBefore].filter(Boolean).join("\n")
    else document.comment = [item.commentBefore, document.comment].filter(Boolean).join("\n")
  }
  document.deleteIn([...path, index])
}

/** Touches only the nodes whose value changes, so the others keep their comments, quotes and tags. */
const update = (document: Yaml.Document, path: ReadonlyArray<unknown>, present: unknown, wanted: unknown): void => {
  if (sameValue(present, wanted)) return
  if (Array.isArray(present) && Array.isArray(wanted) && wanted.length < present.length) {
    for (const [index, item] of [...present.entries()].toReversed()) {
      if (!wanted.some((kept) => sameValue(kept, item))) deleteItem(document, path, index)
    }
  } else if (Array.isArray(present) && Array.isArray(wanted)) {
    wanted.forEach((item, index) => update(document, [...path, index], present[index], item))
  } else if (Predicate.isObject(present) && Predicate.isObject(wanted)) {
    for (const key of Object.keys({ ...present, ...wanted })) {
      if (key in wanted) update(document, [...path, key], asTable(present)[key], wanted[key])
      else document.deleteIn([...path, key])
    }
  } else {
    const old = document.getIn(path, true)
    const node = document.createNode(wanted)
    document.setIn(path, Yaml.isNode(old) ? Object.assign(node, { comment: old.comment }) : node)
  }
}

const updateNodes = (text: string, wanted: unknown): string => {
  const document = Yaml.parseDocument(withLineFeeds(text))
  update(document, [], parse(text), wanted)
  return document.toString({ lineWidth: 0, flowCollectionPadding: false })
}

const keepJson = (text: string, wanted: unknown): string => (JSON.parse(text) ? writeJson(text, wanted) : text)

export const yaml: Format = { name: "YAML", parse, writers: [appendItems, keepJson, updateNodes] }
