const [major = 0, minor = 0] = process.versions.node.split(".").map(Number)
if (major < 22 || (major === 22 && minor < 19)) {
  console.error(`agent-relay: Node ${process.versions.node} is too old. Run it with Node 22.19 or later.`)
  process.exit(1)
}

// Importing a built-in module as ESM evaluates all its getters, which loads yet more of them.
const fs = process.getBuiltinModule("node:fs")
const Module = process.getBuiltinModule("node:module")
const path = process.getBuiltinModule("node:path")
const { Script } = process.getBuiltinModule("node:vm")

/** A program that stays is past its start by then, and may later be killed with no chance to save. */
const SAVE_AFTER_MS = 1000

/** Success, and a task that has no answer. After an error, the cache would lack the code that matters. */
const RAN_TO_THE_END = [0, 3, 4]

type Wrapper = (exports: object, require: object, module: object, filename: string, dirname: string) => void

const unsaved = new Set<(exitCode: number) => void>()

const readCache = (file: string, stamp: Buffer): Buffer | undefined => {
  try {
    const bytes = fs.readFileSync(file)
    return stamp.equals(bytes.subarray(0, stamp.length)) ? bytes.subarray(stamp.length) : undefined
  } catch {
    return undefined
  }
}

/** A cache that cannot be written only makes the next start slower. */
const writeCache = (file: string, bytes: () => Buffer): void => {
  const draft = `${file}.${process.pid}`
  try {
    // Not recursive: `uninstall` may have just removed the package that it runs from.
    if (!fs.existsSync(path.dirname(file))) fs.mkdirSync(path.dirname(file))
    fs.writeFileSync(draft, bytes(), { flush: true })
    fs.renameSync(draft, file)
  } catch {}
}

const compile = (file: string, use: string): Wrapper => {
  // A cache is code, so it lies with the code. In the temporary directory, a sandboxed agent could replace it.
  const name = `${path.basename(file)} ${process.version} ${use}`.replace(/\W/g, "_")
  const cache = path.join(path.dirname(file), ".cache", name)
  const { ino, ctimeMs } = fs.statSync(file)
  // V8 itself compares only the length of the source.
  const stamp = Buffer.from(`${ino} ${ctimeMs}`.padEnd(64))
  const source = Module.wrap(fs.readFileSync(file, "utf8"))
  const script = new Script(source, { filename: file, cachedData: readCache(cache, stamp) })

  if (script.cachedDataRejected !== false) {
    const save = (exitCode: number): void => {
      if (unsaved.delete(save) && RAN_TO_THE_END.includes(exitCode))
        writeCache(cache, () => Buffer.concat([stamp, script.createCachedData()]))
    }
    unsaved.add(save)
    setTimeout(save, SAVE_AFTER_MS, 0).unref()
  }
  return script.runInThisContext() as Wrapper
}

/** A bundle requires all its built-in modules first. These take milliseconds to load, and most starts use few of them. */
const DEFERRED = /^node:(child_process|crypto|fs|fs\/promises|http|os|readline|stream\/consumers)$/

/** The proxy is the prototype, because the bundle copies a module's own properties but keeps its prototype. */
const deferred = (load: () => Record<PropertyKey, unknown>): object => {
  let loaded: Record<PropertyKey, unknown> | undefined
  return Object.create(new Proxy({}, { get: (_, name) => (loaded ??= load())[name] })) as object
}

/**
 * Runs a CommonJS bundle with V8's code caches from an earlier run of the same `use`. Node's own
 * cache is made before a module runs, and so lacks the functions that each start then has to compile.
 */
export const launch = (entry: string, use: string): void => {
  const requireNow = Module.createRequire(entry)
  const requireBuiltin = (id: string): unknown =>
    DEFERRED.test(id) ? deferred(() => requireNow(id) as Record<PropertyKey, unknown>) : requireNow(id)
  const chunks = new Map<string, { readonly exports: object }>()

  const load = (file: string): object => {
    const loaded = chunks.get(file)
    if (loaded !== undefined) return loaded.exports
    const chunk = { exports: {} }
    chunks.set(file, chunk)
    const directory = path.dirname(file)
    const require = (id: string): unknown => (id.startsWith(".") ? load(path.join(directory, id)) : requireBuiltin(id))
    compile(file, use)(chunk.exports, require, chunk, file, directory)
    return chunk.exports
  }

  process.on("exit", (exitCode) => unsaved.forEach((save) => save(exitCode)))
  load(entry)
}
