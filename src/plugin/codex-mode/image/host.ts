import type { Agent, DshContext } from "../../dsh.ts"
import { servicesOf } from "../hostModules.ts"

export interface ImageLimits {
  readonly mediaTypes: ReadonlyArray<string>
  readonly maxImageBytes: number
  readonly maxMessageImageBytes: number
  readonly maxImagePixels: number
  readonly maxImageDimension: number
}

export interface Size {
  readonly width: number
  readonly height: number
}

export interface Encoded {
  readonly data: Uint8Array
  readonly mediaType: string
}

interface ModelRoute {
  readonly provider?: string
  readonly model?: string
}

export interface RoutedAgent extends Agent {
  readonly options?: ModelRoute
  readonly session: Agent["session"] & { requestHeader?(): { readonly config?: ModelRoute } | undefined }
}

interface Target {
  readonly displayPath: string
}

interface Services {
  fs: {
    resolve(path: string, options: { cwd?: string | undefined; signal: AbortSignal }): Promise<Target>
    stat(target: Target, signal: AbortSignal): Promise<{ readonly type: string } | undefined>
    readBytes(target: Target, signal: AbortSignal, maxBytes: number): Promise<Uint8Array>
  }
  attachments: { readonly imageLimits: ImageLimits; saveImage(image: Encoded & { name: string }): Promise<Size> }
  llm: {
    resolveModelInfo(
      provider: string,
      model: string,
      signal: AbortSignal,
    ): Promise<{ readonly inputModalities?: ReadonlyArray<string> }>
  }
  /** DSH 0.2, where a session can leave the directory in its header. */
  workingDirectory: { ensure(agent: Agent, signal: AbortSignal): Promise<string> }
}

const { service, required } = servicesOf<Services>("view_image")
export { required }

export const directoryOf = async (ctx: DshContext, agent: Agent, signal: AbortSignal) =>
  (await service(ctx, "workingDirectory")?.ensure(agent, signal)) ?? agent.session.header.cwd

/** The part of sharp, the host's image library, that is used here. */
export interface Pipeline {
  metadata(): Promise<Size & { readonly format: string; readonly autoOrient: Size }>
  autoOrient(): Pipeline
  resize(size: Size & { fit: "fill" }): Pipeline
  flatten(options: { background: string }): Pipeline
  toFormat(format: string): Pipeline
  toBuffer(): Promise<Uint8Array>
}

export type Sharp = (data: Uint8Array) => Pipeline
