# Stands where the agent's workflow would, and only shows in its title what GitHub sent.
name: Trial witness
run-name: >-
  issue=${{ github.event.issue.number }} label=${{ github.event.label.name }} updated=${{ github.event.issue.updated_at }}
  review=${{ github.event.review.id }}
  run=${{ github.event.workflow_run.id }} conclusion=${{ github.event.workflow_run.conclusion }}

on: # zizmor: ignore[dangerous-triggers]
  issues:
    types: [labeled]
  pull_request_review:
    types: [submitted]
  workflow_run:
    workflows: ["Trial check"]
    types: [completed]

permissions: {}

jobs:
  witness:
    name: Witness
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: "true"
