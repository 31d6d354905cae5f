//! The agent's workflow: its triggers, its filter, its permissions and its steps.

mod keyless;

use anyhow::Result;
use serde_json::{Value, json};

use super::editor::Editor;
use super::{conditions, examples, steps};
use crate::config::Settings;
use crate::init::ci::{self, Ci};
use crate::init::commands::{Step, Toolchains};
use crate::init::login::Login;
use crate::init::plan::AGENT;
use crate::init::words;
use crate::text;

/// The example's own job.
const JOB: &str = "agent";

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

const APP_TOKEN: &str = "${{ steps.app.outputs.token }}";
const APP_STEP: &str = "\
- name: Get the App's token
  id: app
  uses: actions/create-github-app-token@bcd2ba49218906704ab6c1aa796996da409d3eb1 # v3.2.0
  with:
    client-id: ${{ vars.SKFLOW_AGENT_CLIENT_ID }}
    private-key: ${{ secrets.SKFLOW_AGENT_PRIVATE_KEY }}
";

const ID_TOKEN: &str = "id-token: write # to reach the model without a stored key";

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
        editor.remove(&["jobs", JOB, "steps", "0", "with"])?;
        let first_line = examples::AGENT.lines().next().unwrap_or_default();
        let needs = "one of the three keys below as a secret";
        editor.reword(
            first_line,
            &first_line.replace(needs, "the variables below, and no key"),
        );
    }
    let mut notes = Vec::new();
    Ok(update(AGENT, &editor.text(), wanted, &mut notes)?.unwrap_or_default())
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
    let Some((job, step)) = agent_step(&before) else {
        return Ok(None);
    };
    if !examples::follows_releases(&before["jobs"][job]["steps"][step]) {
        notes.push(words::pinned_action(path));
    }
    let mut fitting = Fitting {
        path,
        editor,
        example: Editor::new(AGENT, examples::AGENT),
        workflow: &before,
        job,
        step,
        wanted,
        notes,
    };
    for (old, new) in REWORDED {
        fitting.editor.reword(old, new);
    }
    fitting.triggers()?;
    fitting.filter()?;
    fitting.queue()?;
    fitting.checkouts()?;
    let login_steps = fitting.login_variables()?;
    // These add steps, so they come after all that goes by a step's place.
    fitting.token()?;
    fitting.login(login_steps)?;
    fitting.toolchains()?;
    fitting.editor.value()?;
    Ok(Some(fitting.editor.text()))
}

/// The job that runs the agent, and the place of that step.
fn agent_step(workflow: &Value) -> Option<(&str, usize)> {
    ci::jobs(workflow).find_map(|(name, job)| {
        let is_agent = |step| examples::mode_of(step) == Some("agent");
        Some((name.as_str(), ci::steps(job).iter().position(is_agent)?))
    })
}

struct Fitting<'a> {
    path: &'a str,
    editor: Editor,
    example: Editor,
    /// As it was before any edit.
    workflow: &'a Value,
    job: &'a str,
    step: usize,
    wanted: &'a Wanted<'a>,
    notes: &'a mut Vec<String>,
}

