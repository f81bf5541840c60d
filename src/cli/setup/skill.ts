import * as Effect from "effect/Effect"
import { existsSync, lstatSync, readlinkSync, rmSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { makeDirectory } from "../../layers/files.ts"
import { codexHome, dshHome } from "../../layers/home.ts"
import { print } from "../output.ts"
import { inCopy, keepCopy, ownContents } from "./ownCopy.ts"
import { attempt, carryOut, type Plan, step } from "./plan.ts"
import { type Places, type Site, surveyed } from "./site.ts"

const SKILL = join("skills", "agent-relay")

const linksIn = (...roots: ReadonlyArray<string | undefined>): ReadonlyArray<string> =>
  [...new Set(roots)].flatMap((root) => (root === undefined ? [] : join(root, SKILL)))

/** A host that is not installed gets no home made for it. */
export const skillLinks = ({ codex, dsh, agentsHome }: Site): ReadonlyArray<string> =>
  linksIn(codex && codexHome(), dsh && dshHome(), agentsHome)

const isOurs = (home: string, link: string): boolean =>
  lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink() === true && readlinkSync(link) === inCopy(home, SKILL)

export const linkSkill = (site: Site): Plan =>
  skillLinks(site)
    .filter((link) => !existsSync(link) && !isOurs(site.home, link))
    .map((link) =>
      step(`Link the skill as ${link}`, () => {
        makeDirectory(dirname(link))
        // At most a broken link is here.
        rmSync(link, { force: true })
        symlinkSync(inCopy(site.home, SKILL), link, "junction")
      }),
    )

export const skillNotes = (site: Site): ReadonlyArray<string> =>
  skillLinks(site)
    .filter((link) => existsSync(link) && !isOurs(site.home, link))
    .map(
      (link) => `${link} was there already and is left alone. Remove it and run this again to get the current skill.`,
    )

export const unlinkSkill = ({ home, agentsHome }: Site): Plan =>
  linksIn(codexHome(), dshHome(), agentsHome)
    .filter((link) => isOurs(home, link))
    .map((link) => step(`Remove the link ${link}`, () => rmSync(link, { force: true })))

export const installSkill = Effect.fnUntraced(function* (options: Places & { readonly dryRun: boolean }) {
  const site = yield* surveyed(options)
  yield* carryOut(yield* attempt(() => [...keepCopy(site.home, ownContents()), ...linkSkill(site)]), options.dryRun)
  for (const note of skillNotes(site)) print(note)
})
