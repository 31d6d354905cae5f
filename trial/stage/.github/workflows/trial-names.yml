# Names two workflows by patterns. It is a file of its own, since GitHub refuses a whole workflow for a bad one.
name: Trial names
run-name: run=${{ github.event.workflow_run.id }}

on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: ["Trial ch*k", "Trial queue C\\+\\+ \\[1\\]"]
    types: [completed]

permissions: {}

jobs:
  witness:
    name: Witness
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: "true"
