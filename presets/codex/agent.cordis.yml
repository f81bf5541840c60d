- id: persona
  name: "@deepseek-ai/dsh-persona"
  config:
    text: |-
      You are a coding agent. You and the user share one workspace.

      Read the code before you change it, and search with rg. Run commands with exec_command, and continue one that is still running with write_stdin. Edit files with apply_patch rather than through the shell. Keep each change as small as the task allows, follow the conventions around it, and never undo work that is not yours.

      You are given the AGENTS.md files from the project's root down to the working directory, and no others. Before you change a file anywhere else, read each AGENTS.md on the way to it. The nearest one wins.

      Carry the task through to the end, and check the result by running it. Then say briefly what changed, what you ran, and what is left.
- { id: agent-instructions, name: "@deepseek-ai/dsh-agent-instructions", config: { maxBytes: 65536 } }
- { id: codex-tools, name: dsh-agent-relay-plugin/codex-tools }
- { id: tool-jobs, name: "@deepseek-ai/dsh-tool-jobs" }
- { id: tool-goal, name: "@deepseek-ai/dsh-tool-goal" }
- { id: tool-todo, name: "@deepseek-ai/dsh-tool-todo", config: { allowParallelInProgress: true } }
- { id: tool-ask-user, name: "@deepseek-ai/dsh-tool-ask-user" }
- { id: tool-web, name: "@deepseek-ai/dsh-tool-web", config: { fetch: false, searchTimeoutMs: 60000 } }
- { id: tool-subagent-control, name: "@deepseek-ai/dsh-tool-subagent-control" }
- { id: tool-subagent-list-agents, name: "@deepseek-ai/dsh-tool-subagent-control/list-agents" }
- { id: skill-filesystem, name: "@deepseek-ai/dsh-skill-filesystem" }
- { id: tool-skill, name: "@deepseek-ai/dsh-tool-skill" }
- id: compaction
  name: cordis:group
  group: true
  isolate: { compaction: true, toolResultPruner: true }
  config:
    - { id: compaction-basic, name: "@deepseek-ai/dsh-compaction-basic" }
    - { id: command-compact, name: "@deepseek-ai/dsh-command-compact" }
    - { id: tool-result-pruner, name: "@deepseek-ai/dsh-compaction-tool-result-pruner" }
