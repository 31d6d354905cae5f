//! GitHub: its events, its API and its runner.

mod client;
pub mod commits;
mod event;
mod issues;
mod labels;
mod pulls;
pub mod runner;
pub mod sticky;
pub mod trigger;
mod types;

pub use crate::http::segment;
pub use client::{ApiError, GitHub};
pub use event::{Event, WorkflowRun};
pub use labels::{LabelChange, Labels};
pub use pulls::{ChangedFile, ReviewComment};
pub use types::{Comment, Issue, IssueRef, Pull, RepoName, Repository, Timestamp, User};

/// The web address of this GitHub, without a trailing slash.
pub fn server_url() -> String {
    crate::env::var("GITHUB_SERVER_URL").map_or_else(
        || "https://github.com".into(),
        |url| url.trim_end_matches('/').into(),
    )
}
