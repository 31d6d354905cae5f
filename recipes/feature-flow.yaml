# yaml-language-server: $schema=../schema/recipe.yaml
schema_version: 1
name: feature-flow
description: Add a feature, from agreed behaviour to tested and documented code.
trigger_patterns: [add, implement, feature, feature request, new feature, support for, introduce, enhancement]
waves:
  - name: Pin it down
    parallel: true
    tasks:
      - id: agree-behaviour
        name: Agree on the behaviour
        agent_type: oracle
        description: Write down what a user does and sees once "{goal}" is done, and what is left out.
        verification: Each acceptance criterion is an example with an input and its expected result.
      - id: find-the-seams
        name: Find where it belongs
        agent_type: explore
        description: Find the closest existing feature, and the code, tests and docs that it touches.
        verification: The files to change are listed, each with its reason.
  - name: Build it
    parallel: false
    tasks:
      - id: write-tests
        name: Turn the criteria into tests
        agent_type: build
        description: Add a test for each criterion, and for empty, invalid and very large input.
        depends_on: [agree-behaviour, find-the-seams]
        verification: The new tests fail, and only because the feature is missing.
      - id: write-code
        name: Make them pass
        agent_type: build
        description: Make the smallest change that passes the tests, in the style of the code around it.
        depends_on: [write-tests]
        verification: The whole test suite and the linters pass.
  - name: Hand it over
    parallel: true
    tasks:
      - id: document
        name: Document it
        agent_type: quick
        description: Update the user docs and the changelog, with any upgrade step.
        depends_on: [write-code]
        verification: Every example in the changed docs runs as written.
      - id: review
        name: Review the change
        agent_type: oracle
        description: Read the diff for broken compatibility, unchecked input and code that already existed.
        depends_on: [write-code]
        verification: Each finding is fixed, or recorded with the reason why not.
