//! The file that `--context` names.

use serde::Deserialize;

use crate::agent::prompt::{self, Discussion, Remark};
use crate::config::{ContextLimits, or_default};
use crate::github::Labels;

/// An issue and its comments, as the kit's workflow writes them.
#[derive(Deserialize)]
#[serde(expecting = "a context, which is a JSON object")]
pub struct Context {
    #[serde(default, deserialize_with = "or_default")]
    repo: Repo,
    #[serde(default, deserialize_with = "or_default")]
    number: u64,
    #[serde(default, deserialize_with = "or_default")]
    is_pr: bool,
    /// The one key without which a file is surely something else.
    #[serde(deserialize_with = "or_default")]
    title: String,
    #[serde(default, deserialize_with = "or_default")]
    body: String,
    #[serde(default, deserialize_with = "or_default")]
    pub(super) labels: Labels,
    #[serde(default, deserialize_with = "or_default")]
    url: String,
    author: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    comments: Vec<Comment>,
    #[serde(default, deserialize_with = "or_default")]
    triggered_by: TriggeredBy,
}

#[derive(Default, Deserialize)]
struct Repo {
    owner: String,
    repo: String,
}

#[derive(Deserialize)]
struct Comment {
    id: Option<u64>,
    user: Option<String>,
    body: Option<String>,
}

#[derive(Default, Deserialize)]
struct TriggeredBy {
    actor: Option<String>,
    comment_id: Option<u64>,
    comment_body: Option<String>,
}

/// GitHub shows a deleted account as `ghost`.
fn login(name: &Option<String>) -> &str {
    name.as_deref().unwrap_or("ghost")
}

impl Context {
    pub(super) fn discussion(&self, limits: &ContextLimits) -> Discussion<'_> {
        let trigger = &self.triggered_by;
        let mut requests = Vec::new();
        if let Some(body) = &trigger.comment_body
            && !body.trim().is_empty()
        {
            requests.push(prompt::request(login(&trigger.actor), body));
        }
        let mut comments = Vec::new();
        for comment in &self.comments {
            // The comment that triggered the run is shown once, as the request.
            let is_request =
                !requests.is_empty() && comment.id.is_some() && comment.id == trigger.comment_id;
            if let Some(body) = &comment.body
                && !is_request
            {
                comments.push(Remark {
                    author: login(&comment.user),
                    body,
                });
            }
        }
        Discussion {
            name: format!("{}/{}#{}", self.repo.owner, self.repo.repo, self.number),
            is_pull_request: self.is_pr,
            title: &self.title,
            body: &self.body,
            url: &self.url,
            author: login(&self.author),
            byline: login(&self.author),
            thread: [prompt::remarks("Comment", &comments, limits), requests].concat(),
        }
    }
}
