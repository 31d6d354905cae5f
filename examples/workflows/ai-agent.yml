# Answers a maintainer's /agent comment, review or label. It needs one of the three keys below as a secret.
name: AI agent

# skflow checks that the actor may write, takes its settings from the default branch, and runs code only in its sandbox.
# Add no checkout: for a review it would hold the pull request's code, next to the keys.
on: # zizmor: ignore[dangerous-triggers]
  issue_comment:
    types: [created]
  issues:
    types: [labeled]
  pull_request:
    types: [labeled]
  pull_request_review:
    types: [submitted]
  workflow_run:
    # Every workflow that runs for a pull request, by name: the last one to end starts a repair, or ends the draft.
    workflows: ["CI", "AI agent dev checks"]
    types: [completed]
    branches: ["cody/issue-*"]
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
    # Other events start no runner. After changing phrases, labels or workflows, run `skflow init --update`.
    # A label or a review on a fork's pull request comes without secrets: comment there instead.
    if: >-
      github.event_name == 'workflow_dispatch'
      || (contains(github.event.comment.body, '/agent') || contains(github.event.comment.body, '@agent'))
      && !(github.event.sender.type == 'Bot' && contains(github.event.comment.body, '<!-- skflow:'))
      || github.event_name == 'issue_comment' && github.event.sender.type != 'Bot'
      && !github.event.issue.pull_request && contains(github.event.issue.labels.*.name, 'agent:needs_human')
      || contains(fromJSON('["agent:on", "cody:enabled", "codex", "claude", "gemini", "agent:UNDERSTANDING", "agent:PLANNING", "agent:READY_TO_CODE", "cody:ask", "cody:clarify", "cody:code", "cody:retry", "cody:evaluate"]'), github.event.label.name)
      && (github.event_name == 'issues' || github.event.pull_request.head.repo.full_name == github.repository)
      || github.event_name == 'pull_request_review' && github.event.sender.type != 'Bot'
      && github.event.pull_request.head.repo.full_name == github.repository
      || github.event_name == 'pull_request' && github.event.sender.type != 'Bot' && !github.event.label
      && !github.event.pull_request.draft && github.event.pull_request.head.repo.full_name == github.repository
      || github.event.workflow_run.head_repository.full_name == github.repository
      && startsWith(github.event.workflow_run.head_branch, 'cody/issue-')
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      actions: read # for other workflows' results and logs, and for when a manual run was started
      contents: write # to read the code, and to commit what a maintainer approved
      issues: write # for the thread comment and the labels
      pull-requests: write # for the same on a pull request, and to open a draft
      statuses: read # for the results of CI that runs elsewhere
    concurrency:
      group: skflow-${{ github.event.issue.number || github.event.pull_request.number || github.event.workflow_run.pull_requests[0].number || github.event.workflow_run.head_branch || inputs.target_number }}
      queue: max
    steps:
      - uses: org/skflow-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          openai_api_key: ${{ secrets.OPENAI_API_KEY }}
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          gemini_api_key: ${{ secrets.GEMINI_API_KEY }}
