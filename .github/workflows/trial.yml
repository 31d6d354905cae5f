# Tries skflow against GitHub itself, with a scripted model and no key. docs/releasing.md says how.
# It refuses to start unless the repository's name ends in -throwaway.
name: Trial

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: trial
  queue: max

defaults:
  run:
    shell: bash

jobs:
  prepare:
    name: Prepare the repository
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: python3 -m trial prepare
        env:
          GITHUB_TOKEN: ${{ github.token }}
          TRIAL_TOKEN: ${{ secrets.TRIAL_TOKEN }}

  probes:
    name: Assumptions
    needs: prepare
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # Here and below, exactly those of the agent's workflow, since that they suffice is on trial too.
    permissions:
      actions: read
      contents: write
      issues: write
      pull-requests: write
      statuses: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: python3 -m trial probes
        env:
          GITHUB_TOKEN: ${{ github.token }}
          TRIAL_TOKEN: ${{ secrets.TRIAL_TOKEN }}

  # Each runner has an issue of its own, and so its own branch and pull request. Nothing is merged.
  story:
    name: Story on ${{ matrix.runner }}
    needs: prepare
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-26.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      actions: read
      contents: write
      issues: write
      pull-requests: write
      statuses: read
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Build the binary as a release does
        run: scripts/build.sh
      - name: Go from an issue to a pull request
        run: source action/common.sh && python3 -m trial story "dist/$(binary_name)"
        env:
          GITHUB_TOKEN: ${{ github.token }}
          TRIAL_TOKEN: ${{ secrets.TRIAL_TOKEN }}
          TRIAL_RUNNER: ${{ matrix.runner }}
