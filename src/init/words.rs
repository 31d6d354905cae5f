//! Everything that `init` says.

use std::collections::BTreeSet;

use anyhow::Error;

use super::plan::{AGENT, Change, DEV, DISPATCH, Options, Plan, README};
use crate::config::Settings;
use crate::error::invalid;
use crate::github::RepoName;
use crate::text;

pub const NOTHING_TO_DO: &str = "this repository already has all that was asked for";

pub fn not_a_repository(cause: Error) -> Error {
    invalid!("run `skflow init` in the working copy of a git repository ({cause:#})")
}

pub fn files_exist(paths: &[&str]) -> Error {
    invalid!(
        "nothing was changed, because init never overwrites. To start anew, move away: {}",
        paths.join(", ")
    )
}

pub fn left_out(path: &str) -> Error {
    invalid!(
        "nothing was changed, because this sparse checkout leaves out {path}. \
         Run `git sparse-checkout add .github` first"
    )
}

pub fn empty_workflow(path: &str) -> Error {
    invalid!(
        "nothing was changed, because {path} is empty. Restore it, or move skflow's workflows away \
         and run `skflow init` again"
    )
}

pub fn needs_migration(paths: &[String]) -> Error {
    invalid!(
        "nothing was changed, because the Node kit is set up here ({}). \
         `skflow init --migrate` replaces it",
        paths.join(", ")
    )
}

pub fn unknown_repository(server: &str) -> Error {
    invalid!(
        "the remote `origin` is no repository on {server}. Set GITHUB_REPOSITORY to OWNER/NAME; \
         for GitHub Enterprise, also set GITHUB_API_URL"
    )
}

pub fn no_checks() -> String {
    format!(
        "No tests were found, so {DEV} only looks for conflict markers. Add your commands to it."
    )
}

pub fn passed_over(path: &str) -> String {
    format!("{path:?} has no check, because its path cannot be written in a workflow.")
}

pub fn taken_for_samples(folders: &BTreeSet<&str>) -> String {
    let folders: Vec<&str> = folders.iter().copied().collect();
    let folders = folders.join(", ");
    format!(
        "These look like examples, and have no checks: {}",
        text::cut(&folders, 500)
    )
}

pub fn unreadable(cause: &Error) -> String {
    format!(
        "A manifest has no check, because it cannot be read: {}",
        text::one_line(&format!("{cause:#}"))
    )
}

pub fn review_migrated_checks() -> String {
    format!(
        "Review the commands in {DEV}: they are the old `run_cmd` lines, without the \
         conditions and variables around them."
    )
}

pub fn still_calls_the_kit(path: &str) -> String {
    format!(
        "{path} still calls run_agent.mjs. The action's modes `check` and `run` take the \
         same arguments."
    )
}

pub fn readme_kept() -> String {
    format!("{README} was kept, and may still describe run_agent.mjs.")
}

pub fn label_created(name: &str, repo: &RepoName, dry_run: bool) -> String {
    format!(
        "{} the label {name} in {repo}",
        if dry_run { "Would create" } else { "Created" }
    )
}

pub fn readme(settings: &Settings) -> String {
    let labels = &settings.agent.labels;
    let values = [
        ("agent_on", labels.agent_on.as_str()),
        ("enabled", &settings.cody.labels.enabled),
        ("needs_human", &labels.needs_human),
        (
            "phrase",
            settings
                .agent
                .trigger_phrases
                .first()
                .map_or("/agent", String::as_str),
        ),
    ];
    text::fill(include_str!("readme.md"), &values)
}

