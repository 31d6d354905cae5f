//! Attempting a task: gathering what the model needs, and asking it. Nothing here writes to GitHub.

mod ask;
mod attempt;
mod code;
mod feedback;
mod files;
mod job;
mod merging;
mod review;
mod tested;
mod workplace;

pub use attempt::{Attempt, Worker};
pub use code::Edits;
pub use job::Job;
