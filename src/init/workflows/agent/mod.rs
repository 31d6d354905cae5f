//! The agent's workflow: its triggers, its filter, its queue and its toolchains.

mod credentials;

use anyhow::Result;
use serde_json::Value;

use super::editor::Editor;
use super::{conditions, examples, yaml};
use crate::config::Settings;
use crate::init::ci::{self, Ci};
use crate::init::commands::{SetupStep, Toolchains};
use crate::init::login::Login;
use crate::init::paths::AGENT;
use crate::init::values::{string, strings};
use crate::init::wording;
use crate::text;

const EXAMPLE_JOB: &str = "agent";

const GROUP_IN_FIRST_RELEASE: &str = "skflow-${{ github.event.issue.number \
    || github.event.pull_request.number || inputs.target_number }}";

/// Comments of 1.0.0 that are no longer true, each with what it becomes.
const REWORDED: [(&str, &str); 4] = [
    (
        "# Answers a maintainer's label or /agent comment. It needs one of the three keys below \
         as a secret.",
        "# Answers a maintainer's /agent comment, review or label. It needs one of the three keys \
         below as a secret.",
    ),
    (
        "# skflow checks that the actor may write, reads only the default branch, and runs no \
         code from the repository.",
        "# skflow checks that the actor may write, takes its settings from the default branch, \
         and runs code only in its sandbox.\n\
         # Add no checkout: for a review it would hold the pull request's code, next to the keys.",
    ),
    (
        "# Other events start no runner. If you change trigger phrases or labels under \
         .github/ai, change them here too.",
        "# Other events start no runner. After changing phrases, labels or workflows, run \
         `skflow init --update`.",
    ),
    (
        "# A label on a fork's pull request comes without secrets: comment there instead.",
        "# A label or a review on a fork's pull request comes without secrets: comment there \
         instead.",
    ),
];

const IF_MAY_CODE: &str = "env.MAY_CODE == 'true'";

/// What the workflow is fitted to.
pub struct Wanted<'a> {
    pub settings: &'a Settings,
    pub ci: &'a Ci,
    pub toolchains: &'a Toolchains,
    pub app: bool,
    pub login: Option<&'a Login>,
}

pub fn new(wanted: &Wanted) -> Result<String> {
    let mut editor = Editor::new(AGENT, examples::AGENT);
    // The example's name for CI is only an example.
    editor.set(&["on", "workflow_run", "workflows"], "workflows: []")?;
    if wanted.login.is_some() {
        editor.remove(&["jobs", EXAMPLE_JOB, "steps", "0", "with"])?;
        let first_line = examples::AGENT.lines().next().unwrap_or_default();
        let needs = "one of the three keys below as a secret";
        editor.reword(
            first_line,
            &first_line.replace(needs, "the variables below, and no key"),
        );
    }
    // The example is skflow's own, so there is nothing in it to make a note of.
    let text = update(AGENT, &editor.text(), wanted, &mut Vec::new())?;
    Ok(text.unwrap_or_default())
}

/// `None` for a workflow that does not run the agent. `notes` gets what was left as it is.
pub fn update(
    path: &str,
    text: &str,
    wanted: &Wanted,
    notes: &mut Vec<String>,
) -> Result<Option<String>> {
    let editor = Editor::new(path, text);
    let before = editor.value()?;
    let Some(AgentStep { job_id, index }) = find_step(&before) else {
        return Ok(None);
    };
    if !examples::follows_releases(&before["jobs"][job_id]["steps"][index]) {
        notes.push(wording::pinned_action(path));
    }
    let mut updater = Updater {
        path,
        editor,
        example: Editor::new(AGENT, examples::AGENT),
        workflow: &before,
        job_id,
        step_index: index,
        wanted,
        notes,
    };
    for (old, new) in REWORDED {
        updater.editor.reword(old, new);
    }
    updater.add_triggers()?;
    updater.renew_filter()?;
    updater.renew_queue()?;
    updater.pin_checkouts()?;
    let login_steps = updater.add_login_variables()?;
    // These add steps, which changes the index of skflow's own, so they come last.
    updater.add_token()?;
    updater.add_login(login_steps)?;
    updater.add_toolchains()?;
    Ok(Some(updater.editor.finish()?))
}

/// Where a workflow runs the agent.
pub struct AgentStep<'a> {
    job_id: &'a str,
    index: usize,
}

pub fn find_step(workflow: &Value) -> Option<AgentStep<'_>> {
    for (job_id, job) in ci::jobs(workflow) {
        for (index, step) in ci::steps(job).iter().enumerate() {
            if examples::mode_of(step) == Some("agent") {
                return Some(AgentStep { job_id, index });
            }
        }
    }
    None
}

struct Updater<'a> {
    path: &'a str,
    editor: Editor,
    /// Where the entries to add are taken from.
    example: Editor,
    /// As it was before any edit.
    workflow: &'a Value,
    job_id: &'a str,
    /// Of skflow's step, before any edit.
    step_index: usize,
    wanted: &'a Wanted<'a>,
    notes: &'a mut Vec<String>,
}

