import type { Encoded, ImageLimits, Sharp, Size } from "./host.ts"

const SIGNATURE = /^(\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF[^]{4}WEBP)/
/** Lossless first, which keeps the text of a screenshot sharp. */
const FORMATS = ["png", "jpeg", "webp"]
const SHRINK = 0.7

/** The image as the host accepts it: untouched if it fits, else as large as the limits allow. */
export async function fit(sharp: Sharp, data: Uint8Array, limits: ImageLimits): Promise<Encoded & { original: Size }> {
  // sharp also opens SVG, which can refer to other files.
  if (!SIGNATURE.test(Buffer.from(data.subarray(0, 12)).toString("latin1"))) {
    throw new Error("it is not a PNG, JPEG, WebP or GIF image. Convert it to one of those first.")
  }
  const { format: given, autoOrient: original } = await sharp(data).metadata()
  const { width, height } = original
  const maxBytes = Math.min(limits.maxImageBytes, limits.maxMessageImageBytes)
  const accepted = (format: string) => limits.mediaTypes.includes(`image/${format}`)
  let scale = Math.min(
    1,
    limits.maxImageDimension / Math.max(width, height),
    Math.sqrt(limits.maxImagePixels / (width * height)),
  )
  if (scale === 1 && data.length <= maxBytes && accepted(given)) return { data, mediaType: `image/${given}`, original }

  const formats = FORMATS.filter((format) => accepted(format) && !(given === "jpeg" && format === "png"))
  // The small addend keeps a rounding error from costing a pixel.
  const scaled = (side: number) => Math.max(1, Math.floor(side * scale + 1e-6))
  for (; scale * Math.max(width, height) >= 1; scale *= SHRINK) {
    for (const format of formats) {
      const resized = sharp(data)
        .autoOrient()
        .resize({ width: scaled(width), height: scaled(height), fit: "fill" })
      const encoded = await (format === "jpeg" ? resized.flatten({ background: "white" }) : resized)
        .toFormat(format)
        .toBuffer()
      if (encoded.length <= maxBytes) return { data: encoded, mediaType: `image/${format}`, original }
    }
  }
  throw new Error("no size of it meets DSH's image limits. Raise them in the attachment row of the profile.")
}