pub fn report(plan: &Plan, settings: &Settings, options: Options) -> String {
    let done: Vec<String> = plan
        .changes
        .iter()
        .map(|change| describe(change, options.dry_run))
        .collect();
    let steps = next_steps(plan, settings, options);
    let steps: String = (1..)
        .zip(steps)
        .map(|(number, step)| format!("\n  {number}. {step}"))
        .collect();
    let parts = [
        done.join("\n"),
        plan.notes.join("\n"),
        format!("Next:{steps}"),
    ];
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn describe(change: &Change, dry_run: bool) -> String {
    let verb = |done, would| if dry_run { would } else { done };
    match change {
        Change::SetAside { path, to } => format!("{} {path} to {to}", verb("Moved", "Would move")),
        Change::Create { path, .. } => format!("{} {path}", verb("Wrote", "Would write")),
        Change::UpdateModels { updates, .. } => {
            let updates = updates
                .iter()
                .map(|update| format!("\n  {}: {} to {}", update.provider, update.from, update.to));
            let updates: String = updates.collect();
            format!(
                "{} the retired models in {}{updates}",
                verb("Updated", "Would update"),
                change.path()
            )
        }
    }
}

fn next_steps(plan: &Plan, settings: &Settings, options: Options) -> Vec<String> {
    let mut steps = Vec::new();
    let is_new = plan.creates(AGENT);
    if is_new {
        steps.extend([
            "Add one key under Settings > Secrets and variables > Actions:\n     \
             OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY."
                .into(),
            "For pull requests from the agent, turn on Settings > Actions > General >\n     \
             \"Allow GitHub Actions to create and approve pull requests\"."
                .into(),
            format!("Check the commands in {DEV}."),
        ]);
    }
    if plan.creates(DISPATCH) {
        steps.push(
            "For dispatch, list the other repositories under dispatch.repos in\n     \
             config/workflow.yaml. Add the secret SKFLOW_DISPATCH_TOKEN, or an App's\n     \
             variable SKFLOW_APP_CLIENT_ID and secret SKFLOW_APP_PRIVATE_KEY."
                .into(),
        );
    }
    steps.push("Commit these files to the default branch.".into());
    if is_new {
        let hint = if options.labels {
            ""
        } else {
            " (`skflow init --labels` creates the labels)"
        };
        steps.push(format!(
            "Add the label {} to an issue{hint}.",
            settings.agent.labels.agent_on
        ));
    }
    steps
}

pub struct Label<'a> {
    pub name: &'a str,
    pub color: &'static str,
    pub description: &'static str,
}

pub fn labels(settings: &Settings) -> Vec<Label<'_>> {
    let own = &settings.agent.labels;
    let states = &settings.agent.state_labels;
    let cody = &settings.cody.labels;
    // Labels of one kind share a colour.
    let switch = "0e8a16";
    let state = "1d76db";
    let button = "5319e7";
    let named = [
        (
            &own.agent_on,
            switch,
            "The agent answers here, one state at a time",
        ),
        (
            &cody.enabled,
            switch,
            "The agent answers here, and goes on until a person is needed",
        ),
        (&own.working, "fbca04", "The agent is taking a turn"),
        (&own.needs_human, "d93f0b", "Waiting for a person"),
        (&own.dev_checks, "c2e0c6", "The dev checks pass"),
        (
            &states.understanding,
            state,
            "The agent is working out what is asked",
        ),
        (&states.planning, state, "The agent is planning the work"),
        (
            &states.ready_to_code,
            state,
            "The plan is ready for approval",
        ),
        (&cody.triggers.ask, button, "Add for a free-form answer"),
        (
            &cody.triggers.clarify,
            button,
            "Add to go back to understanding",
        ),
        (
            &cody.triggers.code,
            button,
            "Add to approve the plan and get a draft pull request",
        ),
        (
            &cody.triggers.retry,
            button,
            "Add to resume after a person was needed",
        ),
        (
            &cody.triggers.evaluate,
            button,
            "Add to have the agent look again",
        ),
    ];
    let retries = settings.cody.workflow.manual_retry_labels.iter().flatten();
    let retries = retries.map(|name| (name, button, "Add to resume after a person was needed"));
    let providers = settings
        .agent
        .provider_labels
        .iter()
        .map(|name| (name, "bfdadc", "This provider answers"));
    let all = named.into_iter().chain(retries).chain(providers);
    all.map(|(name, color, description)| Label {
        name,
        color,
        description,
    })
    .collect()
}