impl<'a> Updater<'a> {
    fn job(&self) -> &'a Value {
        &self.workflow["jobs"][self.job_id]
    }

    fn step(&self) -> &'a Value {
        &self.job()["steps"][self.step_index]
    }

    fn add_triggers(&mut self) -> Result<()> {
        for event in ["pull_request_review", "workflow_run"] {
            if self.workflow["on"].get(event).is_none() {
                let path = ["on", event];
                self.editor.set(&path, &self.example.entry(&path)?)?;
            }
        }
        let on_runs = &self.workflow["on"]["workflow_run"];

        let mut wanted = Vec::new();
        for workflow in &self.wanted.ci.workflows {
            wanted.push(as_pattern(&workflow.name()));
        }
        wanted.push(examples::DEV_NAME.to_owned());
        let mut names = strings(&on_runs["workflows"]);
        for name in &wanted {
            if !names.contains(&name.as_str()) {
                names.push(name);
            }
        }
        let entry = format!("workflows: {}", yaml::list(names));
        self.editor
            .set(&["on", "workflow_run", "workflows"], &entry)?;

        let pattern = format!("{}*", self.wanted.settings.cody.pull_request.branch_prefix);
        // A list that has the pattern may have others, which somebody added on purpose.
        if !strings(&on_runs["branches"]).contains(&pattern.as_str()) {
            let entry = format!("branches: {}", yaml::list([pattern]));
            self.editor
                .set(&["on", "workflow_run", "branches"], &entry)?;
        }

        if ci::jobs(self.workflow).count() > 1 && on_runs.is_null() {
            self.notes.push(wording::other_jobs(self.path));
        }
        Ok(())
    }

    /// An `if` that somebody has changed stays.
    fn renew_filter(&mut self) -> Result<()> {
        let Some(condition) = self.job()["if"].as_str() else {
            return Ok(());
        };
        let lines = conditions::starts_the_job(self.wanted.settings);
        if !conditions::is_untouched(condition, self.wanted.settings) {
            if !condition.contains("pull_request_review") {
                self.notes.push(wording::own_condition(self.path, &lines));
            }
            return Ok(());
        }
        self.editor
            .set(&["jobs", self.job_id, "if"], &yaml::folded("if", &lines))
    }

    /// A pull request's comments, reviews and runs must wait for each other.
    fn renew_queue(&mut self) -> Result<()> {
        let entry = self
            .example
            .entry(&["jobs", EXAMPLE_JOB, "concurrency", "group"])?;
        let group = string(&self.job()["concurrency"]["group"]);
        if text::one_line(group) == GROUP_IN_FIRST_RELEASE {
            self.editor
                .set(&["jobs", self.job_id, "concurrency", "group"], &entry)?;
        } else if !group.contains("workflow_run") {
            self.notes.push(wording::own_group(self.path, entry.trim()));
        }
        Ok(())
    }

    /// Anybody can review, and a checkout would then hand the pull request's code to later steps.
    fn pin_checkouts(&mut self) -> Result<()> {
        const REF: &str = "ref: ${{ github.event.repository.default_branch }}";
        for (name, job) in ci::jobs(self.workflow) {
            for (index, step) in ci::steps(job).iter().enumerate() {
                let inputs = &step["with"];
                let is_chosen = !inputs["ref"].is_null() || !inputs["repository"].is_null();
                if ci::uses(step, "actions/checkout") && !is_chosen {
                    self.add_to_step(name, index, "with", REF)?;
                }
            }
        }
        Ok(())
    }

    fn add_toolchains(&mut self) -> Result<()> {
        let mut steps = String::new();
        for step in self.wanted.toolchains.steps() {
            if !self.has_step(step) {
                // Without its toolchain the sandbox's set-up fails, and skflow says so.
                let condition = format!("if: {IF_MAY_CODE}");
                steps += &yaml::step(step, &[&condition, "continue-on-error: true"]);
            }
        }
        let variables = &self.job()["env"];
        if steps.is_empty() && variables["MAY_CODE"].is_null() {
            return Ok(());
        }
        self.insert_steps(&steps)?;

        let entry = yaml::folded("MAY_CODE", &conditions::may_code(self.wanted.settings));
        if variables.is_null() {
            let comment = "# The sandbox's toolchains are set up only for events that can code.";
            let env = yaml::nested("env", &format!("{comment}\n{entry}"));
            self.editor
                .insert_before(&["jobs", self.job_id, "steps"], &env)
        } else {
            self.editor
                .set(&["jobs", self.job_id, "env", "MAY_CODE"], &entry)
        }
    }

    fn has_step(&self, wanted: &SetupStep) -> bool {
        ci::steps(self.job()).iter().any(|step| match wanted {
            SetupStep::Uses { .. } => ci::uses(step, wanted.name()),
            SetupStep::Run(command) => step["run"] == command.as_str(),
        })
    }

    /// Puts them before skflow's step, and before those that were put there earlier.
    fn insert_steps(&mut self, steps: &str) -> Result<()> {
        let index = self.step_index.to_string();
        self.editor
            .insert_before(&["jobs", self.job_id, "steps", &index], steps)
    }

    /// Adds `entry` under a key of a step, such as `with`, which the step may lack.
    fn add_to_step(&mut self, job: &str, index: usize, key: &str, entry: &str) -> Result<()> {
        let has_key = !self.editor.value()?["jobs"][job]["steps"][index][key].is_null();
        let index = index.to_string();
        if !has_key {
            let entry = yaml::nested(key, entry);
            return self
                .editor
                .set(&["jobs", job, "steps", &index, key], &entry);
        }
        let (name, _) = entry.split_once(':').unwrap_or_default();
        self.editor
            .set(&["jobs", job, "steps", &index, key, name], entry)
    }
}

/// GitHub reads these names as patterns, and refuses the whole workflow for one such as `C++`.
fn as_pattern(name: &str) -> String {
    let mut pattern = String::new();
    for c in name.chars() {
        if "\\*?+[]!".contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}
