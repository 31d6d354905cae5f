$schema: https://json-schema.org/draft/2020-12/schema
title: Bundle
description: >-
  One change that spans several projects. Other tools may keep their own
  top-level keys here.
type: object
properties:
  goal:
    description: What the steps achieve together.
    type: string
    default: ""
  downstream_bundles:
    description: The steps, in any order.
    type: array
    items:
      $ref: "#/$defs/Entry"
$defs:
  Entry:
    type: object
    properties:
      id:
        description: What `depends_on` calls this step. By default, its project or repository.
        type:
        - string
        - "null"
      project:
        description: "On one machine: the project's folder, from the workspace root."
        type:
        - string
        - "null"
      repo:
        description: "In a ticket: the repository, as OWNER/NAME."
        type:
        - string
        - "null"
      bundle:
        description: That project's own bundle for this work.
        type:
        - string
        - "null"
      goal:
        description: What to do there.
        type:
        - string
        - "null"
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
    additionalProperties: false
