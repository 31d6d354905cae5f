//! The state machine: plain functions from snapshots to what should happen. Nothing here waits,
//! makes a request or reads the environment.
//!
//! `docs/architecture.md` explains it.

mod admit;
mod approval;
mod assignment;
mod branch;
mod checks;
mod coding;
mod labels;
mod meaning;
mod notes;
mod review;
mod route;
mod settle;
mod unfinished;
mod without_turn;

pub use admit::{Admission, Turn, admit};
pub use assignment::Route;
pub use branch::{Start, start_of_coding};
pub use checks::reviewer;
pub use labels::show_working;
pub use meaning::{as_meant, may_keep_plan};
pub use route::{gate, route};
pub use settle::settle;
pub use without_turn::{already_handled, await_checks, decline, ready, stop};

#[cfg(test)]
mod tests;
