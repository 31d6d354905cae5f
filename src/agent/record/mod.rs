//! What skflow remembers: ids, hashes and counters, hidden in its own comments and commits.
//!
//! An issue and its pull request have different queues in Actions, so their runs overlap. Each
//! side therefore writes only its own records, and whoever reads adds them up.

mod note;
mod reply;
mod request;
mod review;
mod spent;
mod thread;
mod trailers;
mod v1;

pub use note::NoteRecord;
pub use reply::{ReplyRecord, ReplyStatus};
pub use request::{Approval, Coding, Grant, Request, Scope};
pub use review::ReviewRecord;
pub use thread::{
    DueLabels, OUTSIDERS_ANSWERS, Pending, PlanVersion, Section, SeenMark, ThreadRecord,
};
pub use trailers::{Progress, Trailers};
