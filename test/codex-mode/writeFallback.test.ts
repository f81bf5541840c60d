import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { expect, it } from "vitest"
import { using } from "../support/cleanup.ts"
import { realCodexMode } from "../support/codexMode.ts"

it("rescues apply_patch, write and edit where the ACL cannot be copied, while the row is on", async () => {
  const acl = {
    insert: [{ id: "acl", name: pathToFileURL(join(import.meta.dirname, "../support/windowsAclRow.mjs")).href }],
  }
  const dsh = await using(realCodexMode({ rows: [acl] }))
  const file = join(dsh.cwd, "note.txt")
  const content = () => readFileSync(file, "utf8")
  writeFileSync(file, "one\n")

  await dsh.callTool(await dsh.open("Codex"), "apply_patch", {
    input: "*** Begin Patch\n*** Update File: note.txt\n@@\n-one\n+two\n*** End Patch",
  })
  expect(content()).toBe("two\n")
  const standard = await dsh.open("Standard", { agentPreset: "standard" })
  await dsh.callTool(standard, "read", { file_path: file })
  await dsh.callTool(standard, "edit", { file_path: file, old_string: "two", new_string: "three" })
  expect(content()).toBe("three\n")
  await dsh.callTool(standard, "write", { file_path: file, content: "four\n" })
  expect(content()).toBe("four\n")

  await dsh.restart("SIGTERM", () => dsh.home.writePatch([acl]))
  await dsh.callTool(standard, "read", { file_path: file })
  expect([await dsh.callTool(standard, "write", { file_path: file, content: "five\n" }), content()]).toEqual([
    expect.stringContaining("SetFileSecurityW"),
    "four\n",
  ])
})
