# Opens an integration ticket's steps as issues in other repositories, each once its dependencies are closed.
#
# List those repositories under dispatch.repos in config/workflow.yaml. Then give this workflow a way in: a GitHub App
# (the variable SKFLOW_APP_CLIENT_ID and the secret SKFLOW_APP_PRIVATE_KEY), or a personal access token (the secret
# SKFLOW_DISPATCH_TOKEN). Either needs only "Issues: read and write" there.
name: AI dispatch

# No code is checked out or run, and skflow checks the commenter's access before it does anything.
on: # zizmor: ignore[dangerous-triggers]
  issue_comment:
    types: [created]
  repository_dispatch:
    types: [skflow-chain]
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

permissions: {}

jobs:
  chain:
    name: Bring the orders up to date
    if: github.event_name != 'issue_comment' || contains(github.event.comment.body, ' dispatch')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # One queue for every event, so that two runs never open the same step.
    concurrency:
      group: skflow-dispatch
      queue: max
    permissions:
      contents: read # the configuration
      issues: write # the ticket's comment and label
    steps:
      - name: Get the App's token
        id: app
        if: vars.SKFLOW_APP_CLIENT_ID != ''
        uses: actions/create-github-app-token@bcd2ba49218906704ab6c1aa796996da409d3eb1 # v3.2.0
        with:
          client-id: ${{ vars.SKFLOW_APP_CLIENT_ID }}
          private-key: ${{ secrets.SKFLOW_APP_PRIVATE_KEY }}
          # The token reaches the repositories that the App is installed in, so install it in no others.
          owner: ${{ github.repository_owner }} # zizmor: ignore[github-app]
          permission-issues: write
      - uses: org/skflow-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          mode: chain
          dispatch_token: ${{ steps.app.outputs.token || secrets.SKFLOW_DISPATCH_TOKEN }}
