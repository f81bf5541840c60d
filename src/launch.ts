// Importing a built-in module as ESM evaluates all its getters, which loads yet more of them.
const fs = process.getBuiltinModule("node:fs")
const Module = process.getBuiltinModule("node:module")
const path = process.getBuiltinModule("node:path")
const { Script } = process.getBuiltinModule("node:vm")

/** A program that stays is past its start by then, and may later be killed with no chance to save. */
const SAVE_AFTER_MS = 1000

type Wrapper = (exports: object, require: object, module: object, filename: string, dirname: string) => void

const unsaved = new Set<(exitCode: number) => void>()

/** The cache is code, and lies in a directory that other users may reach. */
const readCache = (file: string, stamp: Buffer): Buffer | undefined => {
  try {
    const descriptor = fs.openSync(file, "r")
    const isOwn = fs.fstatSync(descriptor).uid === (process.getuid?.() ?? 0)
    const bytes = fs.readFileSync(descriptor)
    fs.closeSync(descriptor)
    return isOwn && stamp.equals(bytes.subarray(0, stamp.length)) ? bytes.subarray(stamp.length) : undefined
  } catch {
    return undefined
  }
}

/** A cache that cannot be written only makes the next start slower. */
const writeCache = (file: string, bytes: Buffer): void => {
  const draft = `${file}.${process.pid}`
  try {
    fs.writeFileSync(draft, bytes, { flag: "wx", mode: 0o600, flush: true })
    fs.renameSync(draft, file)
  } catch {}
}

const compile = (file: string, cache: string | undefined): InstanceType<typeof Script> => {
  const { ino, ctimeMs } = fs.statSync(file)
  // V8 itself compares only the length of the source.
  const stamp = Buffer.from(`${ino} ${ctimeMs}`.padEnd(64))
  const cachedData = cache === undefined ? undefined : readCache(cache, stamp)
  const script = new Script(Module.wrap(fs.readFileSync(file, "utf8")), { filename: file, cachedData })
  if (cache === undefined || script.cachedDataRejected === false) return script

  const save = (exitCode: number): void => {
    if (unsaved.delete(save) && exitCode === 0) writeCache(cache, Buffer.concat([stamp, script.createCachedData()]))
  }
  unsaved.add(save)
  setTimeout(save, SAVE_AFTER_MS, 0).unref()
  return script
}

/**
 * Runs a CommonJS bundle with V8's code caches from an earlier run of the same `use`. Node's own
 * cache is made before a module runs, and so lacks the functions that each start then has to compile.
 */
export const launch = (entry: string, use: string): void => {
  const { directory } = Module.enableCompileCache()
  const requireBuiltin = Module.createRequire(entry)
  const chunks = new Map<string, { readonly exports: object }>()

  const load = (file: string): object => {
    const loaded = chunks.get(file)
    if (loaded !== undefined) return loaded.exports
    const chunk = { exports: {} }
    chunks.set(file, chunk)
    const name = `${file} ${use} ${process.version} ${process.getuid?.()}`.replace(/\W/g, "_").slice(-200)
    const run = compile(file, directory && path.join(directory, name)).runInThisContext() as Wrapper
    const require = (id: string): unknown =>
      id.startsWith(".") ? load(path.join(path.dirname(file), id)) : requireBuiltin(id)
    run(chunk.exports, require, chunk, file, path.dirname(file))
    return chunk.exports
  }

  process.on("exit", (exitCode) => unsaved.forEach((save) => save(exitCode)))
  load(entry)
}
