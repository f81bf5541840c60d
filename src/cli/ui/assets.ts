import { readFileSync } from "node:fs"
import type { OutgoingHttpHeaders } from "node:http"
import { packageFile } from "../../layers/packageFiles.ts"

const PAGE = `<!doctype html>
<html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Agent Relay</title>
<link rel="icon" href="/icon.svg">
<script type="module" src="/page.js"></script>
</html>
`

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "connect-src 'self'",
  "img-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ")

interface Asset {
  readonly headers: OutgoingHttpHeaders
  readonly body: string
}

const asset = (type: string, body: string): Asset => ({
  body,
  headers: {
    "content-type": `${type}; charset=utf-8`,
    "content-security-policy": POLICY,
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
  },
})

/** By path. None holds anything of the journal, so none needs the secret. */
export const readAssets = (): ReadonlyMap<string, Asset> =>
  new Map([
    ["/", asset("text/html", PAGE)],
    ["/page.js", asset("text/javascript", readFileSync(packageFile("dist", "ui", "page.js"), "utf8"))],
    ["/icon.svg", asset("image/svg+xml", readFileSync(packageFile("icon.svg"), "utf8"))],
  ])
