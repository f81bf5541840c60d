import { basename } from "node:path"
import { messageOf } from "../../../services/Errors.ts"
import type { DshContext } from "../../dsh.ts"
import { importFromHost } from "../hostModules.ts"
import { fit } from "./fit.ts"
import { directoryOf, required, type RoutedAgent, type Sharp, type Size } from "./host.ts"

const MAX_FILE_BYTES = 128 * 1024 * 1024

interface Viewed {
  readonly path: string
  readonly original: Size
  readonly attachment: Size
}

/** An image in the history of a text-only model would fail every later request. */
async function requireVision(ctx: DshContext, agent: RoutedAgent, signal: AbortSignal): Promise<void> {
  const { provider = "", model = "" } = { ...agent.options, ...agent.session.requestHeader?.()?.config }
  const { inputModalities } = await required(ctx, "llm").resolveModelInfo(provider, model, signal)
  if (!inputModalities?.includes("image")) {
    throw new Error(`the model ${model} takes no images. Ask the user to switch to one that does.`)
  }
}

async function view(ctx: DshContext, agent: RoutedAgent, path: string, signal: AbortSignal): Promise<Viewed> {
  await requireVision(ctx, agent, signal)
  const [fs, attachments] = [required(ctx, "fs"), required(ctx, "attachments")]
  const target = await fs.resolve(path, { cwd: await directoryOf(ctx, agent, signal), signal })
  const info = await fs.stat(target, signal)
  if (info === undefined) throw new Error(`there is no file at ${target.displayPath}. Check the path.`)
  if (info.type !== "file") throw new Error("it is not a regular file. Name an image file.")
  const { default: sharp } = await importFromHost<{ default: Sharp }>(ctx, "sharp")
  const data = await fs.readBytes(target, signal, MAX_FILE_BYTES)
  const { original, ...image } = await fit(sharp, data, attachments.imageLimits)
  const attachment = await attachments.saveImage({ ...image, name: basename(target.displayPath) })
  return { path: target.displayPath, original, attachment }
}

function caption({ path, original, attachment }: Viewed): string {
  const scaled = attachment.width * attachment.height < original.width * original.height
  const shown = scaled ? `, shown scaled to ${attachment.width}x${attachment.height}` : ""
  return `${path}: ${original.width}x${original.height} pixels${shown}`
}

export function addViewImage(ctx: DshContext): void {
  ctx.tools.register({
    name: "view_image",
    description: "Look at a PNG, JPEG, WebP or GIF file. A large image is scaled down for you.",
    parameters: {
      type: "object",
      properties: { path: { type: "string", description: "The file, absolute or relative to the working directory." } },
      required: ["path"],
      additionalProperties: false,
    },
    output: {
      schema: { type: "object" },
      render(_, value) {
        const viewed = value as Viewed
        const image = { type: "image", attachment: viewed.attachment }
        return [{ type: "text", text: caption(viewed) }, image]
      },
    },
    async execute(args, { agent, signal }) {
      const path = (args as { path?: unknown } | null)?.path
      if (typeof path !== "string" || path.trim() === "")
        throw new Error("view_image needs `path`, naming an image file.")
      if (agent === undefined) throw new Error("view_image can only be called from a session.")
      return view(ctx, agent, path, signal).catch((cause: unknown) => {
        throw new Error(`Cannot view ${path}: ${messageOf(cause)}`, { cause })
      })
    },
  })
}
