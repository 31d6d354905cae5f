//! The first requests of a snapshot. They depend on no setting, so they can go out while git still
//! fetches the settings.

use anyhow::Result;

use crate::github::trigger::Trigger;
use crate::github::{Comment, GitHub, Issue, IssueRef, Login, OwnLogins, WriterList};

pub struct Opening {
    pub(super) own: OwnLogins,
    /// The trigger's actor, if that is a writer.
    pub(super) writers: Vec<Login>,
    pub(super) writer_list: WriterList,
    pub(super) issue: Issue,
    pub(super) comments: Vec<Comment>,
}

impl Opening {
    /// Of the trigger, only its actor matters.
    pub async fn read(github: &GitHub, issue: &IssueRef, trigger: &Trigger) -> Result<Self> {
        let writer_list = async {
            let listed = github.listed_writers(&issue.repo).await;
            Ok(listed.unwrap_or_else(|error| {
                tracing::debug!("the writers are not listed: {error:#}");
                WriterList::default()
            }))
        };
        let (own, writers, writer_list, issue, comments) = tokio::try_join!(
            github.own_logins(),
            github.writers_among(&issue.repo, trigger.login()),
            writer_list,
            github.issue(issue),
            github.comments(issue),
        )?;
        Ok(Self {
            own,
            writers,
            writer_list,
            issue,
            comments,
        })
    }

    pub fn is_by_writer(&self) -> bool {
        !self.writers.is_empty()
    }
}
