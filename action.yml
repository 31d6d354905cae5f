name: skflow
description: Takes an issue to a checked plan and a pull request, with a model that only proposes.
branding:
  icon: git-pull-request
  color: purple

# docs/action.md says which inputs each mode takes.
inputs:
  mode:
    description: "What to do: agent, check, run, checks, report, plan, visualize, list-recipes, dispatch or chain."
    default: agent
  binary:
    description: The path of a skflow binary to run in place of the released one.
  mirror:
    description: A URL that serves the release's files under vVERSION/. The pinned checksums still apply.
  github_token:
    description: The token for this repository. By default GITHUB_TOKEN from env, or else the job's own.
  openai_api_key:
    description: The key for the provider codex. By default OPENAI_API_KEY from env.
  anthropic_api_key:
    description: The key for the provider claude. By default ANTHROPIC_API_KEY from env.
  gemini_api_key:
    description: The key for the provider gemini. By default GEMINI_API_KEY from env.
  dispatch_token:
    description: An App token or PAT for the other repositories of a dispatch. By default SKFLOW_DISPATCH_TOKEN from env.
  dry_run:
    description: With true, print what would be done and change nothing.
  provider:
    description: The provider to use, such as codex, claude, gemini or local.
  state:
    description: UNDERSTANDING, PLANNING or READY_TO_CODE.
  config:
    description: The path of agent.config.json.
  template:
    description: The path of a prompt template.
  schema:
    description: The path of the contract's JSON Schema.
  context:
    description: In the modes check and run, the path of the context file. In plan, text about the goal.
  out:
    description: The file for the result. In the mode checks, the folder for the logs.
  live:
    description: With true, also prove each key, model name and the token's access.
  checks:
    description: "The commands to run, one a line, each as 'NAME: COMMAND'."
  timeout:
    description: The seconds that each check may take.
  parallel:
    description: With true, run the checks at the same time.
  results:
    description: The folder that holds results.txt and the logs.
  job_result:
    description: How the job that ran the checks ended, such as success or failure, or pending before it has run.
  goal:
    description: What to plan.
  recipe:
    description: The name of the recipe to plan from.
  no_recipe:
    description: With true, the model plans even if a recipe matches.
  recipes:
    description: The folder of recipes.
  format:
    description: The result's format, such as json.
  file:
    description: The DAG or dispatch order to draw.
  anchors:
    description: With true, add Start and End circles to the diagram.
  bundle:
    description: The bundle folder, or the order file, to dispatch.
  workspace_root:
    description: The folder that holds the projects.
  jobs:
    description: How many coders may run at once.
  order:
    description: The order file that the step belongs to.
  step:
    description: The id of the step to record.
  summary:
    description: What the step did.
  failed:
    description: Why the step failed.

outputs:
  status:
    description: done, skipped or failed.
    value: ${{ steps.skflow.outputs.status }}
  reason:
    description: Why, in one line.
    value: ${{ steps.skflow.outputs.reason }}
  state:
    description: The state after the turn.
    value: ${{ steps.skflow.outputs.state }}
  provider:
    description: The provider that answered.
    value: ${{ steps.skflow.outputs.provider }}
  needs_human:
    description: true if a person is needed, else false.
    value: ${{ steps.skflow.outputs.needs_human }}
  comment_url:
    description: The address of the comment that was written.
    value: ${{ steps.skflow.outputs.comment_url }}
  pr_url:
    description: The address of the pull request.
    value: ${{ steps.skflow.outputs.pr_url }}
  input_tokens:
    description: The tokens sent to the model.
    value: ${{ steps.skflow.outputs.input_tokens }}
  cached_tokens:
    description: The input tokens that the provider read from its cache.
    value: ${{ steps.skflow.outputs.cached_tokens }}
  output_tokens:
    description: The tokens that the model wrote.
    value: ${{ steps.skflow.outputs.output_tokens }}
  cost_usd:
    description: About what the run's tokens cost, in US dollars. Empty if the model has no known price.
    value: ${{ steps.skflow.outputs.cost_usd }}
  dag:
    description: The plan, as YAML.
    value: ${{ steps.skflow.outputs.dag }}
  mermaid:
    description: The diagram, as Mermaid text.
    value: ${{ steps.skflow.outputs.mermaid }}

