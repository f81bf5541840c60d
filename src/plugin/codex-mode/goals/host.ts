import type { DshContext } from "../../dsh.ts"

// The part of DSH through which goal rounds are explained to the model.

interface PromptContext {
  get(name: "systemPrompt"): { section(section: { name: string; order: number; text: string }): unknown } | undefined
}

export const promptContext = (ctx: DshContext): PromptContext => ctx as unknown as PromptContext
