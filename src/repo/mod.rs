//! One pinned commit of a repository, the model's changes on top of it, and the tools that work on both.

mod commit;
mod git;
mod locate;

pub use commit::{Commit, Entry, Mode, TEXT_FILE_LIMIT};
pub use locate::{Origin, Project};
