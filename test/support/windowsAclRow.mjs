// A DSH row that makes the host's file system act as on Windows with a Modify-only ACL.
export const inject = ["fs"]

export function apply(ctx) {
  const denied = (syscall) => () =>
    Promise.reject(Object.assign(new Error(`${syscall} EACCES (Win32 5)`), { code: "EACCES", syscall }))
  Object.assign(ctx.fs.internals, {
    platform: "win32",
    copyFileDacl: denied("SetFileSecurityW"),
    replaceFile: denied("ReplaceFileW"),
  })
}
