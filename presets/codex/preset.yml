name: Codex tool mode
description: A coding agent with the tools that GPT models know from Codex.
order: 10
