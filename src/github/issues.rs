//! Reading an issue, its comments, and who may act on it.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Comment, GitHub, Issue, IssueRef, RepoName, Repository, segment};

#[derive(Deserialize)]
struct Access {
    permission: String,
}

impl GitHub {
    pub async fn repository(&self, repo: &RepoName) -> Result<Repository> {
        self.get(&format!("/repos/{repo}")).await
    }

    pub async fn issue(&self, issue: &IssueRef) -> Result<Issue> {
        self.get(&issue.route()).await
    }

    /// Oldest first.
    pub async fn comments(&self, issue: &IssueRef) -> Result<Vec<Comment>> {
        self.list(&format!("{}/comments", issue.route())).await
    }

    /// `None` once it is deleted.
    pub async fn comment(&self, repo: &RepoName, id: u64) -> Result<Option<Comment>> {
        self.find(&format!("/repos/{repo}/issues/comments/{id}"))
            .await
    }

    /// `author_association` says nothing about access, so the permission API decides. An unknown user is a no.
    pub async fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool> {
        let access: Option<Access> = self
            .find(&format!(
                "/repos/{repo}/collaborators/{}/permission",
                segment(login)
            ))
            .await?;
        Ok(access.is_some_and(|access| {
            matches!(&*access.permission, "admin" | "maintain" | "write" | "push")
        }))
    }

    /// Shows that a comment was seen. A courtesy, so a failure is only logged.
    pub async fn acknowledge(&self, repo: &RepoName, comment: u64) {
        let route = format!("/repos/{repo}/issues/comments/{comment}/reactions");
        if !self.is_dry_run()
            && let Err(error) = self
                .post::<Value>(&route, &json!({ "content": "eyes" }))
                .await
        {
            tracing::debug!("no reaction: {error:#}");
        }
    }
}
