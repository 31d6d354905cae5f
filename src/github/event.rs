//! The webhook payload that started this run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{Comment, Issue, Pull, RepoName, Repository, User};
use crate::config::{Document, EVENT_LIMIT};
use crate::env;
use crate::error::invalid;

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
    pub label: Option<String>,
    pub inputs: BTreeMap<String, String>,
    pub workflow_run: Option<WorkflowRun>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct WorkflowRun {
    pub id: u64,
    /// The event that started that run.
    pub event: String,
    pub conclusion: Option<String>,
    pub html_url: String,
    pub head_sha: String,
    pub head_branch: Option<String>,
    pub head_repository: Option<Repository>,
}

#[derive(Deserialize)]
#[serde(expecting = "a GitHub event, which is a JSON object")]
struct Payload {
    action: Option<String>,
    sender: Option<User>,
    repository: Option<Repository>,
    issue: Option<Issue>,
    pull_request: Option<Value>,
    comment: Option<Comment>,
    label: Option<Label>,
    inputs: Option<BTreeMap<String, Value>>,
    workflow_run: Option<WorkflowRun>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl Event {
    /// The event in `file`, or else the runner's.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let from_runner = env::var("GITHUB_EVENT_PATH").map(PathBuf::from);
        let path = file.or(from_runner.as_deref());
        let path = path.ok_or_else(|| {
            invalid!("there is no event: outside GitHub Actions, name one with --event FILE")
        })?;
        let name = env::var("GITHUB_EVENT_NAME")
            .filter(|_| from_runner.as_deref().is_none_or(|runner| runner == path));
        Self::parse(&Document::open(path, EVENT_LIMIT)?, name)
    }

    /// A payload does not hold its event's name; without one, its shape tells.
    pub fn parse(document: &Document, name: Option<String>) -> Result<Self> {
        let payload: Payload = document.json()?;
        let name = name.unwrap_or_else(|| payload.likely_name().to_owned());
        let misread = |error| document.error(format!("pull_request: {error}"));
        let pull_request = payload.pull_request.as_ref();
        let as_text = |value: Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), |text| text.trim().to_owned())
        };
        let inputs = payload
            .inputs
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null());
        Ok(Self {
            name,
            action: payload.action.unwrap_or_default(),
            sender: payload
                .sender
                .or_else(|| payload.comment.as_ref().map(|comment| comment.user.clone()))
                .unwrap_or_default(),
            repository: payload.repository.unwrap_or_default(),
            issue: payload.issue.or(pull_request
                .map(Issue::deserialize)
                .transpose()
                .map_err(misread)?),
            pull_request: pull_request
                .map(Pull::deserialize)
                .transpose()
                .map_err(misread)?,
            comment: payload.comment,
            label: payload.label.map(|label| label.name),
            inputs: inputs
                .map(|(key, value)| (key, as_text(value)))
                .filter(|(_, value)| !value.is_empty())
                .collect(),
            workflow_run: payload.workflow_run,
        })
    }

    pub fn repo(&self) -> Result<RepoName> {
        let name = Some(self.repository.full_name.clone())
            .filter(|name| !name.is_empty())
            .or_else(|| env::var("GITHUB_REPOSITORY"));
        let name = name.ok_or_else(|| {
            invalid!("the event has no repository.full_name, and GITHUB_REPOSITORY is not set")
        })?;
        name.parse().map_err(|fault| invalid!("{fault}"))
    }
}

impl Payload {
    fn likely_name(&self) -> &'static str {
        match self {
            Self {
                issue: Some(_),
                comment: Some(_),
                ..
            } => "issue_comment",
            Self { issue: Some(_), .. } => "issues",
            Self {
                pull_request: Some(_),
                comment: Some(_),
                ..
            } => "pull_request_review_comment",
            Self {
                pull_request: Some(_),
                ..
            } => "pull_request",
            Self {
                workflow_run: Some(_),
                ..
            } => "workflow_run",
            Self {
                inputs: Some(_), ..
            } => "workflow_dispatch",
            _ => "unknown",
        }
    }
}
