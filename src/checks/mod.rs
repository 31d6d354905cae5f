//! Dev checks: one job runs a pull request's commands without secrets, and another publishes what
//! they left behind. Also what any CI says of a commit.

mod artifact;
mod check;
mod ci;
mod comment;
mod decide;
mod display;
mod excerpt;
mod failures;
mod folder;
mod job;
pub mod job_log;
mod log;
mod plain;
mod report;
pub mod results;
mod run;
mod status;
mod subject;

pub use check::Check;
#[cfg(test)]
pub use ci::CiCheck;
pub use ci::{AGENT_WORKFLOW, Ci, CiSource, CiState};
pub use excerpt::excerpt;
pub use failures::Failures;
pub use plain::without_colour;
pub use report::report;
pub use run::{Options, run};
pub use status::{CheckResult, CommitChecks};
