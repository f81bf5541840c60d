# Installed disabled: the profile's own cordis.patch.yml enables the row and holds its config.
- insert:
    - id: agent-relay
      name: dsh-agent-relay-plugin
      disabled: true
    - id: codex-mode
      name: dsh-agent-relay-plugin/codex-mode
      disabled: true
