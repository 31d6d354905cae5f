//! Everything that a decision needs from GitHub, read in one round trip (two for a long thread).

use anyhow::{Context, Result};

use super::record::ReplyRecord;
use super::thread::Thread;
use crate::config::Settings;
use crate::error::invalid;
use crate::github::sticky::{self, Record, kind};
use crate::github::trigger::Trigger;
use crate::github::{ChangedFile, Comment, GitHub, Issue, IssueRef};

pub struct Snapshot {
    /// skflow's own.
    pub login: String,
    pub actor_may_write: bool,
    /// As it is now, which the payload may not be.
    pub issue: Issue,
    pub comments: Vec<Comment>,
    pub thread: Thread,
    /// Read at once where the payload shows a pull request.
    pub changed_files: Option<Vec<ChangedFile>>,
    replies: Vec<(Comment, ReplyRecord)>,
}

impl Snapshot {
    pub async fn read(
        github: &GitHub,
        issue: &IssueRef,
        trigger: &Trigger,
        settings: &Settings,
    ) -> Result<Self> {
        if !github.has_token() {
            let seen = trigger
                .seen
                .clone()
                .ok_or_else(|| invalid!("reading {issue} needs GITHUB_TOKEN"))?;
            tracing::info!(
                "there is no token, so this works from the event alone and takes its sender for a maintainer"
            );
            return Self::new(
                "github-actions[bot]".into(),
                true,
                seen,
                Vec::new(),
                Some(Vec::new()),
                settings,
            );
        }
        let may_write = async {
            match &trigger.actor {
                Some(actor) if !actor.is_bot() => github.can_write(&issue.repo, &actor.login).await,
                // A bot that got this far is on the list, and without an actor the token's own rights decide.
                _ => Ok(true),
            }
        };
        let changed_files = async {
            let is_pull_request = trigger.seen.as_ref().is_some_and(Issue::is_pull_request);
            // A failure is met again by the step that needs them, which can report it.
            Ok(if is_pull_request {
                github.changed_files(issue).await.ok()
            } else {
                None
            })
        };
        let (login, may_write, now, comments, changed_files) = tokio::try_join!(
            github.own_login(),
            may_write,
            github.issue(issue),
            github.comments(issue),
            changed_files
        )
        .with_context(|| format!("cannot read {issue}"))?;
        Self::new(login, may_write, now, comments, changed_files, settings)
    }

    fn new(
        login: String,
        actor_may_write: bool,
        issue: Issue,
        comments: Vec<Comment>,
        changed_files: Option<Vec<ChangedFile>>,
        settings: &Settings,
    ) -> Result<Self> {
        let thread = Thread::find(&comments, &login, &settings.markers())?;
        let reply = |(comment, parts): (&Comment, sticky::Parts<'_>)| {
            Ok((comment.clone(), parts.record()?.unwrap_or_default()))
        };
        let replies = sticky::of_kind(&comments, &login, ReplyRecord::KIND)
            .map(reply)
            .collect::<Result<_>>()?;
        Ok(Self {
            login,
            actor_may_write,
            issue,
            comments,
            thread,
            changed_files,
            replies,
        })
    }

    /// The comment that answers this very question, or that says why it could not.
    pub fn reply_to(&self, trigger: &Trigger) -> Option<&(Comment, ReplyRecord)> {
        self.replies
            .iter()
            .find(|(_, record)| record.trigger.is_some() && record.trigger == trigger.key())
    }

    /// All that this issue has cost, across runs.
    pub fn tokens_charged(&self) -> u64 {
        self.replies
            .iter()
            .fold(self.thread.record.usage, |sum, (_, reply)| {
                sum + reply.usage
            })
            .charge()
            .tokens
    }

    pub fn is_held_by_checks(&self) -> bool {
        sticky::is_held_by(kind::CHECKS, &self.comments, &self.login)
    }
}
