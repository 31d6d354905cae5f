//! The example workflows, and how to tell a workflow that came from one.

use serde_json::Value;

pub const AGENT: &str = include_str!("../../../examples/workflows/ai-agent.yml");
pub const DEV: &str = include_str!("../../../examples/workflows/ai-agent-dev.yml");
pub const REPORT: &str = include_str!("../../../examples/workflows/ai-agent-dev-report.yml");
pub const DISPATCH: &str = include_str!("../../../examples/workflows/ai-dispatch.yml");
pub const SCHEDULE: &str = include_str!("../../../examples/workflows/ai-dispatch-schedule.yml");

/// The `name` in [`DEV`].
pub const DEV_NAME: &str = "AI agent dev checks";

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

/// `/NAME@`, from the examples, which name the repository that publishes the action. Other actions
/// are pinned by SHA.
fn action_name() -> &'static str {
    let end = AGENT.find("@v").map_or(0, |at| at + 1);
    &AGENT[AGENT[..end].rfind('/').unwrap_or_default()..end]
}
