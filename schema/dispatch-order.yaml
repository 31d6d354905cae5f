$schema: https://json-schema.org/draft/2020-12/schema
title: Order
description: Steps in dependency order, and how far they are.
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
  made_from:
    description: The bundle that this order follows. Remove it to run the order as it stands.
    anyOf:
    - $ref: "#/$defs/MadeFrom"
    - type: "null"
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
  MadeFrom:
    type: object
    properties:
      file:
        description: The bundle's file, in this file's folder.
        type: string
      fingerprint:
        description: >-
          Of the bundle's steps when they were last read. It tells which of the two files
          was edited.
        type: string
    additionalProperties: false
    required:
    - file
    - fingerprint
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
