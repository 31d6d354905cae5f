# Releases the version in Cargo.toml: build, attest, commit the checksums, tag, move the major tag.
name: Release

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: release
  queue: max

env:
  DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
  IS_PRIVATE: ${{ github.event.repository.private }}
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  # A step that fails says why. A job behind an `if:` would be skipped in silence.
  allowed:
    name: May this be released
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: scripts/release.sh check
        env:
          GH_TOKEN: ${{ github.token }}

  ci:
    name: CI
    needs: allowed
    uses: ./.github/workflows/ci.yml # zizmor: ignore[self-repository]
    permissions:
      contents: read

  build:
    name: Build on ${{ matrix.runner }}
    needs: allowed
    # Linux has all the features. Where another system has no binary, the action builds one.
    continue-on-error: ${{ !startsWith(matrix.runner, 'ubuntu') }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/build.sh
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: dist-${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  publish:
    name: Publish
    needs: [ci, build]
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      attestations: write # to store the provenance
      contents: write # for the tags and the release
      id-token: write # to sign the provenance
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - uses: actions/attest-build-provenance@a2bbfa25375fe432b6a289bc6b6cd05ecd0c4c32 # v4.1.0
        with:
          subject-path: dist/*
      - run: scripts/release.sh publish
        env:
          # The job's token may not move a tag across a change to the workflows.
          GH_TOKEN: ${{ secrets.RELEASE_TOKEN || github.token }}
