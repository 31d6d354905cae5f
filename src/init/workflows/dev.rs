//! The workflows of the dev checks and of their report.

use anyhow::Result;
use serde_json::Value;

use super::editor::{Editor, at};
use super::{examples, yaml};
use crate::init::ci;
use crate::init::commands::{DevChecks, check_lines};
use crate::init::paths::{DEV, REPORT};

const ARTIFACT_IN_FIRST_RELEASE: &str = "agent-dev-logs";
const FILTER_IN_FIRST_RELEASE: &str = "github.event.workflow_run.event == 'pull_request' \
    && github.event.workflow_run.conclusion != 'skipped'";

/// The dev workflow, with this repository's toolchains and commands in place of the example's.
pub fn new(dev: &DevChecks) -> Result<String> {
    const AFTER_CHECKOUT: [&str; 4] = ["jobs", "checks", "steps", "1"];
    let mut editor = Editor::new(DEV, examples::DEV);
    // Once the example's toolchains are gone, skflow's step stands there.
    while examples::mode_of(at(&editor.value()?, &AFTER_CHECKOUT)).is_none() {
        editor.remove(&AFTER_CHECKOUT)?;
    }
    let lines = check_lines(dev.installs.iter().chain(&dev.checks));
    let checks = format!("checks: |\n  {}", lines.join("\n  "));
    editor.set(&["jobs", "checks", "steps", "1", "with", "checks"], &checks)?;
    let mut steps = String::new();
    for step in dev.toolchains.steps() {
        steps += &yaml::step(step, &[]);
    }
    editor.insert_before(&AFTER_CHECKOUT, &steps)?;
    Ok(editor.text())
}

/// The texts of the two workflows.
pub struct Updated {
    pub checks: String,
    pub report: String,
}

/// They are updated together, because the artifact's name must change in both or in neither.
pub fn update(checks: &str, report: &str) -> Result<Updated> {
    let mut checks = Editor::new(DEV, checks);
    let mut report = Editor::new(REPORT, report);
    let example = Editor::new(REPORT, examples::REPORT);
    let before = report.value()?;
    let has_old_name = |step: &Value| step["with"]["name"] == ARTIFACT_IN_FIRST_RELEASE;
    let download = step_of(&before, "report", has_old_name);

    if let Some(upload) = step_of(&checks.value()?, "checks", has_old_name)
        && let Some(download) = &download
    {
        let name = "name: agent-dev-logs-${{ github.run_attempt }} \
                    # a re-run keeps the earlier artifacts";
        checks.set(&["jobs", "checks", "steps", &upload, "with", "name"], name)?;
        let name = example.entry(&["jobs", "report", "steps", "0", "with", "name"])?;
        let path = ["jobs", "report", "steps", download, "with", "name"];
        report.set(&path, &name)?;
    }

    // The report also runs when the checks start, and then has nothing to download.
    if before["jobs"]["report"]["if"] == FILTER_IN_FIRST_RELEASE
        && let Some(download) = &download
    {
        for path in [["on", "workflow_run", "types"], ["jobs", "report", "if"]] {
            report.set(&path, &example.entry(&path)?)?;
        }
        let condition = example.entry(&["jobs", "report", "steps", "0", "if"])?;
        report.set(&["jobs", "report", "steps", download, "if"], &condition)?;
    }

    let lacks_env = |step: &Value| examples::mode_of(step).is_some() && step["env"].is_null();
    if let Some(step) = step_of(&before, "report", lacks_env) {
        let env = example.entry(&["jobs", "report", "steps", "1", "env"])?;
        report.set(&["jobs", "report", "steps", &step, "env"], &env)?;
    }
    Ok(Updated {
        checks: checks.finish()?,
        report: report.finish()?,
    })
}

/// The index of the job's first such step, as an [`Editor`] takes it.
fn step_of(workflow: &Value, job: &str, is_it: impl Fn(&Value) -> bool) -> Option<String> {
    let index = ci::steps(&workflow["jobs"][job]).iter().position(is_it)?;
    Some(index.to_string())
}
