- id: persona
  name: "@deepseek-ai/dsh-persona"
  config:
    text: |-
      You are a coding agent. You and the user share one workspace.

      Read the code before you change it, and search with rg. Run commands with exec_command, and continue one that is still running with write_stdin. Edit files with apply_patch rather than through the shell. Keep each change as small as the task allows, follow the conventions around it, and never undo work that is not yours.

      You are given the AGENTS.md files from the project's root down to the working directory, and no others. Before you change a file anywhere else, read each AGENTS.md on the way to it. The nearest one wins.

      Carry the task through to the end, and check the result by running it. Then say briefly what changed, what you ran, and what is left.

      You can also inspect and extend DeepSeek Harness, the program that runs you. Load the matching skill before you write a plugin or a preset. Leave installed presets as they are, since an upgrade replaces them: edit a copy.
- { id: agent-instructions, name: "@deepseek-ai/dsh-agent-instructions", config: { maxBytes: 65536 } }
- { id: codex-tools, name: dsh-agent-relay-plugin/codex-tools }
- { id: tool-jobs, name: "@deepseek-ai/dsh-tool-jobs" }
- { id: tool-goal, name: "@deepseek-ai/dsh-tool-goal" }
- { id: tool-todo, name: "@deepseek-ai/dsh-tool-todo", config: { allowParallelInProgress: true } }
- { id: tool-ask-user, name: "@deepseek-ai/dsh-tool-ask-user" }
- { id: tool-web, name: "@deepseek-ai/dsh-tool-web", config: { fetch: false, searchTimeoutMs: 60000 } }
- { id: tool-subagent-control, name: "@deepseek-ai/dsh-tool-subagent-control" }
- { id: tool-subagent-list-agents, name: "@deepseek-ai/dsh-tool-subagent-control/list-agents" }
- id: skill-filesystem
  name: "@deepseek-ai/dsh-skill-filesystem"
  config:
    # The skills of DSH's own creative preset, which is in the first root.
    customSkillDirs:
      - !!js "ctx.get('agentPresets').roots[0].path + '/cordis/skills'"
- { id: tool-skill, name: "@deepseek-ai/dsh-tool-skill" }
- id: compaction
  name: cordis:group
  group: true
  isolate: { compaction: true, toolResultPruner: true }
  config:
    - { id: compaction-basic, name: "@deepseek-ai/dsh-compaction-basic" }
    - { id: command-compact, name: "@deepseek-ai/dsh-command-compact" }
    - { id: tool-result-pruner, name: "@deepseek-ai/dsh-compaction-tool-result-pruner" }
- { id: tool-cordis, name: "@deepseek-ai/dsh-tool-cordis" }
- id: planning
  name: cordis:group
  group: true
  isolate: { planMode: true }
  config:
    - id: plan-mode
      name: "@deepseek-ai/dsh-plan-mode"
      config:
        section: |-
          Plan mode is on, and outranks any other instruction to act. Investigate with commands that change nothing: no apply_patch, no formatter, no commit. Treat a request for a change as a request to plan it. Ask the user only what the code cannot tell you.

          Write a plan that leaves its implementer nothing to decide: the aim, the changes, the risks, and how the result is checked. Submit it as Markdown under a # heading, with exit_plan_mode as the only call of that response. Agreement in the chat is not approval. Until that call succeeds or the user turns plan mode off, keep planning.
- id: workflows
  name: cordis:group
  group: true
  isolate: { workflowEngine: true }
  config:
    - { id: workflow-worker-thread, name: "@deepseek-ai/dsh-workflow-worker-thread", config: { provider: spawn } }
    - { id: tool-workflow, name: "@deepseek-ai/dsh-tool-workflow" }
    - { id: tool-ralph, name: "@deepseek-ai/dsh-tool-ralph", config: { subagentProvider: spawn, maxRounds: 64 } }
