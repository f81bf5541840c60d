const HALF = 512 * 1024

export interface Output {
  readonly text: string
  /** All that the command wrote, the omitted bytes included. */
  readonly totalBytes: number
  /** Dropped from the middle of `text`. */
  readonly omittedBytes: number
}

export const isContinuation = (byte = 0): boolean => (byte & 0xc0) === 0x80

/** How many bytes at the end begin a character that has not fully arrived. */
function incompleteBytes(bytes: Buffer): number {
  for (let count = 1; count <= Math.min(3, bytes.length); count++) {
    const byte = bytes[bytes.length - count] ?? 0
    if (isContinuation(byte)) continue
    const size = byte > 0xf4 ? 1 : byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc2 ? 2 : 1
    return size > count ? count : 0
  }
  return 0
}

/** Unread output: its first and last `half` bytes, in one allocation of at most three halves. */
export class OutputBuffer {
  readonly #half: number
  #bytes = Buffer.alloc(0)
  #length = 0
  #omitted = 0

  constructor(half = HALF) {
    this.#half = half
  }

  get allocatedBytes(): number {
    return this.#bytes.length
  }

  push(chunk: Buffer): void {
    const capacity = 3 * this.#half
    for (let start = 0; start < chunk.length; start += this.#half) {
      const piece = chunk.subarray(start, start + this.#half)
      if (this.#length + piece.length > capacity) this.#dropMiddle()
      const needed = this.#length + piece.length
      if (needed > this.#bytes.length) this.#bytes = Buffer.concat([this.#bytes], Math.min(capacity, 2 * needed))
      this.#length += piece.copy(this.#bytes, this.#length)
    }
  }

  /** Empties the buffer. Until the output `hasEnded`, an incomplete last character stays for the next call. */
  take(hasEnded: boolean): Output {
    this.#dropMiddle()
    const all = this.#bytes.subarray(0, this.#length)
    const bytes = all.subarray(0, all.length - (hasEnded ? 0 : incompleteBytes(all)))
    const output = { text: bytes.toString(), totalBytes: bytes.length + this.#omitted, omittedBytes: this.#omitted }
    this.#bytes = Buffer.from(all.subarray(bytes.length))
    this.#length = this.#bytes.length
    this.#omitted = 0
    return output
  }

  #dropMiddle(): void {
    const excess = this.#length - 2 * this.#half
    if (excess <= 0) return
    this.#bytes.copyWithin(this.#half, this.#half + excess, this.#length)
    this.#length -= excess
    this.#omitted += excess
  }
}
