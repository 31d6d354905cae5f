//! The example workflows, and how to tell a workflow that came from one.

use serde_json::Value;

pub const AGENT: &str = include_str!("../../../examples/workflows/ai-agent.yml");
pub const DEV: &str = include_str!("../../../examples/workflows/ai-agent-dev.yml");
pub const REPORT: &str = include_str!("../../../examples/workflows/ai-agent-dev-report.yml");
pub const DISPATCH: &str = include_str!("../../../examples/workflows/ai-dispatch.yml");
pub const SCHEDULE: &str = include_str!("../../../examples/workflows/ai-dispatch-schedule.yml");

/// The `name` in [`DEV`].
pub const DEV_NAME: &str = "AI agent dev checks";

/// For a whole workflow's text, or for the `uses` of one step.
pub fn uses_skflow(workflow: &str) -> bool {
    workflow.contains(action_name())
}

/// The mode of a step that is skflow's.
pub fn mode_of(step: &Value) -> Option<&str> {
    if !uses_skflow(step["uses"].as_str()?) {
        return None;
    }
    Some(step["with"]["mode"].as_str().unwrap_or("agent"))
}

/// Whether a step that is skflow's names the examples' version, which moves with each release.
pub fn follows_releases(step: &Value) -> bool {
    let uses = step["uses"].as_str().unwrap_or_default();
    let version = uses.rsplit('@').next().unwrap_or_default();
    AGENT.contains(&format!("{}{version} ", action_name()))
}

/// `/NAME@` of `OWNER/NAME@v1`, so that a fork under another owner counts too. It is read from the
/// example, because whoever publishes the action puts its name there. No other `@v` stands before
/// it, since other actions are pinned by SHA.
fn action_name() -> &'static str {
    let at_sign = AGENT.find("@v").unwrap_or_default();
    let slash = AGENT[..at_sign].rfind('/').unwrap_or_default();
    &AGENT[slash..=at_sign]
}
