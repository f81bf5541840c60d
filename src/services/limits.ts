/** Codex refuses longer input, and the envelope needs some of it. */
export const CODEX_MAX_BODY_BYTES = 1_000_000
export const MAX_BODY_BYTES = 8 * 1024 * 1024
