//! Coding with a sandbox: the tool `run`, the project's checks, and what they showed.
//!
//! - The [`Workbench`] stands between the model and its tools. It waits for `preparing`, and lets a
//!   command's changes through `intake`.
//! - After an answer, the `examiner` runs the commands, and `judge` says what they mean.
//! - What comes out is the [`Evidence`].

mod examiner;
mod intake;
mod judge;
mod output;
mod preparing;
mod value;
mod words;
mod workbench;

pub use examiner::Commits;
pub use value::Evidence;
pub use workbench::{Job, Workbench};