runs:
  using: composite
  steps:
    - id: skflow
      shell: bash
      # The runner signals only this process on a cancel, so it must become skflow.
      run: exec bash "$GITHUB_ACTION_PATH/action/launch.sh"
      env:
        # Mode checks runs a pull request's code, so no key or token is handed to it.
        SKFLOW_JOB_TOKEN: ${{ inputs.mode != 'checks' && github.token || '' }}
        SKFLOW_INPUT_GITHUB_TOKEN: ${{ inputs.mode != 'checks' && inputs.github_token || '' }}
        SKFLOW_INPUT_OPENAI_API_KEY: ${{ inputs.mode != 'checks' && inputs.openai_api_key || '' }}
        SKFLOW_INPUT_ANTHROPIC_API_KEY: ${{ inputs.mode != 'checks' && inputs.anthropic_api_key || '' }}
        SKFLOW_INPUT_GEMINI_API_KEY: ${{ inputs.mode != 'checks' && inputs.gemini_api_key || '' }}
        SKFLOW_INPUT_DISPATCH_TOKEN: ${{ inputs.mode != 'checks' && inputs.dispatch_token || '' }}
        SKFLOW_INPUT_MODE: ${{ inputs.mode }}
        SKFLOW_INPUT_BINARY: ${{ inputs.binary }}
        SKFLOW_INPUT_MIRROR: ${{ inputs.mirror }}
        SKFLOW_INPUT_DRY_RUN: ${{ inputs.dry_run }}
        SKFLOW_INPUT_PROVIDER: ${{ inputs.provider }}
        SKFLOW_INPUT_STATE: ${{ inputs.state }}
        SKFLOW_INPUT_CONFIG: ${{ inputs.config }}
        SKFLOW_INPUT_TEMPLATE: ${{ inputs.template }}
        SKFLOW_INPUT_SCHEMA: ${{ inputs.schema }}
        SKFLOW_INPUT_CONTEXT: ${{ inputs.context }}
        SKFLOW_INPUT_OUT: ${{ inputs.out }}
        SKFLOW_INPUT_LIVE: ${{ inputs.live }}
        SKFLOW_INPUT_CHECKS: ${{ inputs.checks }}
        SKFLOW_INPUT_TIMEOUT: ${{ inputs.timeout }}
        SKFLOW_INPUT_PARALLEL: ${{ inputs.parallel }}
        SKFLOW_INPUT_RESULTS: ${{ inputs.results }}
        SKFLOW_INPUT_JOB_RESULT: ${{ inputs.job_result }}
        SKFLOW_INPUT_GOAL: ${{ inputs.goal }}
        SKFLOW_INPUT_RECIPE: ${{ inputs.recipe }}
        SKFLOW_INPUT_NO_RECIPE: ${{ inputs.no_recipe }}
        SKFLOW_INPUT_RECIPES: ${{ inputs.recipes }}
        SKFLOW_INPUT_FORMAT: ${{ inputs.format }}
        SKFLOW_INPUT_FILE: ${{ inputs.file }}
        SKFLOW_INPUT_ANCHORS: ${{ inputs.anchors }}
        SKFLOW_INPUT_BUNDLE: ${{ inputs.bundle }}
        SKFLOW_INPUT_WORKSPACE_ROOT: ${{ inputs.workspace_root }}
        SKFLOW_INPUT_JOBS: ${{ inputs.jobs }}
        SKFLOW_INPUT_ORDER: ${{ inputs.order }}
        SKFLOW_INPUT_STEP: ${{ inputs.step }}
        SKFLOW_INPUT_SUMMARY: ${{ inputs.summary }}
        SKFLOW_INPUT_FAILED: ${{ inputs.failed }}
