# Queues as the agent's job does. Its name has the characters that trial-names.yml must escape.
name: Trial queue C++ [1]
run-name: group=${{ inputs.group }} name=${{ inputs.name }}

on:
  workflow_dispatch:
    inputs:
      group:
        description: The queue
        required: true
      name:
        description: What the trial finds this run by
        required: true
      role:
        description: Whether to hold the queue until cancelled, pass through it, or skip the job
        type: choice
        options: [pass, hold, skip]

permissions: {}

jobs:
  queue:
    name: Queue
    if: inputs.role != 'skip'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency:
      group: trial-queue-${{ inputs.group }}
      queue: max
    steps:
      - if: inputs.role == 'hold'
        run: sleep 600
