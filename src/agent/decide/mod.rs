//! The state machine: plain functions from snapshots to what should happen. Nothing here waits,
//! makes a request or reads the environment.
//!
//! `docs/architecture.md` has its tables.

mod admit;
mod approval;
mod branch;
mod labels;
mod route;
mod settle;
mod unfinished;
mod without_turn;

pub use admit::{Admission, Turn, admit};
pub use branch::{Start, start_of_coding};
pub use labels::show_working;
pub use route::{Route, gate, is_follow_up, route};
pub use settle::settle;
pub use without_turn::{decline, repair};

#[cfg(test)]
mod tests;
