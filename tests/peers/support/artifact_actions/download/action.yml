name: Download an artifact
description: Stands in for actions/download-artifact, on the same client library.
inputs:
  name:
    description: The artifact's name.
    required: true
  path:
    description: The folder to unpack it into.
    default: .
runs:
  using: node24
  main: main.cjs
