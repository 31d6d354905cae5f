//! Attempting a task: gathering what the model needs, and asking it. Nothing here writes to GitHub.

mod attempt;
mod code;
mod feedback;
mod files;

pub use attempt::{Attempt, Worker};
pub use code::Edits;
