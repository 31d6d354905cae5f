//! Reading a turn's first snapshot from GitHub, in as few round trips as can be.

use anyhow::{Context, Result};

use super::value::Changes;
use super::{Activity, Branch, Opening, OwnReview, Reader, Snapshot};
use crate::agent::record::{Request, ThreadRecord};
use crate::agent::remarks;
use crate::error::invalid;
use crate::github::sticky::{Parts, Record};
use crate::github::trigger::{Cause, TriggerId};
use crate::github::{Command, Comment, Issue, IssueHistory, Login, OwnLogins, Pull, Review};

impl Reader<'_> {
    /// One round trip for most events. A long thread, a branch or a retry each take one or two
    /// more.
    pub async fn read(&self) -> Result<Snapshot> {
        if !self.github.has_token() {
            return self.without_token();
        }
        self.read_after(Opening::read(self.github, self.issue, self.trigger))
            .await
    }

    /// As [`Self::read`], where the first requests may have been sent already.
    pub async fn read_after(
        &self,
        opening: impl Future<Output = Result<Opening>>,
    ) -> Result<Snapshot> {
        let read = self.read_from_github(opening).await;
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

    async fn read_from_github(
        &self,
        opening: impl Future<Output = Result<Opening>>,
    ) -> Result<Snapshot> {
        // What the trigger already tells to be needed goes out with the first requests.
        let shows_pull = self.trigger.number == self.issue.number
            && self
                .trigger
                .issue
                .as_ref()
                .is_some_and(Issue::is_pull_request);
        let needs_heads = self.may_code() && !shows_pull;
        let (opening, mut changes, heads) = tokio::try_join!(
            opening,
            only_if(shows_pull, self.changes()),
            only_if(needs_heads, self.heads()),
        )?;
        let mut snapshot =
            Snapshot::new(opening.own, opening.issue, opening.comments, self.settings)?;
        snapshot.writers = opening.writers;
        snapshot.writer_list = opening.writer_list;
        if self.trigger.cause == Cause::Terminal {
            refuse_an_unknown_apps_thread(&snapshot)?;
        }

        if changes.is_none() && snapshot.issue.is_pull_request() {
            changes = Some(self.changes().await?);
        }
        if let Some((changes, reviews)) = changes {
            snapshot.changes = Some(changes);
            snapshot.own_reviews = OwnReview::among(reviews, self.issue.number, &snapshot.own)?;
        }
        if snapshot.issue.is_pull_request() {
            self.add_their_branch(&mut snapshot).await?;
        } else {
            let heads = match heads {
                Some(read_ahead) => read_ahead,
                None if snapshot.thread.has_coded() => self.heads().await?,
                None => None,
            };
            if let Some((branch, pulls)) = heads {
                self.add_own_branch(&mut snapshot, branch, &pulls).await?;
            }
        }
        // The history may name a further author, so it comes first.
        snapshot.history = self.history(&snapshot).await?;
        let other_writers = self.other_writers(&snapshot).await?;
        snapshot.writers.extend(other_writers);
        Ok(snapshot)
    }

    /// The writers among those who count. GitHub is asked only about those that its list leaves open.
    async fn other_writers(&self, snapshot: &Snapshot) -> Result<Vec<Login>> {
        let list = &snapshot.writer_list;
        let mut writers = Vec::new();
        let mut unknown = Vec::new();
        for login in self.others_who_count(snapshot) {
            if list.logins.contains(login) {
                writers.push(login.clone());
            } else if !list.is_complete {
                unknown.push(login);
            }
        }
        writers.extend(self.github.writers_among(&self.issue.repo, unknown).await?);
        Ok(writers)
    }

    /// Whether the trigger alone shows that the branch will be needed.
    fn may_code(&self) -> bool {
        let trigger = self.trigger;
        trigger.command == Command::Code
            || trigger.is_checks()
            || trigger.number != self.issue.number
    }

    /// Whether a turn may need the reviews and the checks of an open pull request.
    fn may_follow_up(&self) -> bool {
        let trigger = self.trigger;
        let is_plain_call = trigger.command == Command::Plain && trigger.is_written();
        if trigger.command == Command::Review {
            return false;
        }
        self.may_code()
            || trigger.command == Command::Retry
            || matches!(trigger.cause, Cause::Review { .. })
            || (is_plain_call && self.settings.agent.conversation.follow_up)
    }

    async fn add_own_branch(
        &self,
        snapshot: &mut Snapshot,
        branch: Branch,
        pulls: &[Pull],
    ) -> Result<()> {
        let head = branch.head.clone();
        let base_head = branch.base_head.clone();
        let activity = async {
            match (pulls.iter().find(|pull| pull.is_open()), &head) {
                (Some(open), Some(head)) if self.may_follow_up() => {
                    self.activity(open, head, base_head.as_ref()).await
                }
                _ => Ok(Activity::default()),
            }
        };
        let (branch, activity, own_reviews) = tokio::try_join!(
            self.with_contents(branch, pulls, &snapshot.own),
            activity,
            self.own_reviews(pulls.iter().map(|pull| pull.number), &snapshot.own),
        )?;
        snapshot.own_reviews = own_reviews;
        snapshot.set_branch(branch, activity);
        Ok(())
    }

    /// On somebody else's pull request, only a command to code and a review need this.
    async fn add_their_branch(&self, snapshot: &mut Snapshot) -> Result<()> {
        let is_needed = matches!(self.trigger.command, Command::Code | Command::Retry)
            || matches!(self.trigger.cause, Cause::Review { .. });
        if let Some(Changes { pull, .. }) = &snapshot.changes
            && is_needed
            && pull.is_open()
            && !pull.is_from_fork()
        {
            let (branch, activity) = tokio::try_join!(
                self.branch_of(pull, &snapshot.page),
                self.activity(pull, &pull.head.sha, None),
            )?;
            snapshot.set_branch(branch, activity);
        }
        Ok(())
    }

    /// Whose write access a decision needs, besides that of the trigger's actor.
    fn others_who_count<'s>(&'s self, snapshot: &'s Snapshot) -> Vec<&'s Login> {
        let situation = self.situation(snapshot);
        let mut others = Vec::new();
        if situation.is_by_outsider() {
            return others;
        }
        for request in self.requests_to_carry_on(snapshot) {
            others.extend(snapshot.author_of(request, self.settings));
        }
        if self.may_follow_up() && !self.trigger.is_checks() {
            others.extend(remarks::authors(situation));
        }
        if snapshot.issue.is_pull_request() && snapshot.branch.is_some() {
            others.push(&snapshot.issue.user.login);
        }
        if self.trigger.is_automatic() {
            others.extend(situation.pull().map(|pull| &pull.user.login));
        }
        others.retain(|other| Some(*other) != self.trigger.login());
        others
    }

    /// The stored requests under which a retry or a repair could work.
    fn requests_to_carry_on<'s>(&self, snapshot: &'s Snapshot) -> Vec<&'s Request> {
        if let Cause::Checks { head, .. } = &self.trigger.cause {
            let activity = &snapshot.activity;
            let has_failed = activity.ci.commit == *head && activity.has_failed_check();
            let is_re_run = snapshot.is_head_by(self.trigger);
            return match snapshot.coding_of(head) {
                Some(coding) if has_failed || is_re_run => vec![&coding.committed_for],
                _ => Vec::new(),
            };
        }
        // A review's command is not known yet.
        let may_retry = self.trigger.command == Command::Retry
            || matches!(self.trigger.cause, Cause::Review { .. });
        if !may_retry {
            return Vec::new();
        }
        let mut requests = snapshot.stored_requests();
        requests.extend(snapshot.failed_review(self.trigger.number));
        requests
    }

    /// With the reviews, of which skflow's own count towards the budget.
    async fn changes(&self) -> Result<(Changes, Vec<Review>)> {
        let files = async {
            if self.trigger.command == Command::Review {
                return Ok(None);
            }
            self.changed_files(self.issue.number).await
        };
        let (pull, files, reviews) = tokio::try_join!(
            self.github.pull(self.issue),
            files,
            self.github.bare_reviews(self.issue),
        )?;
        Ok((Changes { pull, files }, reviews))
    }

    /// Empty unless a decision needs it.
    async fn history(&self, snapshot: &Snapshot) -> Result<IssueHistory> {
        // Only the history shows a switch that was taken off, so here there is no doing without.
        if self.situation(snapshot).may_start_unswitched() {
            return self.github.history(self.issue).await;
        }
        // It also tells whether a label was left over or added again, which of several provider
        // labels is the newest, and who pressed the button that approved.
        let labels = &snapshot.issue.labels;
        let providers = self.settings.agent.provider_labels.iter();
        let is_by_label = |request: &&Request| matches!(request.trigger, Some(TriggerId::Label(_)));
        let is_needed = snapshot.thread.record.spent.has(self.trigger)
            || (snapshot.reply_to(self.trigger).is_some()
                && !self.trigger.is_checks()
                && self.trigger.command != Command::Review)
            || providers.filter(|label| labels.has(label)).count() > 1
            || self.requests_to_carry_on(snapshot).iter().any(is_by_label);
        if !is_needed {
            return Ok(IssueHistory::default());
        }
        // Each of these doubts can be settled on the safe side, so the turn can go on.
        Ok(self
            .github
            .history(self.issue)
            .await
            .unwrap_or_else(|error| {
                tracing::warn!("the labels' history is unknown: {error:#}");
                IssueHistory::default()
            }))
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
