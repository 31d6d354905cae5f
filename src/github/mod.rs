//! GitHub: its events, its API and its runner.

pub mod actions;
pub mod attachments;
mod client;
mod command;
mod comments;
pub mod commits;
mod error;
mod event;
mod history;
mod issues;
mod labels;
mod names;
mod objects;
mod own_logins;
mod post_review;
mod pulls;
mod reviews;
pub mod runner;
pub mod sticky;
pub mod trigger;

pub use crate::http::segment;
pub use client::GitHub;
pub use command::{Command, find_command, is_bare_command};
pub use error::{ApiError, left_out};
pub use event::{Event, WorkflowRun};
pub use history::IssueHistory;
#[cfg(test)]
pub use history::Labelling;
pub use issues::WriterList;
pub use labels::{LabelChange, Labels};
pub use names::{IssueRef, Login, RepoName, Timestamp, server_url};
#[cfg(test)]
pub use objects::PullSide;
pub use objects::{Comment, Issue, Pull, Repository, User};
pub use own_logins::OwnLogins;
pub use post_review::{NewLineComment, NewReview};
pub use pulls::{ChangedFile, NewPull};
pub use reviews::{LineComment, Review, ReviewState, Reviews};
