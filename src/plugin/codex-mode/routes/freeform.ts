import { APPLY_PATCH_GRAMMAR } from "../patch/grammar.ts"
import type { PiContext, PiModel, PiProvider, PiTool } from "./host.ts"

const constrainedSampling = { type: "grammar", variants: { openai_lark: APPLY_PATCH_GRAMMAR } }

// Another plugin's tool of this name may take something other than the bare patch.
const constrain = (tool: PiTool) =>
  tool.name === "apply_patch" && String(tool.parameters.required) === "input" ? { ...tool, constrainedSampling } : tool

const withGrammar = (context: PiContext): PiContext => ({
  ...context,
  ...(context.tools && { tools: context.tools.map(constrain) }),
  messages: context.messages.map((message) =>
    message.toolsAdded ? { ...message, toolsAdded: message.toolsAdded.map(constrain) } : message,
  ),
})

const takingGrammar = (model: PiModel) => ({
  ...model,
  compat: { ...model.compat, supportsOpenAIGrammarTools: true },
})

/** Sends `apply_patch` to these models as a custom tool. pi-ai hands its text to DSH as `{ input }`, and replays it as text. */
export const withFreeformPatch = (provider: PiProvider, isFreeform: (id: string) => boolean): PiProvider => ({
  ...provider,
  getModels: () => provider.getModels().map((model) => (isFreeform(model.id) ? takingGrammar(model) : model)),
  streamSimple: (model, context, options) =>
    provider.streamSimple(model, isFreeform(model.id) ? withGrammar(context) : context, options),
})
