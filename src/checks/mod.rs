//! Dev checks: one job runs a pull request's commands without secrets, and another publishes what they left behind.

mod artifact;
mod capture;
mod check;
mod comment;
mod decide;
mod excerpt;
mod report;
pub mod results;
mod run;
mod status;

pub use check::Check;
pub use report::report;
pub use run::{Options, run};
pub use status::{CheckResult, CommitChecks};
