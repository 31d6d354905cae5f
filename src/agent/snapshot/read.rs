//! Reading a turn's first snapshot from GitHub, in as few round trips as can be.

use anyhow::{Context, Result};
use futures_util::future::{join_all, try_join_all};

use super::value::Changes;
use super::{Branch, BranchCommit, Page, PullPage, Snapshot};
use crate::agent::record::{Request, ThreadRecord, Trailers};
use crate::agent::situation::Situation;
use crate::config::Settings;
use crate::error::invalid;
use crate::github::sticky::{Parts, Record};
use crate::github::trigger::{Cause, Trigger, TriggerId};
use crate::github::{
    ApiError, Command, Comment, GitHub, Issue, IssueHistory, IssueRef, OwnLogins, Pull,
};

/// Reads one issue on behalf of one trigger.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub github: &'a GitHub,
    pub settings: &'a Settings,
    pub trigger: &'a Trigger,
    pub issue: &'a IssueRef,
    /// An event that was trimmed by hand may not name it.
    pub default_branch: Option<&'a str>,
}

impl<'a> Reader<'a> {
    pub fn situation(&self, snapshot: &'a Snapshot) -> Situation<'a> {
        Situation {
            settings: self.settings,
            trigger: self.trigger,
            snapshot,
        }
    }

    /// One round trip for most events. A long thread, a branch or a retry each take one or two
    /// more.
    pub async fn read(&self) -> Result<Snapshot> {
        if !self.github.has_token() {
            return self.without_token();
        }
        let read = self.read_from_github().await;
        read.with_context(|| format!("cannot read {}", self.issue))
    }

    fn without_token(&self) -> Result<Snapshot> {
        let Some(issue) = self.trigger.issue.clone() else {
            return Err(invalid!("reading {} needs GITHUB_TOKEN", self.issue));
        };
        tracing::info!(
            "there is no token, so this works from the event alone and takes its sender for a \
             maintainer"
        );
        let mut comments = Vec::new();
        if let Cause::Comment { id } = self.trigger.cause {
            comments.push(Comment {
                id,
                body: self.trigger.words.clone().unwrap_or_default(),
                user: self.trigger.actor.clone().unwrap_or_default(),
                created_at: self.trigger.at,
                ..Comment::default()
            });
        }
        let mut snapshot = Snapshot::new(OwnLogins::of_the_job(), issue, comments, self.settings)?;
        snapshot.writers.extend(self.trigger.login().cloned());
        Ok(snapshot)
    }

    async fn read_from_github(&self) -> Result<Snapshot> {
        let github = self.github;
        // What the trigger already tells to be needed goes out with the first requests.
        let shows_pull = self.trigger.number == self.issue.number
            && self
                .trigger
                .issue
                .as_ref()
                .is_some_and(Issue::is_pull_request);
        let may_code =
            self.trigger.command == Command::Code || self.trigger.number != self.issue.number;
        let (own, writers, issue, comments, mut changes, mut heads) = tokio::try_join!(
            github.own_logins(),
            github.writers_among(&self.issue.repo, self.trigger.login()),
            github.issue(self.issue),
            github.comments(self.issue),
            only_if(shows_pull, self.changes()),
            only_if(may_code, self.heads()),
        )?;
        let mut snapshot = Snapshot::new(own, issue, comments, self.settings)?;
        snapshot.writers = writers;
        if self.trigger.cause == Cause::Terminal {
            refuse_an_unknown_apps_thread(&snapshot)?;
        }

        if changes.is_none() && snapshot.issue.is_pull_request() {
            changes = Some(self.changes().await?);
        }
        snapshot.changes = changes;
        if heads.is_none() && snapshot.thread.has_coded() {
            heads = Some(self.heads().await?);
        }
        if let Some(Some((branch, pulls))) = heads {
            snapshot.branch = Some(self.with_contents(branch, pulls, &snapshot.own).await?);
        }
        if self.needs_history(&snapshot) {
            snapshot.history = self.history().await;
        }
        if self.trigger.command == Command::Retry {
            let requests = snapshot.stored_requests().into_iter();
            let authors = requests.filter_map(|it| snapshot.author_of(it, self.settings));
            let others = authors.filter(|author| Some(*author) != self.trigger.login());
            let writers = github.writers_among(&self.issue.repo, others).await?;
            snapshot.writers.extend(writers);
        }
        Ok(snapshot)
    }

    async fn changes(&self) -> Result<Changes> {
        let (pull, files) = tokio::join!(
            self.github.pull(self.issue),
            self.github.changed_files(self.issue)
        );
        let files = match files {
            Err(error) if ApiError::status_of(&error) == Some(422) => None,
            files => Some(files?),
        };
        Ok(Changes { pull: pull?, files })
    }

    /// The branch without its contents, and the pull requests from it.
    async fn heads(&self) -> Result<Option<(Branch, Vec<Pull>)>> {
        let Some(base) = self.default_branch else {
            return Ok(None);
        };
        let repo = &self.issue.repo;
        let name = format!(
            "{}{}",
            self.settings.cody.pull_request.branch_prefix, self.issue.number
        );
        let folders: Vec<&str> = name
            .match_indices('/')
            .map(|(end, _)| &name[..end])
            .collect();
        let (base_head, head, pulls, folder_heads) = tokio::join!(
            self.github.branch_head(repo, base),
            self.github.branch_head(repo, &name),
            self.github.pulls_from_branch(repo, &name),
            join_all(folders.iter().map(|it| self.github.branch_head(repo, it))),
        );
        let mut in_the_way = None;
        for (folder, head) in folders.into_iter().zip(folder_heads) {
            // Asking only saves a turn that could not be pushed, so a failure may pass.
            if let Ok(Some(_)) = head {
                in_the_way = Some(folder.to_owned());
            }
        }
        let branch = Branch {
            name,
            base: base.to_owned(),
            base_head: base_head?,
            head: head?,
            in_the_way,
            ..Branch::default()
        };
        Ok(Some((branch, pulls?)))
    }

    async fn with_contents(
        &self,
        mut branch: Branch,
        pulls: Vec<Pull>,
        own: &OwnLogins,
    ) -> Result<Branch> {
        let repo = &self.issue.repo;
        let commits = async {
            match (&branch.base_head, &branch.head) {
                (Some(base), Some(head)) => self.github.commits_between(repo, base, head).await,
                _ => Ok(Vec::new()),
            }
        };
        let pages = pulls.into_iter().map(async |pull| {
            let comments = self.github.comments(&repo.issue(pull.number)).await?;
            anyhow::Ok(PullPage {
                pull,
                page: Page::of(comments, own)?,
            })
        });
        let (commits, pages) = tokio::try_join!(commits, try_join_all(pages))?;
        branch.pulls = pages;
        for listed in commits {
            let mut commit = BranchCommit {
                sha: listed.sha,
                trailers: None,
                summary: String::new(),
            };
            if let Some((trailers, summary)) = Trailers::read(&listed.message)?
                && trailers.issue == self.issue.number
            {
                commit.trailers = Some(trailers);
                commit.summary = summary;
            }
            branch.commits.push(commit);
        }
        Ok(branch)
    }

    /// The history tells whether a label was left over or added again, which of several provider
    /// labels is the newest, and who pressed the button that approved.
    fn needs_history(&self, snapshot: &Snapshot) -> bool {
        let labels = &snapshot.issue.labels;
        let providers = self.settings.agent.provider_labels.iter();
        let is_by_label = |request: &&Request| matches!(request.trigger, Some(TriggerId::Label(_)));
        snapshot.thread.record.spent.has(self.trigger)
            || snapshot.reply_to(self.trigger).is_some()
            || providers.filter(|label| labels.has(label)).count() > 1
            || (self.trigger.command == Command::Retry
                && snapshot.stored_requests().iter().any(is_by_label))
    }

    /// Without it each doubt is settled on the safe side, so the turn can go on.
    async fn history(&self) -> IssueHistory {
        match self.github.history(self.issue).await {
            Ok(history) => history,
            Err(error) => {
                tracing::warn!("the labels' history is unknown: {error:#}");
                IssueHistory::default()
            }
        }
    }
}

async fn only_if<T>(is_needed: bool, read: impl Future<Output = Result<T>>) -> Result<Option<T>> {
    if is_needed {
        read.await.map(Some)
    } else {
        Ok(None)
    }
}

/// A local run that took no notice of an App's thread comment would plan again and post a second.
fn refuse_an_unknown_apps_thread(snapshot: &Snapshot) -> Result<()> {
    if snapshot.thread.comment.is_some() {
        return Ok(());
    }
    for comment in snapshot.page.comments.iter() {
        let is_thread = Parts::of(&comment.body).is_some_and(|it| it.kind == ThreadRecord::KIND);
        if is_thread && comment.user.is_bot() {
            let app = &comment.user.login;
            return Err(invalid!(
                "the thread comment is by {app}; if skflow runs as that App, set \
                 SKFLOW_APP_LOGIN to its name"
            ));
        }
    }
    Ok(())
}
