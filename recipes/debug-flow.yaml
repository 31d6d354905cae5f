# yaml-language-server: $schema=../schema/recipe.yaml
schema_version: 1
name: debug-flow
description: Fix a bug at its cause, and keep it fixed with a test.
trigger_patterns: [bug, fix, debug, crash, crashes, panic, panics, error, exception, fails, failing, broken, regression, flaky, does not work]
waves:
  - name: See it fail
    parallel: true
    tasks:
      - id: reproduce
        name: Reproduce it in a test
        agent_type: build
        description: Reduce "{goal}" to the smallest input that shows it, as an automated test.
        verification: The test fails with the reported symptom.
      - id: trace-history
        name: Find when it began
        agent_type: explore
        description: Look for the last good version, and for related changes and reports since.
        verification: The first bad commit is named, or it is shown that this never worked.
  - name: Fix the cause
    parallel: false
    tasks:
      - id: explain
        name: Explain the cause
        agent_type: deep
        description: Follow the failing input to the first place where the state is wrong.
        depends_on: [reproduce, trace-history]
        verification: The explanation names a file and line, and accounts for every symptom.
      - id: fix
        name: Fix it there
        agent_type: build
        description: Correct the cause rather than the place where it shows.
        depends_on: [explain]
        verification: The new test passes, and fails again when the fix is reverted.
  - name: Keep it fixed
    parallel: true
    tasks:
      - id: find-siblings
        name: Look for the same mistake elsewhere
        agent_type: explore
        description: Search for other code that makes the same assumption, and for data that the bug damaged.
        depends_on: [fix]
        verification: Each similar place is fixed, or shown to be unaffected.
      - id: run-suite
        name: Run everything
        agent_type: quick
        description: Run all tests and linters, and add the fix to the changelog.
        depends_on: [fix]
        verification: The project's checks pass.
