// What a harness reports about a conversation's turns. These are facts: what they mean for a task is decided elsewhere.

/** Work that can go on after the turn that started it has ended. */
export interface Background {
  readonly id: string
  readonly kind: "command" | "subagent" | "goal"
  readonly label: string
}

export type TurnInput =
  | { readonly _tag: "Relayed"; readonly attemptId: string }
  /** The conversation's person, or an agent that reached it by another route than the relay. */
  | { readonly _tag: "Person" }
  /** News of background work: a goal's next round, a subagent's report, a command's end. */
  | { readonly _tag: "Background"; readonly id: string; readonly ended: boolean }

export interface Turn<Input = TurnInput> {
  readonly id: string
  readonly status: "running" | "completed" | "failed" | "interrupted"
  readonly cause?: string | undefined
  /** In the order in which they entered the turn. */
  readonly inputs: ReadonlyArray<Input>
  /** What the program shows its user as the result, once for each time that the model came to an end. */
  readonly results: ReadonlyArray<string>
  /** The harness may have thrown away an answer that the model was giving as further input came. */
  readonly droppedText?: boolean
  /** Grows while the turn is getting somewhere. */
  readonly steps: number
  /** The background work that it started. `open` work had not reported back when the turn ended. */
  readonly started: ReadonlyArray<Background & { readonly open: boolean }>
  /** The turn was not watched from its start, so `started` may hold work of earlier turns. */
  readonly isGuessed: boolean
}

/** A conversation at one moment. */
export interface Activity {
  /** Oldest first, up to the latest. Only the last can be running. */
  readonly turns: ReadonlyArray<Turn>
  /** The ids of the background work that is running now. */
  readonly running: ReadonlyArray<string>
}
