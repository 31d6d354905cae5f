# Answers a maintainer's label or /agent comment. It needs one of the three keys below as a secret.
name: AI agent

# skflow checks that the actor may write, reads only the default branch, and runs no code from the repository.
on: # zizmor: ignore[dangerous-triggers]
  issue_comment:
    types: [created]
  issues:
    types: [labeled]
  pull_request:
    types: [labeled]
  workflow_dispatch:
    inputs:
      target_number:
        description: The number of the issue or pull request
        required: true
      force_state:
        description: The state to run
        type: choice
        options: [auto, UNDERSTANDING, PLANNING, READY_TO_CODE]
        default: auto
      force_provider:
        description: The provider to use, such as codex, claude or gemini
        default: auto

permissions: {}

jobs:
  agent:
    name: Agent
    # Other events start no runner. If you change trigger phrases or labels under .github/ai, change them here too.
    # A label on a fork's pull request comes without secrets: comment there instead.
    if: >-
      github.event_name == 'workflow_dispatch'
      || contains(github.event.comment.body, '/agent')
      || contains(github.event.comment.body, '@agent')
      || contains(fromJSON('["agent:on", "cody:enabled", "codex", "claude", "gemini", "agent:UNDERSTANDING", "agent:PLANNING", "agent:READY_TO_CODE", "cody:ask", "cody:clarify", "cody:code", "cody:retry", "cody:evaluate"]'), github.event.label.name)
      && (github.event_name == 'issues' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # to read the code, and to commit once a maintainer approves a plan
      issues: write # for the thread comment and the labels
      pull-requests: write # for the same on a pull request, and to open a draft
    concurrency:
      group: skflow-${{ github.event.issue.number || github.event.pull_request.number || inputs.target_number }}
      queue: max
    steps:
      - uses: org/skflow-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          openai_api_key: ${{ secrets.OPENAI_API_KEY }}
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          gemini_api_key: ${{ secrets.GEMINI_API_KEY }}
