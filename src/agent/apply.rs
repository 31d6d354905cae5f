//! The one place where the agent writes comments and labels. In a dry run, the same calls print.

use anyhow::Result;
use futures_util::future::join_all;

use super::turn::CommentChange;
use crate::config::Settings;
use crate::github::sticky::Body;
use crate::github::trigger::{Cause, Trigger};
use crate::github::{Comment, GitHub, IssueRef, LabelChange, OwnLogins};

pub struct Writer<'a> {
    pub github: &'a GitHub,
    pub settings: &'a Settings,
    pub issue: &'a IssueRef,
    pub own: &'a OwnLogins,
}

/// What came of a transition whose comment, if it has one, is written.
pub struct Applied {
    pub comment: Option<Comment>,
    pub labels: Result<()>,
}

impl Writer<'_> {
    /// Shows that work has begun. The turn does not depend on it, so a failure is only logged.
    pub async fn start(&self, trigger: &Trigger, working: &LabelChange) {
        let page = self.issue.repo.issue(trigger.number);
        let reaction = async {
            if let Cause::Comment { id } = trigger.cause {
                self.github.acknowledge(&page.repo, id).await;
            }
        };
        if let (Err(error), ()) = tokio::join!(self.github.change_labels(&page, working), reaction)
        {
            tracing::warn!("the working label is not set: {error:#}");
        }
    }

    /// The comment goes first, because its record spends the trigger: a run that dies after it needs
    /// only its labels repaired. If the comment fails, nothing is written.
    pub async fn apply(
        &self,
        comment: Option<CommentChange>,
        labels: &[(u64, LabelChange)],
    ) -> Result<Applied> {
        let comment = match comment {
            Some(change) => Some(self.write_comment(change).await?),
            None => None,
        };
        let changes = labels.iter().map(async |(number, change)| {
            let page = self.issue.repo.issue(*number);
            self.github.change_labels(&page, change).await
        });
        let labels = join_all(changes).await.into_iter().collect();
        Ok(Applied { comment, labels })
    }

    async fn write_comment(&self, change: CommentChange) -> Result<Comment> {
        let (page, existing, body) = match change {
            CommentChange::Thread {
                mut thread,
                is_cody,
            } => {
                let existing = thread.comment.take();
                let body = thread
                    .into_body(self.settings.marker(is_cody), self.settings.title(is_cody))?;
                (self.issue.number, existing, body)
            }
            CommentChange::Reply {
                page,
                existing,
                record,
                text,
            } => (page, existing, Body::new(None, &*record, &text)?),
        };
        let page = self.issue.repo.issue(page);
        self.github
            .put_comment(&page, self.own, existing.as_ref(), &body)
            .await
    }
}
