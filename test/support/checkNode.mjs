const [major, minor] = process.versions.node.split(".").map(Number)

if (major < 22 || (major === 22 && minor < 19)) {
  console.error(
    `Node ${process.versions.node} is too old. Run \`npm ci\` without --ignore-scripts: it installs Node 22.19 for this project.`,
  )
  process.exit(1)
}
