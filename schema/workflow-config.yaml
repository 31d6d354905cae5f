$schema: https://json-schema.org/draft/2020-12/schema
title: WorkflowConfig
description: >-
  Where skflow finds recipes, and how it dispatches. Other tools may keep their
  own top-level keys here.
type: object
properties:
  recipes_dir:
    description: The folder of recipes, from the repository's root.
    type: string
    default: recipes
  dispatch:
    $ref: "#/$defs/DispatchConfig"
    default:
      command:
      - opencode
      - run
      - "{prompt}"
      jobs: 4
      timeout_minutes: 60.0
      notify: file
      repos: []
      allow_public: false
$defs:
  DispatchConfig:
    type: object
    properties:
      command:
        description: >-
          The coder and its arguments; no shell reads them. Without {prompt}, the prompt
          comes on standard input.
        type: array
        items:
          type: string
        default:
        - opencode
        - run
        - "{prompt}"
      jobs:
        description: How many coders run at once.
        type: integer
        format: uint
        minimum: 1
        default: 4
      timeout_minutes:
        description: How long one coder, or one `verify`, may run.
        type: number
        format: double
        default: 60.0
      notify:
        description: Who is told when every step is done, besides the order's .done file.
        $ref: "#/$defs/Notify"
        default: file
      repos:
        description: The repositories, as OWNER/NAME, in which `/agent dispatch` may open issues.
        type: array
        items:
          type: string
        default: []
      allow_public:
        description: Whether a private ticket may open issues in a public repository.
        type: boolean
        default: false
    additionalProperties: false
  Notify:
    type: string
    enum:
    - file
    - claude
