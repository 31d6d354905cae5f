# Optional, for a repository that receives dispatched issues: when one is closed or reopened, the upstream repository
# looks at once instead of at its next scheduled run. The event carries no data, so nothing upstream trusts it.
#
# Set the variable SKFLOW_UPSTREAM to OWNER/NAME, and the secret SKFLOW_UPSTREAM_TOKEN to a token that may send it a
# repository_dispatch ("Contents: read and write" there).
name: AI dispatch (downstream)

on:
  issues:
    types: [closed, reopened]

permissions: {}

jobs:
  tell:
    name: Tell the upstream repository
    if: vars.SKFLOW_UPSTREAM != '' && startsWith(github.event.issue.body, '<!-- skflow:step ')
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - name: Send the event
        env:
          UPSTREAM: ${{ vars.SKFLOW_UPSTREAM }}
          TOKEN: ${{ secrets.SKFLOW_UPSTREAM_TOKEN }}
        run: |
          printf 'Authorization: Bearer %s\n' "$TOKEN" |
            curl --fail-with-body --silent --show-error --retry 3 --header @- \
              --json '{"event_type": "skflow-chain"}' "$GITHUB_API_URL/repos/$UPSTREAM/dispatches"
