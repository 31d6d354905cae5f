//! Reading and writing the comments of an issue or a pull request.

use anyhow::Result;
use chrono::SecondsFormat;
use serde::de::IgnoredAny;
use serde_json::json;

use super::sticky::{Body, print_body};
use super::{ApiError, Comment, GitHub, IssueRef, OwnLogins, RepoName, Timestamp, User, segment};
use crate::console;

fn route(repo: &RepoName, comment: u64) -> String {
    format!("/repos/{repo}/issues/comments/{comment}")
}

impl GitHub {
    /// Oldest first.
    pub async fn comments(&self, issue: &IssueRef) -> Result<Vec<Comment>> {
        self.list(&format!("{}/comments", issue.route())).await
    }

    /// Those that were written or edited at `moment` or later.
    pub async fn comments_since(
        &self,
        issue: &IssueRef,
        moment: Timestamp,
    ) -> Result<Vec<Comment>> {
        let since = segment(&moment.to_rfc3339_opts(SecondsFormat::Secs, true));
        self.list(&format!("{}/comments?since={since}", issue.route()))
            .await
    }

    /// `None` once it is deleted.
    pub async fn comment(&self, repo: &RepoName, id: u64) -> Result<Option<Comment>> {
        self.find(&route(repo, id)).await
    }

    /// One that is already gone counts as deleted.
    pub async fn delete_comment(&self, repo: &RepoName, id: u64) -> Result<()> {
        if self.is_dry_run() {
            console::print(&format!("Would delete its comment {id}"));
            return Ok(());
        }
        self.delete(&route(repo, id)).await
    }

    /// Shows that a comment was seen. It is a courtesy, so a failure is only logged.
    pub async fn acknowledge(&self, repo: &RepoName, comment: u64) {
        if self.is_dry_run() {
            return;
        }
        let reactions = format!("{}/reactions", route(repo, comment));
        if let Err(error) = self
            .post::<IgnoredAny>(&reactions, &json!({ "content": "eyes" }))
            .await
        {
            tracing::debug!("no reaction: {error:#}");
        }
    }

    /// Makes `existing` say `body`, or posts that if there is no such comment any more. It never
    /// posts twice.
    pub async fn put_comment(
        &self,
        issue: &IssueRef,
        own: &OwnLogins,
        existing: Option<&Comment>,
        body: &Body,
    ) -> Result<Comment> {
        if let Some(comment) = existing
            && body.is(&comment.body)
        {
            return Ok(comment.clone());
        }
        if self.is_dry_run() {
            let verb = if existing.is_some() {
                "update its comment"
            } else {
                "comment"
            };
            print_body(&format!("Would {verb} on {issue}:"), body.as_str());
            return Ok(Comment {
                body: body.as_str().to_owned(),
                user: User::named(own.token.clone()),
                ..existing.cloned().unwrap_or_default()
            });
        }
        let request = json!({ "body": body.as_str() });
        if let Some(comment) = existing {
            match self.patch(&route(&issue.repo, comment.id), &request).await {
                Err(error) if ApiError::status_of(&error) == Some(404) => {
                    tracing::warn!("the comment was deleted; posting anew");
                }
                Err(error)
                    if ApiError::status_of(&error) == Some(403)
                        && comment.user.login != own.token =>
                {
                    tracing::warn!("this token may not edit another login's comment; posting anew");
                }
                result => return result,
            }
        }
        let look = async || {
            let mut comments = self.comments(issue).await?.into_iter();
            Ok(comments.rfind(|comment| own.wrote(comment) && body.is(&comment.body)))
        };
        self.create(&format!("{}/comments", issue.route()), &request, look)
            .await
    }
}
