# Brings the open orders up to date every hour. It goes with ai-dispatch.yml, and needs the same token.
#
# In a public repository, GitHub switches off a workflow that has a schedule after 60 days without activity. The schedule
# has a workflow of its own so that `/agent dispatch` and the other repositories' events work on regardless.
name: AI dispatch (schedule)

on:
  schedule:
    - cron: "17 * * * *"

permissions: {}

jobs:
  chain:
    name: Bring the orders up to date
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # The queue of ai-dispatch.yml, so that two runs never open the same step.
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
