import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs"
import { dirname, join, relative } from "node:path"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { applyPatchText } from "../../src/plugin/codex-mode/patch/index.ts"
import { scratchDir } from "../support/cleanup.ts"
import { dshFiles } from "../support/hosts/dshFiles.ts"
import { codexApplies } from "../support/hosts/patchOracle.ts"
import { seeded } from "../support/random.ts"
import { type Files, generateCase } from "./generatedPatches.ts"

function fill(dir: string, files: Record<string, string | Buffer>): void {
  for (const entry of readdirSync(dir)) rmSync(join(dir, entry), { recursive: true })
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true })
    writeFileSync(join(dir, name), content)
  }
}

const filesIn = (dir: string): Files =>
  Object.fromEntries(
    readdirSync(dir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .map((file) => [relative(dir, file), readFileSync(file, "utf8")]),
  )

const wrap = (body: string) => `*** Begin Patch\n${body}\n*** End Patch`

async function workspace(files: Parameters<typeof fill>[1] = {}, mode = "workspace-write", approval?: object) {
  const dir = scratchDir()
  fill(dir, files)
  const { ctx, execution } = await dshFiles({ mode, workspaceRoot: dir }, approval)
  return { dir, ctx, apply: (patch: string) => applyPatchText(ctx, execution, patch) }
}

describe("apply_patch", () => {
  it("does what the real Codex does with generated patches, and nothing when it fails", async () => {
    const { dir, apply } = await workspace()
    const [theirs, home] = [scratchDir(), scratchDir()]
    const seeds = Number(process.env.PATCH_SEEDS ?? 400)
    let applied = 0
    for (let seed = 1; seed <= seeds; seed++) {
      const { files, patch } = generateCase(seeded(seed))
      for (const place of [dir, theirs]) fill(place, files)
      const codex = codexApplies(theirs, home, patch)
      const output = await apply(patch).catch(() => "refused")
      const expected = codex.ok ? { output: codex.output, files: filesIn(theirs) } : { output: "refused", files }
      expect(
        { output, files: filesIn(dir) },
        `seed ${seed}: ${JSON.stringify(files)}\n${patch}\n${codex.output}`,
      ).toEqual(expected)
      applied += Number(codex.ok)
    }
    expect(applied / seeds).toSatisfy((share) => share > 0.4 && share < 0.9)
  })

  it.each([
    ["keeps a BOM, and matches past it", "\uFEFFone\ntwo\n", "@@\n-one\n+ONE", "\uFEFFONE\ntwo\n"],
    ["keeps a quoted BOM first", "\uFEFFone\ntwo\n", "@@\n+0\n \uFEFFone\n-two\n+2", "\uFEFF0\none\n2\n"],
    ["takes a BOM in an anchor", "\uFEFFone\ntwo\n", "@@ \uFEFFone\n-two\n+2", "\uFEFFone\n2\n"],
    ["does not double a quoted BOM", "\uFEFFone\n", "@@\n-\uFEFFone\n+\uFEFFONE", "\uFEFFONE\n"],
    ["removes a BOM when told to", "\uFEFFone\n", "@@\n-\uFEFFone\n+one", "one\n"],
    ["inserts after an anchor", "one\ntwo\n", "@@ one\n+between", "one\nbetween\ntwo\n"],
    ["appends with no anchor", "one\ntwo", "@@\n+three", "one\ntwo\nthree\n"],
    ["leaves a missing last newline alone", "one\ntwo", "@@\n-one\n+ONE\n two", "ONE\ntwo"],
    ["ends a last line that it replaces", "one\ntwo", "@@\n-two\n+TWO", "one\nTWO\n"],
    ["takes a move onto itself as an update", "one\n", "*** Move to: ./f\n@@\n-one\n+ONE", "ONE\n"],
    ["takes a lone CR as a line's end", "one\rtwo\rthree\r", "@@\n one\n-two\n+TWO", "one\rTWO\rthree\r"],
  ])("%s", async (_, before, chunks, after) => {
    const { dir, apply } = await workspace({ f: before })
    await apply(wrap(`*** Update File: f\n${chunks}`))
    expect(filesIn(dir)).toEqual({ f: after })
  })

  it("refuses a file that is not UTF-8, and two operations on one file, and changes no byte", async () => {
    const latin = Buffer.from("caf\xe9\n", "latin1")
    const { dir, apply } = await workspace({ latin, f: "one\n" })
    await expect(apply(wrap("*** Add File: new\n+x\n*** Update File: latin\n@@\n+x"))).rejects.toThrow(
      /verification failed.*latin is not UTF-8/,
    )
    await expect(apply(wrap("*** Update File: f\n@@\n+x\n*** Delete File: ./f"))).rejects.toThrow(/two operations/)
    expect([readdirSync(dir), readFileSync(join(dir, "latin"))]).toEqual([["f", "latin"], latin])
  })

  it("undoes the finished steps when a write fails, and names what it cannot undo", async () => {
    const files = { f: "one\n", gone: "\0binary", last: "one\n" }
    const { dir, ctx, apply } = await workspace(files)
    const patch = wrap(
      "*** Update File: f\n@@\n+x\n*** Delete File: gone\n*** Add File: deep/er/new\n+x\n*** Update File: last\n@@\n+x",
    )
    let sabotage = () => {}
    ctx.get("fs").internals.inspectTemp = ({ tempPath }) => {
      if (!tempPath.endsWith("last.tmp")) return
      sabotage()
      throw new Error("disk full")
    }
    await expect(apply(patch)).rejects.toThrow(/nothing was changed: disk full/)
    expect([filesIn(dir), existsSync(join(dir, "deep"))]).toEqual([files, false])
    sabotage = () => writeFileSync(join(dir, "f"), "someone else's edit\n")
    await expect(apply(patch)).rejects.toThrow(/part-way.*could not be undone: f /)
    expect(filesIn(dir)).toEqual({ ...files, f: "someone else's edit\n" })
  })

  it("patches a large file in place, with its mode, and not in a read-only sandbox", async () => {
    const filler = "世界 filler\n".repeat(100_000)
    const patch = wrap("*** Update File: f\n@@\n-one\n+ONE")
    const { dir, apply } = await workspace({ f: `${filler}one\n${filler}` })
    chmodSync(join(dir, "f"), 0o750)
    await apply(patch)
    expect([
      readdirSync(dir),
      filesIn(dir).f === `${filler}ONE\n${filler}`,
      statSync(join(dir, "f")).mode & 0o777,
    ]).toEqual([["f"], true, 0o750])
    await expect((await workspace({ f: `${filler}one\n` }, "read-only")).apply(patch)).rejects.toThrow(
      /f": file access denied/,
    )
  })

  it("keeps a moved file's mode, and deletes a link but not its target", async () => {
    const { dir, apply } = await workspace({ "run.sh": "one\n", target: "kept\n" })
    chmodSync(join(dir, "run.sh"), 0o755)
    symlinkSync("target", join(dir, "link"))
    await apply(wrap("*** Update File: run.sh\n*** Move to: bin/run\n@@\n one\n*** Delete File: link"))
    expect([readdirSync(dir), statSync(join(dir, "bin/run")).mode & 0o777]).toEqual([["bin", "target"], 0o755])
  })

  it("gives a new file the umask's mode, and a file moved over another its own, unless the patch fails", async () => {
    const umask = process.umask(0o027)
    onTestFinished(() => void process.umask(umask))
    const { dir, apply } = await workspace({ "run.sh": "one\n", old: "old\n" })
    chmodSync(join(dir, "run.sh"), 0o755)
    const modes = () =>
      Object.fromEntries(readdirSync(dir).map((name) => [name, statSync(join(dir, name)).mode & 0o777]))
    const body = "*** Update File: run.sh\n*** Move to: old\n@@\n one\n*** Add File: new\n+x"
    await expect(apply(wrap(`${body}\n*** Add File: new/inside\n+x`))).rejects.toThrow(
      /failed, and nothing was changed/,
    )
    expect([modes(), filesIn(dir).old]).toEqual([{ "run.sh": 0o755, old: 0o640 }, "old\n"])
    await apply(wrap(body))
    expect(modes()).toEqual({ old: 0o755, new: 0o640 })
  })

  it.each([
    "*** Delete File: link\n*** Add File: link\n+x",
    "*** Add File: link\n+x\n*** Delete File: ./link",
    "*** Update File: link\n*** Move to: old\n@@\n kept\n*** Add File: link\n+x",
    "*** Delete File: link\n*** Update File: real/f\n*** Move to: link\n@@\n+x",
    "*** Delete File: door\n*** Add File: door/f\n+x",
    "*** Delete File: real/f\n*** Add File: real/f/main\n+x",
  ])("refuses a path through what the same patch removes: %j", async (body) => {
    const { dir, apply } = await workspace({ "real/f": "kept\n" }, "danger-full-access")
    symlinkSync("real/f", join(dir, "link"))
    symlinkSync("real", join(dir, "door"))
    await expect(apply(wrap(body))).rejects.toThrow(/nothing was changed.*Remove it in one patch/)
    expect(readFileSync(join(dir, "link"), "utf8")).toBe("kept\n")
  })

  it("keeps writes, deletes and moves inside the sandbox, unless a person approves", async () => {
    // The sandbox always lets the temporary directory be written, so the outside lies elsewhere.
    const outside = mkdtempSync("/var/tmp/relay-test-")
    onTestFinished(() => rmSync(outside, { recursive: true }))
    fill(outside, { secret: "one\n" })
    const request = vi.fn(async () => "rejected")
    const { dir, apply } = await workspace({ f: "one\n" }, "workspace-write", { request })
    symlinkSync(outside, join(dir, "door"))
    const escapes = [
      `*** Add File: ${outside}/new\n+x`,
      `*** Delete File: ${outside}/secret`,
      "*** Delete File: door/secret",
      `*** Update File: f\n*** Move to: ${outside}/moved\n@@\n one`,
      "*** Update File: door/secret\n*** Move to: stolen\n@@\n one",
    ]
    for (const body of escapes)
      await expect(apply(wrap(body)), body).rejects.toThrow(/nothing was changed.*denied.*not approved/)
    expect([filesIn(outside), readdirSync(dir), request.mock.calls.length]).toEqual([
      { secret: "one\n" },
      ["door", "f"],
      escapes.length,
    ])
    request.mockResolvedValue("allowed-once")
    await apply(wrap(escapes[1]))
    expect(filesIn(outside)).toEqual({})

    const readOnly = await workspace({ f: "one\n" }, "read-only")
    await expect(readOnly.apply(wrap("*** Delete File: f"))).rejects.toThrow(/read-only/)
    expect(filesIn(readOnly.dir)).toEqual({ f: "one\n" })
  })
})
