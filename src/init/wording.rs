//! Everything that `init` says.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Error;
use serde_json::Value;

use super::login::Login;
use super::paths::{AGENT, DEV, DISPATCH, README};
use super::plan::{Change, Options, Plan};
use super::values::{entries, strings};
use crate::config::{AGENT_PATH, Settings, Via};
use crate::error::invalid;
use crate::github::RepoName;
use crate::text;

pub const NOTHING_TO_DO: &str = "this repository already has all that was asked for";
pub const UP_TO_DATE: &str = "there is nothing to update";

pub fn not_a_repository(cause: Error) -> Error {
    invalid!("run `skflow init` in the working copy of a git repository ({cause:#})")
}

pub fn files_exist(paths: &[&str]) -> Error {
    invalid!(
        "nothing was changed, because init never overwrites. `skflow init --update` prints a \
         patch for skflow's own files. To start anew, move away: {}",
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

pub fn app_needs_update(path: &str) -> Error {
    invalid!(
        "nothing was changed, because {path} exists. `skflow init --update --app` prints the \
         patch that adds the App to it"
    )
}

pub fn via_needs_update(path: &str) -> Error {
    invalid!(
        "nothing was changed, because {path} exists. With --update, the same command prints the \
         patch that adds the login to it"
    )
}

pub fn nothing_to_update() -> Error {
    invalid!("no workflow here runs skflow's agent. `skflow init` writes one")
}

pub fn cannot_edit(path: &str, key: &str) -> Error {
    invalid!(
        "{path}: cannot edit `{key}`. Write the keys around it as an indented block, with no \
         brackets or alias"
    )
}

pub fn cannot_patch(path: &str) -> Error {
    invalid!("{path} cannot be patched. Save it as UTF-8, with LF or CRLF line ends")
}

pub fn own_condition(path: &str, lines: &[String]) -> String {
    format!(
        "The `if:` in {path} is your own, and stays. It must let reviews, answers and ended runs \
         through, as this one does: {}",
        lines.join(" ")
    )
}

pub fn own_group(path: &str, entry: &str) -> String {
    format!(
        "The job's `concurrency` in {path} is your own, and stays. A pull request's comments, \
         reviews and runs must share a queue, as with `{entry}`."
    )
}

pub fn pinned_action(path: &str) -> String {
    format!(
        "{path} pins skflow's action. Pin this release or a later one: an older one refuses the \
         keys `conversation` and `sandbox`."
    )
}

pub fn other_jobs(path: &str) -> String {
    format!("Reviews and ended runs will start the other jobs in {path} too. Check their `if:`.")
}

pub fn new_keys(keys: &[String]) -> String {
    format!(
        "The patch adds `{}` to {AGENT_PATH}. To go on without, apply it with `--exclude='*.json'`.",
        keys.join("` and `")
    )
}

pub fn own_token(path: &str) -> String {
    format!("{path} already gives skflow a token, so no App is added to it.")
}

pub fn app_steps() -> String {
    let lines = [
        "Create a GitHub App and install it in this repository. It writes to contents, issues and",
        "pull requests, and reads actions and commit statuses. Add the secret",
        "SKFLOW_AGENT_PRIVATE_KEY, and the variables SKFLOW_AGENT_CLIENT_ID and SKFLOW_APP_LOGIN,",
        "which is the App's name as in its address.",
        "This trusts the model's code: your workflows run on its commits at once, with the secrets",
        "that they give to any branch, before a person has read it.",
    ];
    lines.join("\n     ")
}

pub fn login_steps(login: &Login) -> String {
    let who = match login.via {
        Via::Federation => "the model's vendor",
        Via::Bedrock => "a role in AWS",
        Via::Vertex => "a workload identity provider in Google Cloud",
        Via::Azure => "an identity in Azure",
    };
    format!(
        "Have {who} trust this repository's OIDC tokens, for the\n     \
         default branch and for pull requests. Add these under Settings > Secrets and\n     \
         variables > Actions > Variables:\n       {}",
        login.repository_variables().join("\n       ")
    )
}

/// For a file that has its own `providers`. `None` if the setting is there already.
pub fn set_via(settings: &Settings, login: &Login) -> Option<String> {
    if settings.agent.provider(&login.provider).via == Some(login.via) {
        return None;
    }
    Some(format!(
        "`providers` in {AGENT_PATH} stays as it is. Set providers.{}.via in it to {}.",
        login.provider,
        serde_json::json!(login.via)
    ))
}

pub fn own_login(path: &str, variables: &[&str]) -> String {
    format!(
        "{path} already logs in to that cloud. Give skflow's step {}.",
        variables.join(", ")
    )
}

pub fn own_permissions(path: &str) -> String {
    format!("{path} lists no permissions. List the job's, with `id-token: write` among them.")
}

pub fn own_conversation() -> String {
    format!(
        "`conversation` in {AGENT_PATH} stays as it is. {README} describes it with every key on."
    )
}

pub fn has_ci() -> String {
    "Pull requests have CI here, whose results skflow reads, so it needs no dev checks of its \
     own.\n`skflow init --dev-checks` adds them all the same."
        .into()
}

/// `sandbox` is the key's value.
pub fn sandbox(sandbox: &Value) -> String {
    let mut text = "The sandbox's commands, of which only `setup` has the network:".to_owned();
    for (key, commands) in entries(sandbox) {
        let mut heading = key.as_str();
        for command in strings(commands) {
            text += &format!("\n  {heading:8}{command}");
            heading = "";
        }
    }
    text
}

pub fn no_sandbox() -> String {
    format!(
        "No formatter, linter or tests were found, so the agent's code is not tested before it is \
         proposed.\nTo change that, add `sandbox` to {AGENT_PATH}."
    )
}

/// `commands` are by the file that they stand in.
pub fn passed_over(commands: &BTreeMap<&str, Vec<&str>>) -> Option<String> {
    if commands.is_empty() {
        return None;
    }
    let mut text = "Passed over. Add those that a change must pass to `sandbox.checks`:".to_owned();
    for (file, commands) in commands {
        text += &format!("\n  {file}: {}", text::cut(&commands.join(", "), 500));
    }
    Some(text)
}

pub fn unreadable_file(cause: &Error) -> String {
    format!(
        "A file was passed over, because it cannot be read: {}",
        text::one_line(&format!("{cause:#}"))
    )
}

pub fn no_checks() -> String {
    format!(
        "No tests were found, so {DEV} only looks for conflict markers. Add your commands to it."
    )
}

pub fn unwritable_path(path: &str) -> String {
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

pub fn unreadable_manifest(cause: &Error) -> String {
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

fn phrase(settings: &Settings) -> &str {
    match settings.agent.trigger_phrases.first() {
        Some(phrase) => phrase.trim(),
        None => "/agent",
    }
}

pub fn readme(settings: &Settings, login: Option<&Login>) -> String {
    let credential = match login {
        Some(login) => format!(
            "no key, but these variables: `{}`",
            login.repository_variables().join("`, `")
        ),
        None => "one secret: `OPENAI_API_KEY`, `ANTHROPIC_API_KEY` or `GEMINI_API_KEY`".to_owned(),
    };
    let values = [
        ("credential", credential.as_str()),
        ("enabled", settings.cody.labels.enabled.as_str()),
        ("needs_human", &settings.agent.labels.needs_human),
        ("phrase", phrase(settings)),
    ];
    text::fill(include_str!("readme.md"), &values)
}

pub fn report(plan: &Plan, settings: &Settings, options: &Options) -> String {
    let mut text = String::new();
    for change in &plan.changes {
        text += &format!("{}\n", describe(change, options.dry_run));
    }
    for note in &plan.notes {
        text += &format!("\n{note}\n");
    }
    text += "\nNext:";
    for (number, step) in (1..).zip(next_steps(plan, settings, options)) {
        text += &format!("\n  {number}. {step}");
    }
    text
}

fn describe(change: &Change, dry_run: bool) -> String {
    let verb = |done, would| if dry_run { would } else { done };
    match change {
        Change::SetAside { path, to } => format!("{} {path} to {to}", verb("Moved", "Would move")),
        Change::Create { path, .. } => format!("{} {path}", verb("Wrote", "Would write")),
        Change::EditSettings { added, models, .. } => {
            let mut text = format!("{} {AGENT_PATH}", verb("Edited", "Would edit"));
            for key in added {
                text += &format!("\n  {key}: new");
            }
            for model in models {
                text += &format!("\n  {}: {} to {}", model.provider, model.from, model.to);
            }
            text
        }
    }
}

fn next_steps(plan: &Plan, settings: &Settings, options: &Options) -> Vec<String> {
    let mut steps = Vec::new();
    if plan.has_new_sandbox {
        steps.push("Try the sandbox's commands with `skflow sandbox`.".into());
    }
    if plan.creates(DEV) {
        steps.push(format!("Check the commands in {DEV}."));
    }
    if plan.creates(AGENT) {
        steps.push(match &options.login {
            Some(login) => login_steps(login),
            None => "Add one key under Settings > Secrets and variables > Actions:\n     \
                     OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY."
                .into(),
        });
        steps.push(if options.app {
            app_steps()
        } else {
            "For pull requests from the agent, turn on Settings > Actions > General >\n     \
             \"Allow GitHub Actions to create and approve pull requests\"."
                .into()
        });
    }
    if plan.creates(DISPATCH) {
        steps.push(
            "For dispatch, list the other repositories under dispatch.repos in\n     \
             config/workflow.yaml. Add the secret SKFLOW_DISPATCH_TOKEN, or an App's\n     \
             variable SKFLOW_APP_CLIENT_ID and secret SKFLOW_APP_PRIVATE_KEY."
                .into(),
        );
    }
    steps
        .push("Format these files as you do others, and commit them to the default branch.".into());
    if plan.needs_a_switch {
        let switch = &settings.cody.labels.enabled;
        steps.push(format!("Add the label {switch} to an issue."));
    } else if plan.creates(AGENT) {
        steps.push(format!(
            "On an issue, comment `{} code: WHAT TO DO`, and a pull request follows.",
            phrase(settings)
        ));
    }
    steps
}
