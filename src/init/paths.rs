//! Where `init` puts its files, from the repository's root.

pub const AGENT: &str = crate::checks::AGENT_WORKFLOW;
pub const DEV: &str = ".github/workflows/ai-agent-dev.yml";
pub const REPORT: &str = ".github/workflows/ai-agent-dev-report.yml";
pub const DISPATCH: &str = ".github/workflows/ai-dispatch.yml";
pub const SCHEDULE: &str = ".github/workflows/ai-dispatch-schedule.yml";
pub const README: &str = ".github/ai/README.md";
