name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
  # New advisories appear without a commit.
  schedule:
    - cron: "23 5 * * 1"

permissions: {}

concurrency:
  group: ci-${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  checks:
    name: All checks
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Allow the namespaces that the peer tests run in
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - name: Look for advisories
        run: source scripts/peers/env.sh && cargo deny --locked check advisories

  action:
    name: The action on ${{ matrix.runner }}
    # A release calls this workflow, and must not wait for a system that it can do without.
    continue-on-error: ${{ github.workflow == 'Release' && !startsWith(matrix.runner, 'ubuntu') }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    permissions:
      contents: read
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked
      - id: plan
        uses: ./ # zizmor: ignore[self-repository]
        with:
          binary: target/debug/skflow${{ runner.os == 'Windows' && '.exe' || '' }}
          mode: plan
          goal: Let shoppers save a cart
          recipe: feature-flow
      - name: Check the output
        env:
          MERMAID: ${{ steps.plan.outputs.mermaid }}
        run: grep 'flowchart TD' <<<"$MERMAID"
