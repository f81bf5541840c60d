import { messageOf } from "../../../services/Errors.ts"
import type { Catalog, Choice } from "../../../ui/settings/contract.ts"
import { type Host, required } from "./host.ts"

const choiceOf = ({ id, name }: Choice): Choice => ({ id, name })

/** DSH's models and presets as they are now. A provider that fails does not hide the others. */
export const readCatalog = async (host: Host): Promise<Catalog> => {
  const llm = required(host, "llm")
  const failures: Array<string> = []
  const modelsOf = async ({ id }: Choice): Promise<Catalog["providers"][number]["models"]> => {
    try {
      const models = (await llm.listModels(id)).map(async (model) => {
        const { reasoning } = await llm.resolveModelInfo(id, model.id)
        return { ...choiceOf(model), efforts: reasoning?.efforts.map(choiceOf) ?? [] }
      })
      return await Promise.all(models)
    } catch (error) {
      failures.push(`${id}: ${messageOf(error)}`)
      return []
    }
  }
  const providers = llm.listProviders().map(async (each) => ({ ...choiceOf(each), models: await modelsOf(each) }))
  const presets = (await host.get("agentPresets")?.list()) ?? []
  return {
    providers: await Promise.all(providers),
    presets: presets.map((preset) => ({ ...choiceOf(preset), isBroken: preset.broken !== undefined })),
    failures,
  }
}
