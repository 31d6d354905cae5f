$schema: https://json-schema.org/draft/2020-12/schema
title: Recipe
description: A plan for a kind of goal. In its texts, {goal} stands for the goal.
type: object
properties:
  $schema:
    type:
    - string
    - "null"
    default: null
  schema_version:
    const: 1
    default: 1
  name:
    description: The file's name, without its extension.
    type: string
  description:
    type: string
    default: ""
  trigger_patterns:
    description: Words or phrases that choose this recipe when a goal holds them, in any case.
    type: array
    items:
      type: string
    default: []
  waves:
    type: array
    items:
      $ref: "#/$defs/Wave"
additionalProperties: false
required:
- name
- waves
$defs:
  Wave:
    type: object
    properties:
      name:
        type: string
        default: ""
      parallel:
        description: >-
          Whether its tasks can run at once. If not, a task may depend on an earlier one
          of this wave.
        type: boolean
        default: false
      tasks:
        type: array
        items:
          $ref: "#/$defs/Task"
    additionalProperties: false
    required:
    - tasks
  Task:
    type: object
    properties:
      id:
        description: Unique in the whole graph.
        type: string
      name:
        type: string
        default: ""
      agent_type:
        description: "Who should do it: usually explore, librarian, oracle, build, quick, deep, visual-engineering or ultrabrain."
        type: string
        default: ""
      description:
        type: string
        default: ""
      depends_on:
        description: The ids of the tasks that must be done first.
        type: array
        items:
          type: string
        default: []
      verification:
        description: How to tell that it is done.
        type: string
        default: ""
      skills:
        type: array
        items:
          type: string
        default: []
      status:
        $ref: "#/$defs/Status"
        default: pending
    additionalProperties: false
    required:
    - id
  Status:
    type: string
    enum:
    - pending
    - running
    - done
    - failed