impl<'a> Fitting<'a> {
    fn job(&self) -> &'a Value {
        &self.workflow["jobs"][self.job]
    }

    fn triggers(&mut self) -> Result<()> {
        for event in ["pull_request_review", "workflow_run"] {
            if self.workflow["on"].get(event).is_none() {
                let path = ["on", event];
                self.editor.set(&path, &self.example.entry(&path)?)?;
            }
        }
        let listed = ci::strings(&self.workflow["on"]["workflow_run"]["workflows"]);
        let mut names: Vec<String> = listed.into_iter().map(String::from).collect();
        let found = self
            .wanted
            .ci
            .workflows
            .iter()
            .map(|it| as_pattern(&it.name()));
        for name in found.chain([examples::DEV_NAME.to_owned()]) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let names = format!("workflows: {}", steps::list(names));
        self.editor
            .set(&["on", "workflow_run", "workflows"], &names)?;

        let prefix = &self.wanted.settings.cody.pull_request.branch_prefix;
        let branches = format!("branches: {}", steps::list([format!("{prefix}*")]));
        self.editor
            .set(&["on", "workflow_run", "branches"], &branches)?;

        if ci::jobs(self.workflow).count() > 1 && self.workflow["on"]["workflow_run"].is_null() {
            self.notes.push(words::other_jobs(self.path));
        }
        Ok(())
    }

    fn filter(&mut self) -> Result<()> {
        let Some(condition) = self.job()["if"].as_str() else {
            return Ok(());
        };
        let lines = conditions::starts_the_job(self.wanted.settings);
        if !conditions::is_untouched(condition, self.wanted.settings) {
            if !condition.contains("pull_request_review") {
                self.notes.push(words::own_condition(self.path, &lines));
            }
            return Ok(());
        }
        self.editor
            .set(&["jobs", self.job, "if"], &folded("if", &lines))
    }

    /// A pull request's comments, reviews and runs must wait for each other.
    fn queue(&mut self) -> Result<()> {
        let entry = self.example.entry(&["jobs", JOB, "concurrency", "group"])?;
        let group = self.job()["concurrency"]["group"]
            .as_str()
            .unwrap_or_default();
        if text::one_line(group) == GROUP_IN_FIRST_RELEASE {
            self.editor
                .set(&["jobs", self.job, "concurrency", "group"], &entry)?;
        } else if !group.contains("workflow_run") {
            self.notes.push(words::own_group(self.path, entry.trim()));
        }
        Ok(())
    }

    /// Anybody can review, and a checkout would then hand the pull request's code to later steps.
    fn checkouts(&mut self) -> Result<()> {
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

    fn token(&mut self) -> Result<()> {
        let example = self.example.value()?;
        let needed = example["jobs"][JOB]["permissions"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        let step = &ci::steps(self.job())[self.step];
        let has_own_token =
            !step["with"]["github_token"].is_null() || !step["env"]["GITHUB_TOKEN"].is_null();
        if has_own_token {
            let is_ours = step["with"]["github_token"] == APP_TOKEN;
            if self.wanted.app && !is_ours {
                self.notes.push(words::own_token(self.path));
            }
            return Ok(());
        }
        if !self.wanted.app {
            return self.permissions(needed.keys());
        }

        let token = format!("github_token: {APP_TOKEN}");
        self.add_to_step(self.job, self.step, "with", &token)?;
        let mut app_step = APP_STEP.to_owned();
        for (name, access) in &needed {
            app_step += &format!(
                "    permission-{name}: {}\n",
                access.as_str().unwrap_or("read")
            );
        }
        let place = self.step.to_string();
        self.editor
            .insert_before(&["jobs", self.job, "steps", &place], &app_step)?;
        // Steps of the repository's own may need the job's token.
        if ci::steps(self.job())
            .iter()
            .all(|it| it == step || it["if"] == IF_MAY_CODE)
        {
            let mut rest = "permissions: {} # skflow has the App's token instead".to_owned();
            if permissions_of(self.workflow, self.job).1["id-token"] == "write" {
                rest = nested("permissions", ID_TOKEN);
            }
            self.editor.set(&["jobs", self.job, "permissions"], &rest)?;
        }
        Ok(())
    }

    /// Adds those that are missing, and changes none that was chosen.
    fn permissions<'n>(&mut self, needed: impl Iterator<Item = &'n String>) -> Result<()> {
        let (place, granted) = permissions_of(self.workflow, self.job);
        if !granted.is_object() || *granted == json!({}) {
            return Ok(());
        }
        for name in needed {
            let entry = self.example.entry(&["jobs", JOB, "permissions", name])?;
            // Whoever took away a permission to write meant to.
            if granted[name].is_null() && entry.contains(": read") {
                self.editor.set(&[&place[..], &[name]].concat(), &entry)?;
            }
        }
        Ok(())
    }

    fn toolchains(&mut self) -> Result<()> {
        let present = ci::steps(self.job());
        let mut items = String::new();
        for step in self.wanted.toolchains.steps() {
            let is_present = present.iter().any(|other| match step {
                Step::Uses(..) => ci::uses(other, step.tool()),
                Step::Run(command) => other["run"] == command.as_str(),
            });
            if !is_present {
                // Without its toolchain the sandbox's set-up fails, and skflow says so.
                let condition = format!("if: {IF_MAY_CODE}");
                items += &steps::item(step, &[&condition, "continue-on-error: true"]);
            }
        }
        let variables = &self.job()["env"];
        if items.is_empty() && variables["MAY_CODE"].is_null() {
            return Ok(());
        }
        let place = self.step.to_string();
        self.editor
            .insert_before(&["jobs", self.job, "steps", &place], &items)?;

        let entry = folded("MAY_CODE", &conditions::may_code(self.wanted.settings));
        if variables.is_null() {
            let comment = "# The sandbox's toolchains are set up only for events that can code.";
            let env = nested("env", &format!("{comment}\n{entry}"));
            self.editor
                .insert_before(&["jobs", self.job, "steps"], &env)
        } else {
            self.editor
                .set(&["jobs", self.job, "env", "MAY_CODE"], &entry)
        }
    }

    /// Adds `entry` under a key of a step, such as `with`, which the step may lack.
    fn add_to_step(&mut self, job: &str, index: usize, key: &str, entry: &str) -> Result<()> {
        let place = index.to_string();
        if self.editor.value()?["jobs"][job]["steps"][index][key].is_null() {
            return self
                .editor
                .set(&["jobs", job, "steps", &place, key], &nested(key, entry));
        }
        let (name, _) = entry.split_once(':').unwrap_or_default();
        self.editor
            .set(&["jobs", job, "steps", &place, key, name], entry)
    }
}

/// Where the permissions that hold for `job` are written, and what they are.
fn permissions_of<'a>(workflow: &'a Value, job: &'a str) -> (Vec<&'a str>, &'a Value) {
    match workflow["jobs"][job].get("permissions") {
        Some(granted) => (vec!["jobs", job, "permissions"], granted),
        None => (vec!["permissions"], &workflow["permissions"]),
    }
}

fn folded(key: &str, lines: &[String]) -> String {
    format!("{key}: >-\n  {}", lines.join("\n  "))
}

fn nested(key: &str, entries: &str) -> String {
    format!("{key}:\n  {}", entries.replace('\n', "\n  "))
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
