import * as Predicate from "effect/Predicate"
import { rename } from "node:fs/promises"
import type { FileSystem } from "./host.ts"

/** What Windows says where an ACL cannot be copied or kept: on ReFS, or with Modify rights but not WRITE_DAC. */
const isAclFailure = (error: unknown): boolean =>
  Predicate.hasProperty(error, "syscall") && /^(Get|Set)FileSecurityW$|^ReplaceFileW$/.test(String(error.syscall))

type Writer = Record<"writeText" | "editText", (...args: Array<unknown>) => Promise<unknown>>

/**
 * Repeats a write that failed on the ACL, once, with a plain rename in place of the host's Windows
 * steps. The file then inherits its directory's ACL. Gives the function that takes this out again.
 */
export const installWriteFallback = (fs: FileSystem): (() => void) => {
  const writer = fs as unknown as Writer
  const restores = (["writeText", "editText"] as const).map((name) => {
    const original = writer[name]
    const own = Object.getOwnPropertyDescriptor(fs, name)
    writer[name] = async function (this: FileSystem, ...args) {
      try {
        return await original.apply(this, args)
      } catch (error) {
        if (!isAclFailure(error) || this.internals === undefined) throw error
        // Only this one call sees the other steps, so writes that can keep their ACL still do.
        const internals = {
          ...this.internals,
          copyFileDacl: async () => {},
          replaceFile: (target: string, draft: string) => rename(draft, target),
        }
        return original.apply(Object.create(this, { internals: { value: internals } }), args)
      }
    }
    return () => (own ? Object.defineProperty(fs, name, own) : Reflect.deleteProperty(fs, name))
  })
  return () => restores.forEach((restore) => restore())
}
