name: Upload an artifact
description: Stands in for actions/upload-artifact, on the same client library.
inputs:
  name:
    description: The artifact's name.
    default: artifact
  path:
    description: One file or folder; no patterns.
    required: true
  if-no-files-found:
    description: With `error`, a path that holds nothing fails the step.
    default: warn
runs:
  using: node24
  main: main.cjs
