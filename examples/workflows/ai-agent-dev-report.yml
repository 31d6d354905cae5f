# Publishes the results of ai-agent-dev.yml on the pull request, also on one from a fork.
name: AI agent dev report

# This job checks nothing out and runs nothing from the pull request: it only reads the logs, as text.
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [AI agent dev checks]
    types: [requested, completed] # a new commit loses the label before its checks start

permissions: {}

jobs:
  report:
    name: Report
    if: github.event.workflow_run.event == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    concurrency:
      group: skflow-report-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
      queue: max
    permissions:
      actions: read # the other run's artifact
      contents: read # skflow's settings, from the default branch
      issues: write # labels that do not exist yet
      pull-requests: write # the comment and the labels
    steps:
      - if: github.event.action == 'completed' && github.event.workflow_run.conclusion != 'skipped'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # a missing artifact is reported as a failure
        with:
          name: agent-dev-logs-${{ github.event.workflow_run.run_attempt }}
          path: ${{ runner.temp }}/agent-dev-logs
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: org/skflow-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          mode: report
          results: ${{ runner.temp }}/agent-dev-logs
        env:
          SKFLOW_APP_LOGIN: ${{ vars.SKFLOW_APP_LOGIN }} # only if the agent writes as an App
