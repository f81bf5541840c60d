import type { ReactElement } from "react"
import { BUILT_IN, type Catalog, type Choice, ID_PATTERN, LIMITS, type Pins, type SubagentType } from "./contract.ts"
import type { SettingsText } from "./text.ts"

interface Props {
  readonly text: SettingsText
  readonly type: SubagentType
  readonly catalog: Catalog | undefined
  /** Only a type that has never been saved can change its id. */
  readonly isNew: boolean
  readonly isIdTaken: boolean
  readonly onChange: (type: SubagentType) => void
  readonly onRemove: () => void
}

/** What is inherited is unknown until a parent calls, so the choices under it are those of every candidate. */
const choicesFor = (catalog: Catalog | undefined, pins: Pins): Record<keyof Pins, ReadonlyArray<Choice>> => {
  const within = <A extends Choice>(all: ReadonlyArray<A>, id: string | undefined): ReadonlyArray<A> =>
    all.filter((choice) => id === undefined || choice.id === id)
  const provider = catalog?.providers ?? []
  const model = within(provider, pins.provider).flatMap(({ models }) => models)
  const reasoningEffort = within(model, pins.model).flatMap(({ efforts }) => efforts)
  return { provider, model, reasoningEffort, preset: catalog?.presets.filter(({ isBroken }) => !isBroken) ?? [] }
}

/** Drops the model and the effort if a new provider or model does not have them. */
const repinned = (catalog: Catalog | undefined, type: SubagentType, pin: keyof Pins, id: string): SubagentType => {
  const dependents = {
    provider: ["model", "reasoningEffort"],
    model: ["reasoningEffort"],
    reasoningEffort: [],
    preset: [],
  } as const
  let next: SubagentType = { ...type, [pin]: id || undefined }
  for (const dependent of dependents[pin]) {
    const kept = next[dependent]
    if (!choicesFor(catalog, next)[dependent].some((choice) => choice.id === kept))
      next = { ...next, [dependent]: undefined }
  }
  return next
}

export const TypeCard = ({ text, type, catalog, isNew, isIdTaken, onChange, onRemove }: Props): ReactElement => {
  const builtIn = isNew ? undefined : BUILT_IN.find(({ id }) => id === type.id)
  const choices = choicesFor(catalog, type)

  const select = (pin: keyof Pins): ReactElement => {
    const names = new Map(choices[pin].map(({ id, name }) => [id, name ?? id]))
    const pinned = type[pin]
    if (pinned && !names.has(pinned)) names.set(pinned, catalog ? text.unavailable(pinned) : pinned)
    return (
      <label>
        {text[pin]}
        <select
          aria-label={text[pin]}
          value={pinned ?? ""}
          onChange={({ target }) => onChange(repinned(catalog, type, pin, target.value))}
        >
          <option value="">{text.inherit}</option>
          {[...names].map(([id, name]) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </select>
      </label>
    )
  }

  return (
    <section className="card" role="group" aria-label={isNew ? text.newType : type.id}>
      <header>
        <strong>{isNew ? text.newType : type.id}</strong>
        {builtIn && <span className="tag">{text.builtIn}</span>}
        <span className="controls">
          <button type="button" className="quiet" onClick={builtIn ? () => onChange(builtIn) : onRemove}>
            {builtIn ? text.reset : text.remove}
          </button>
        </span>
      </header>
      {isNew && (
        <label className="wide">
          {text.id}
          <input
            autoFocus
            required
            pattern={ID_PATTERN}
            title={text.idRule}
            placeholder={text.idRule}
            ref={(input) => input?.setCustomValidity(isIdTaken ? text.idTaken : "")}
            value={type.id}
            onChange={({ target }) => onChange({ ...type, id: target.value })}
          />
        </label>
      )}
      <label className="wide">
        {text.name}
        <input
          required
          pattern=".*\S.*"
          maxLength={LIMITS.name}
          value={type.name}
          onChange={({ target }) => onChange({ ...type, name: target.value })}
        />
      </label>
      <label className="wide">
        {text.description}
        <textarea
          required
          rows={2}
          aria-label={text.description}
          maxLength={LIMITS.description}
          placeholder={text.descriptionHint}
          value={type.description}
          onChange={({ target }) => onChange({ ...type, description: target.value })}
        />
      </label>
      {select("provider")}
      {select("model")}
      {select("reasoningEffort")}
      {select("preset")}
    </section>
  )
}
