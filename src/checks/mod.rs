//! Dev checks: one job runs a pull request's commands without secrets, and another publishes what
//! they left behind.

mod artifact;
mod check;
mod comment;
mod decide;
mod display;
mod excerpt;
mod folder;
mod job;
mod log;
mod plain;
mod report;
pub mod results;
mod run;
mod status;
mod subject;

pub use check::Check;
pub use report::report;
pub use run::{Options, run};
pub use status::{CheckResult, CommitChecks};
