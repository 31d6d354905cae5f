//! The example workflows, fitted to one repository.

use super::dev_checks::{Check, DevChecks, Step};
use crate::config::Settings;
use crate::github::trigger;

const AGENT: &str = include_str!("../../examples/workflows/ai-agent.yml");
const DEV: &str = include_str!("../../examples/workflows/ai-agent-dev.yml");
pub const REPORT: &str = include_str!("../../examples/workflows/ai-agent-dev-report.yml");
pub const DISPATCH: &str = include_str!("../../examples/workflows/ai-dispatch.yml");
pub const SCHEDULE: &str = include_str!("../../examples/workflows/ai-dispatch-schedule.yml");

pub fn uses_skflow(workflow: &str) -> bool {
    workflow.contains(action_name())
}

/// `/NAME@`, from the examples, which name the repository that publishes the action. Other actions
/// are pinned by SHA.
fn action_name() -> &'static str {
    let end = AGENT.find("@v").map_or(0, |at| at + 1);
    &AGENT[AGENT[..end].rfind('/').unwrap_or_default()..end]
}

/// The agent's workflow, whose `if:` lets this repository's phrases and labels through.
pub fn agent(settings: &Settings) -> String {
    let phrases = settings.agent.trigger_phrases.iter();
    let mut lines: String = phrases
        .map(|phrase| {
            format!(
                "      || contains(github.event.comment.body, {})\n",
                literal(phrase.trim())
            )
        })
        .collect();
    let labels: Vec<String> = trigger::all_labels(settings)
        .into_iter()
        .map(quoted)
        .collect();
    let labels = literal(&format!("[{}]", labels.join(", ")));
    lines.push_str(&format!(
        "      || contains(fromJSON({labels}), github.event.label.name)\n"
    ));
    replace_lines(
        AGENT,
        "== 'workflow_dispatch'",
        "&& (github.event_name",
        &lines,
    )
}

/// The dev workflow, with this repository's set-up steps and commands.
pub fn dev(dev: &DevChecks) -> String {
    let line = |check: &Check| format!("            {}: {}\n", check.name, check.command);
    let lines: String = dev.installs.iter().chain(&dev.checks).map(line).collect();
    let steps: String = dev.steps.iter().map(step).collect();
    let workflow = replace_lines(DEV, "checks: |", "      - ", &lines);
    replace_lines(
        &workflow,
        "persist-credentials: false",
        action_name(),
        &steps,
    )
}

fn step(step: &Step) -> String {
    match step {
        Step::Run(command) => format!("      - run: {command}\n"),
        Step::Uses(action, with) if with.is_empty() => format!("      - uses: {action}\n"),
        Step::Uses(action, with) => {
            let with: String = with
                .iter()
                .map(|(key, value)| format!("          {key}: {}\n", quoted(value)))
                .collect();
            format!("      - uses: {action}\n        with:\n{with}")
        }
    }
}

/// Puts `lines` in place of those between the line that holds `after` and the next that holds
/// `before`.
fn replace_lines(example: &str, after: &str, before: &str, lines: &str) -> String {
    let old: Vec<&str> = example.split_inclusive('\n').collect();
    let start = old
        .iter()
        .position(|line| line.contains(after))
        .map_or(old.len(), |at| at + 1);
    let end = old[start..]
        .iter()
        .position(|line| line.contains(before))
        .map_or(old.len(), |at| start + at);
    [&old[..start], &[lines], &old[end..]].concat().concat()
}

/// A string for JSON and for YAML.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A string for a workflow expression.
fn literal(text: &str) -> String {
    format!("'{}'", crate::text::one_line(text).replace('\'', "''"))
}
