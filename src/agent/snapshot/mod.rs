//! An issue, its thread and its pull request at one moment. A snapshot is never changed: a second
//! reading is a second value.

mod activity;
mod branch;
mod opening;
mod own_reviews;
mod page;
mod read;
mod read_again;
mod read_branch;
mod reader;
mod value;

pub use activity::Activity;
pub use branch::{Branch, BranchCommit, PullPage};
pub use opening::Opening;
pub use own_reviews::OwnReview;
#[cfg(test)]
pub use page::Note;
pub use page::{Page, Reply};
pub use reader::Reader;
pub use value::{Snapshot, issue_named_in};
