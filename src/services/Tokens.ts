export const TOKEN_PATTERN = /^[\x21-\x7e]+$/

/** The token in a file's bytes. Throws an error that names the file, and never the token. */
export const parseToken = (file: string, bytes: Uint8Array): string => {
  const token = new TextDecoder().decode(bytes).trim()
  if (TOKEN_PATTERN.test(token)) return token
  throw new Error(
    token === ""
      ? `${file} is empty; put the token in it`
      : `${file} must hold only the token, on one line, saved as UTF-8 or ASCII`,
  )
}
