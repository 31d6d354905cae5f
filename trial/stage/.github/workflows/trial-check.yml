# The sample's CI. It tries what the checks in the sandbox do not, so that there is something to repair.
name: Trial check

on:
  pull_request:
    paths: ["shop/**"]

permissions: {}

jobs:
  check:
    name: An empty cart
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: cd shop && python3 -c 'import cart; print(cart.total([]))'
