# Runs a pull request's own code, so it gets no secret and no write access.
# ai-agent-dev-report.yml finds this workflow by its name and publishes the results.
name: AI agent dev checks

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review]

permissions: {}

jobs:
  checks:
    name: Checks
    # Drafts wait until they are ready, except those that skflow opened.
    if: >-
      github.event.pull_request.base.ref == github.event.repository.default_branch &&
      (!github.event.pull_request.draft || contains(github.event.pull_request.body, '<!-- skflow:pull '))
    runs-on: ubuntu-latest
    timeout-minutes: 90
    concurrency:
      group: skflow-checks-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-java@be666c2fcd27ec809703dec50e508c2fdc7f6654 # v5.2.0
        with:
          distribution: temurin
          java-version: "21"
      - uses: pnpm/action-setup@fc06bc1257f339d1d5d8b3a19a8cae5388b55320 # v5.0.0
        with:
          package_json_file: frontend/package.json
      - uses: actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0
        with:
          node-version: "24"
          package-manager-cache: false
      - uses: org/skflow-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          mode: checks
          checks: |
            Maven tests: mvn -B -ntp test
            Frontend install: cd frontend && pnpm install --frozen-lockfile
            Frontend lint: cd frontend && pnpm lint
            Frontend tests: cd frontend && pnpm test --run
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: agent-dev-logs
          path: artifacts/agent-dev
