# yaml-language-server: $schema=../schema/recipe.yaml
schema_version: 1
name: multi-agent-dispatch
description: Carry one change through several projects in dependency order, with a coding agent in each.
trigger_patterns:
  [dispatch, multi-agent, multi-repo, cross-repo, cross-project, across repos, across repositories, across projects, across services]
waves:
  - name: Map the change
    parallel: true
    tasks:
      - id: list-projects
        name: List the projects involved
        agent_type: explore
        description: Find every project that provides or uses what "{goal}" changes.
        verification: Each project is listed with what it depends on and the command that tests it.
      - id: fix-contract
        name: Fix the shared contract
        agent_type: oracle
        description: Specify the new interface, and how old and new coexist while projects move one by one.
        verification: Every project keeps working after each single step.
  - name: Dispatch
    parallel: false
    tasks:
      - id: write-bundle
        name: Write the bundle
        agent_type: build
        description: Give each project an entry under `downstream_bundles`, with its `goal`, `depends_on` and `verify`.
        depends_on: [list-projects, fix-contract]
        verification: "`skflow dispatch BUNDLE --workspace-root DIR --dry-run` prints the intended order."
      - id: run-order
        name: Run the order
        agent_type: build
        description: Run `skflow dispatch`; after a failure, read that step's log, mend the cause and run it again.
        depends_on: [write-bundle]
        verification: "`dispatch-order.done` exists."
  - name: Integrate
    parallel: true
    tasks:
      - id: test-together
        name: Test the projects together
        agent_type: deep
        description: Exercise the changed interface from end to end.
        depends_on: [run-order]
        verification: The end-to-end test passes with every project at its new version.
      - id: review-and-close
        name: Review, and close the ticket
        agent_type: oracle
        description: Review each project's diff against the contract, and note the order of release.
        depends_on: [run-order]
        verification: The integration ticket links every change.
