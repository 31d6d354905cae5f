//! One pinned commit of a repository, and the changes that are laid over it.
//!
//! Nearly everything here runs git and waits for it, so async code calls it through
//! `process::in_background`.

mod binary_patch;
mod blobs;
mod commit;
mod fetch;
mod filters;
pub mod git;
mod leftovers;
pub mod merge;
mod origin;
mod overlay;
mod patch;
mod paths;
mod project;
mod protection;
mod sha;
mod store;

pub use commit::{Commit, Entry, Mode, TEXT_FILE_LIMIT};
pub use filters::check_filters;
pub use git::GitError;
pub use leftovers::stop_git;
pub use merge::{CannotMerge, Merge, Merged, Sides};
pub use origin::Origin;
pub use overlay::{Content, File, Overlay};
pub use paths::Patterns;
pub use project::Project;
pub use protection::{Protection, refuse_new_keys};
pub use sha::Sha;

#[cfg(test)]
pub mod testing;
