# Checks and report in one file. Use it in place of ai-agent-dev.yml and ai-agent-dev-report.yml.
# A public repository must first allow pull_request_target in its Actions policy.
# GitHub does not start it for a pull request that skflow opens with the job's token.
name: AI agent dev checks and report

# The job that runs the pull request's code has no secret and no write access; the jobs that write run none of it.
on: # zizmor: ignore[dangerous-triggers]
  pull_request_target:
    types: [opened, synchronize, reopened, ready_for_review]

permissions: {}

jobs:
  # A new commit loses the label of the one before, also on a draft, whose checks do not run.
  reset:
    name: Reset
    if: github.event.action == 'synchronize' || github.event.action == 'reopened'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    concurrency:
      group: skflow-report-${{ github.event.pull_request.number }}
      queue: max
    permissions:
      contents: read # skflow's settings, from the default branch
      pull-requests: write # the label
    steps:
      - uses: org/skflow-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          mode: report
          results: ${{ runner.temp }}/agent-dev-logs
          job_result: pending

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
    outputs:
      attempt: ${{ github.run_attempt }} # for a report that is re-run without this job
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          ref: ${{ github.event.pull_request.head.sha }}
          allow-unsafe-pr-checkout: true # zizmor: ignore[dangerous-checkout] this job exists to run that code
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
          name: agent-dev-logs-${{ github.run_attempt }} # a re-run keeps the earlier artifacts
          path: artifacts/agent-dev

  report:
    name: Report
    needs: checks
    if: always() && needs.checks.result != 'skipped'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    concurrency:
      group: skflow-report-${{ github.event.pull_request.number }}
      queue: max
    permissions:
      contents: read # skflow's settings, from the default branch
      issues: write # labels that do not exist yet
      pull-requests: write # the comment and the labels
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # a missing artifact is reported as a failure
        with:
          name: agent-dev-logs-${{ needs.checks.outputs.attempt }}
          path: ${{ runner.temp }}/agent-dev-logs
      - uses: org/skflow-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          mode: report
          results: ${{ runner.temp }}/agent-dev-logs
          job_result: ${{ needs.checks.result }}
