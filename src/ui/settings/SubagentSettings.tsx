import { type FormEvent, type ReactElement, useEffect, useState } from "react"
import { type Catalog, LIMITS, type Saved, type SubagentType } from "./contract.ts"
import { Refusal } from "../call.ts"
import { type ClientContext, dshLanguage, useDshLanguage } from "../dsh.ts"
import { Conflict, fetchCatalog, fetchTypes, putTypes } from "./api.ts"
import { settingsTextFor } from "./text.ts"
import { TypeCard } from "./TypeCard.tsx"

interface Draft {
  readonly revision: string
  readonly rows: ReadonlyArray<{ readonly type: SubagentType; readonly isNew: boolean }>
  readonly state?: "unsaved" | "saved"
}

const draftOf = ({ revision, types }: Saved): Draft => ({
  revision,
  rows: types.map((type) => ({ type, isNew: false })),
})

const SubagentSettings = (): ReactElement => {
  const language = useDshLanguage()
  const text = settingsTextFor(language)
  const [draft, setDraft] = useState<Draft>()
  const [catalog, setCatalog] = useState<Catalog>()
  const [error, setError] = useState<unknown>()
  const [isSaving, setIsSaving] = useState(false)

  const attempt = <A,>(request: Promise<A>, use: (value: A) => void): Promise<void> => {
    setError(undefined)
    return request.then(use, setError)
  }
  const reload = (): void => void attempt(fetchTypes(), (saved) => setDraft(draftOf(saved)))
  const refresh = (): void => void attempt(fetchCatalog(), setCatalog)
  useEffect(() => {
    reload()
    refresh()
  }, [])

  const rows = draft?.rows ?? []
  const edit = (edited: Draft["rows"]): void => setDraft(draft && { ...draft, rows: edited, state: "unsaved" })
  const save = (event: FormEvent): void => {
    event.preventDefault()
    if (draft === undefined) return
    setIsSaving(true)
    const request = putTypes({ revision: draft.revision, types: rows.map(({ type }) => type) })
    void attempt(request, (saved) => setDraft({ ...draftOf(saved), state: "saved" })).then(() => setIsSaving(false))
  }
  const problem =
    error instanceof Conflict ? text.conflict : error instanceof Refusal ? error.message : text.unreachable

  return (
    <form className="agent-relay" data-place="settings" lang={language} onSubmit={save}>
      <fieldset disabled={isSaving}>
        <header>
          <h1>{text.title}</h1>
          <span className="controls">
            <button type="button" onClick={refresh}>
              {text.refresh}
            </button>
            <button
              type="button"
              disabled={!draft || rows.length >= LIMITS.types}
              onClick={() => edit([...rows, { type: { id: "", name: "", description: "" }, isNew: true }])}
            >
              {text.add}
            </button>
          </span>
        </header>
        <p className="hint">{text.intro}</p>
        {catalog?.failures.map((failure) => (
          <p key={failure} className="notice" data-tone="warn">
            {failure}
          </p>
        ))}
        {rows.map((row, index) => (
          <TypeCard
            key={index}
            {...row}
            text={text}
            catalog={catalog}
            isIdTaken={rows.some((other) => other !== row && other.type.id === row.type.id)}
            onChange={(type) => edit(rows.with(index, { ...row, type }))}
            onRemove={() => edit(rows.toSpliced(index, 1))}
          />
        ))}
        <footer>
          {error !== undefined && (
            <p className="notice" data-tone="bad" role="alert">
              {problem}
            </p>
          )}
          <span className="hint" role="status">
            {draft?.state && text[draft.state]}
          </span>
          <span className="controls">
            <button type="button" onClick={reload}>
              {text.reload}
            </button>
            <button className="primary" disabled={draft?.state !== "unsaved"}>
              {text.save}
            </button>
          </span>
        </footer>
      </fieldset>
    </form>
  )
}

/** Adds the page if Codex mode's row is enabled, also when its types cannot be read: the page then says why. */
export const addSubagentSettings = (ctx: ClientContext): void => {
  const entry = {
    name: "settings.section",
    id: "codex-subagent",
    order: 25,
    label: () => settingsTextFor(dshLanguage()).title,
  }
  const show = (): unknown => ctx.slots.inject(entry.name, () => ctx.slots.register(entry, SubagentSettings))
  fetchTypes().then(show, (error: unknown) => error instanceof Refusal && show())
}
