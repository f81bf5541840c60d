// The least a Node process can do to answer an MCP client. Usage: node bareCompanion.mjs <results by method, as JSON>
// Plain JavaScript, because loading the type stripper would add to the baseline's time and memory.
const results = JSON.parse(process.argv[2])
let unfinished = ""

process.stdin.setEncoding("utf8").on("data", (chunk) => {
  const lines = (unfinished + chunk).split("\n")
  unfinished = lines.pop()
  for (const line of lines) {
    const { id, method } = JSON.parse(line)
    if (id !== undefined) process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result: results[method] })}\n`)
  }
})
