$schema: https://json-schema.org/draft/2020-12/schema
title: Order
description: >-
  Steps in dependency order, and how far they are. Only a dispatcher writes it;
  edit it while none is running.
type: object
properties:
  $schema:
    type:
    - string
    - "null"
  schema_version:
    const: 1
    default: 1
  upstream_bundle:
    description: The bundle that this order was made from.
    type: string
    default: ""
  workspace_root:
    description: >-
      The folder that holds the projects. A relative path starts at this file's
      folder.
    type: string
  steps:
    type: array
    items:
      $ref: "#/$defs/Step"
additionalProperties: false
required:
- workspace_root
- steps
$defs:
  Step:
    type: object
    properties:
      id:
        description: Unique in the order.
        type: string
      project:
        description: "Where the work is done: a folder in the workspace."
        type: string
      bundle:
        description: That project's own bundle for this work.
        type:
        - string
        - "null"
      prompt:
        description: >-
          What to do. The coder is also told what the earlier steps reported, and how to
          end.
        type: string
      depends_on:
        description: The ids of the steps that must be done first.
        type: array
        items:
          type: string
        default: []
      verify:
        description: A bash command that must pass in the project's folder.
        type:
        - string
        - "null"
      status:
        $ref: "#/$defs/Status"
        default: pending
    additionalProperties: false
    required:
    - id
    - project
    - prompt
  Status:
    type: string
    enum:
    - pending
    - running
    - done
    - failed
