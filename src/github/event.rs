//! The webhook payload that started this run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::labels::Label;
use super::{Comment, Issue, Pull, RepoName, Repository, Timestamp, User};
use crate::config::{Document, EVENT_LIMIT};
use crate::env;
use crate::error::invalid;
use crate::repo::Sha;

#[derive(Clone, Debug, Default)]
pub struct Event {
    /// Such as `issue_comment`.
    pub name: String,
    pub action: String,
    pub sender: User,
    pub repository: Repository,
    /// Also the pull request of a pull request event.
    pub issue: Option<Issue>,
    pub pull_request: Option<Pull>,
    pub comment: Option<Comment>,
    pub review: Option<SubmittedReview>,
    pub label: Option<String>,
    pub inputs: BTreeMap<String, String>,
    pub workflow_run: Option<WorkflowRun>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct WorkflowRun {
    pub id: u64,
    pub run_attempt: Option<u64>,
    /// The event that started that run.
    pub event: String,
    pub conclusion: Option<String>,
    pub html_url: String,
    pub head_sha: Sha,
    pub head_branch: Option<String>,
    pub head_repository: Option<Repository>,
}

/// What a review says is read from GitHub, since the event lacks its line comments.
#[derive(Clone, Debug, Deserialize)]
pub struct SubmittedReview {
    pub id: u64,
    pub submitted_at: Option<Timestamp>,
}

#[derive(Deserialize)]
#[serde(expecting = "a GitHub event, which is a JSON object")]
struct Payload {
    action: Option<String>,
    sender: Option<User>,
    repository: Option<Repository>,
    issue: Option<Issue>,
    pull_request: Option<Pull>,
    comment: Option<Comment>,
    review: Option<SubmittedReview>,
    label: Option<Label>,
    inputs: Option<BTreeMap<String, Input>>,
    workflow_run: Option<WorkflowRun>,
}

/// A pull request event has no `issue`, so its pull request is read a second time as one.
#[derive(Deserialize)]
struct PullAsIssue {
    pull_request: Issue,
}

/// The input of a manual run, which may be of any simple type.
#[derive(Deserialize)]
#[serde(untagged, expecting = "text, a number or a boolean")]
enum Input {
    Text(String),
    Number(serde_json::Number),
    Boolean(bool),
    Null,
}

impl Event {
    /// The event in `file`, or else the runner's.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let runners_file = env::var("GITHUB_EVENT_PATH").map(PathBuf::from);
        let Some(path) = file.or(runners_file.as_deref()) else {
            return Err(invalid!(
                "there is no event: outside GitHub Actions, name one with --event FILE"
            ));
        };
        // The runner's name for its own event says nothing about another file.
        let name = match &runners_file {
            Some(runners) if runners != path => None,
            _ => env::var("GITHUB_EVENT_NAME"),
        };
        Self::parse(&Document::open(path, EVENT_LIMIT)?, name)
    }

    /// A payload does not hold its event's name; without one, its shape tells.
    fn parse(document: &Document, name: Option<String>) -> Result<Self> {
        let payload: Payload = document.json()?;
        let name = name.unwrap_or_else(|| payload.likely_name().to_owned());
        let issue = match payload.issue {
            None if payload.pull_request.is_some() => {
                Some(document.json::<PullAsIssue>()?.pull_request)
            }
            issue => issue,
        };
        let sender = match (payload.sender, &payload.comment) {
            (Some(sender), _) => sender,
            (None, Some(comment)) => comment.user.clone(),
            (None, None) => User::default(),
        };
        let mut inputs = BTreeMap::new();
        for (name, input) in payload.inputs.unwrap_or_default() {
            let text = match input {
                Input::Text(text) => text.trim().to_owned(),
                Input::Number(number) => number.to_string(),
                Input::Boolean(boolean) => boolean.to_string(),
                Input::Null => String::new(),
            };
            if !text.is_empty() {
                inputs.insert(name, text);
            }
        }
        Ok(Self {
            name,
            action: payload.action.unwrap_or_default(),
            sender,
            repository: payload.repository.unwrap_or_default(),
            issue,
            pull_request: payload.pull_request,
            comment: payload.comment,
            review: payload.review,
            label: payload.label.map(Label::name),
            inputs,
            workflow_run: payload.workflow_run,
        })
    }

    pub fn repo(&self) -> Result<RepoName> {
        let name = match self.repository.full_name.as_str() {
            "" => env::var("GITHUB_REPOSITORY"),
            name => Some(name.to_owned()),
        };
        let Some(name) = name else {
            return Err(invalid!(
                "the event has no repository.full_name, and GITHUB_REPOSITORY is not set"
            ));
        };
        name.parse().map_err(|fault| invalid!("{fault}"))
    }
}

impl Payload {
    fn likely_name(&self) -> &'static str {
        let has_comment = self.comment.is_some();
        if self.issue.is_some() && has_comment {
            "issue_comment"
        } else if self.issue.is_some() {
            "issues"
        } else if self.pull_request.is_some() && has_comment {
            "pull_request_review_comment"
        } else if self.review.is_some() {
            "pull_request_review"
        } else if self.pull_request.is_some() {
            "pull_request"
        } else if self.workflow_run.is_some() {
            "workflow_run"
        } else if self.inputs.is_some() {
            "workflow_dispatch"
        } else {
            "unknown"
        }
    }
}
