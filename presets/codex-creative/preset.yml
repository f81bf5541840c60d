name: Codex creative mode
description: Codex's tools, with plan mode, workflows, and the tools and skills for extending DSH itself.
order: 11
