//! An issue, its thread and its pull request at one moment. A snapshot is never changed: a second
//! reading is a second value.

mod branch;
mod page;
mod read;
mod read_again;
mod value;

pub use branch::{Branch, BranchCommit, PullPage};
pub use page::{Page, Reply};
pub use read::Reader;
pub use value::Snapshot;
