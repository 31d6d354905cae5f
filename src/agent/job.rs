//! One trigger's work on one issue: what it knows, and its writes.

use anyhow::Result;

use super::labels;
use super::record::ReplyRecord;
use super::route::{self, Decline};
use super::snapshot::Snapshot;
use super::wording::Voice;
use crate::config::{Settings, same_name};
use crate::github::runner::Outcome;
use crate::github::sticky::Body;
use crate::github::trigger::{Cause, Trigger};
use crate::github::{GitHub, Issue, IssueRef, LabelChange};
use crate::markdown::{Safe, safe};
use crate::model::Usage;
use crate::repo::Project;
use crate::text::fingerprint;

pub struct Job<'a> {
    pub github: &'a GitHub,
    pub project: &'a Project,
    pub settings: &'a Settings,
    pub issue: &'a IssueRef,
    pub trigger: &'a Trigger,
    /// Kept current as this job writes.
    pub snapshot: Snapshot,
    /// The issue as the maintainer saw it.
    pub seen: Issue,
    /// Of several provider labels, the one that was added last.
    pub newest_provider: Option<String>,
    pub usage: Usage,
    pub outputs: Vec<(&'static str, String)>,
    pub summary: Vec<Safe>,
}

impl<'a> Job<'a> {
    pub fn new(
        github: &'a GitHub,
        project: &'a Project,
        settings: &'a Settings,
        issue: &'a IssueRef,
        trigger: &'a Trigger,
        snapshot: Snapshot,
    ) -> Self {
        let mut seen = trigger
            .seen
            .clone()
            .unwrap_or_else(|| snapshot.issue.clone());
        // A command on the pull request shows nothing of the issue, whose author may have rewritten it since.
        if trigger.is_from_elsewhere() {
            let texts = [
                (&mut seen.title, "Follow-up"),
                (
                    &mut seen.body,
                    "[left out: it was edited after a maintainer last acted on it]",
                ),
            ];
            let edited = texts
                .into_iter()
                .zip(&snapshot.thread.record.issue)
                .filter(|((text, _), hash)| fingerprint(text) != **hash);
            edited.for_each(|((text, stand_in), _)| *text = stand_in.into());
        }
        Self {
            github,
            project,
            settings,
            issue,
            trigger,
            snapshot,
            seen,
            newest_provider: None,
            usage: Usage::default(),
            outputs: Vec::new(),
            summary: Vec::new(),
        }
    }

    pub fn is_cody(&self) -> bool {
        route::is_cody(&self.snapshot.issue.labels, self.settings)
    }

    pub fn voice(&self) -> Voice<'_> {
        Voice {
            settings: self.settings,
            trigger: self.trigger,
            issue: &self.seen,
            cody: self.is_cody(),
        }
    }

    pub async fn decline(&mut self, decline: Decline) -> Result<Outcome> {
        let is_on = route::gate(&self.snapshot, self.settings).is_none();
        let is_button = is_on
            && matches!(self.trigger.cause, Cause::Button(_))
            && decline != Decline::LabelGone;
        let is_told = (is_button || matches!(self.trigger.cause, Cause::Comment { .. }))
            && !self.trigger.is_by_bot();
        if let Some(notice) = self.voice().notice(decline).filter(|_| is_told) {
            self.snapshot.thread.set_notice(notice);
            self.write_thread(false).await?;
        }
        if let Some(button) = self.trigger.label().filter(|_| is_button) {
            self.write_labels(self.snapshot.issue.labels.change().set(button, false))
                .await?;
        }
        Ok(self.outcome(Outcome::skipped(self.voice().reason(decline))))
    }

    pub async fn repair(&mut self) -> Result<Outcome> {
        if route::stopped(&self.snapshot.issue, self.settings).is_none() {
            let repair = |added_since: &dyn Fn(&str) -> bool| {
                labels::repair(self.trigger, &self.snapshot, added_since, self.settings)
            };
            let mut change = repair(&|_| false);
            // A label that should be gone was either left by a run that died, or added again for a run that is queued.
            if change
                .removed()
                .iter()
                .any(|label| !same_name(label, &self.settings.agent.labels.working))
            {
                let history = self.github.label_history(self.issue).await;
                change = repair(&|label| {
                    history.last_added(label)
                        > self
                            .snapshot
                            .thread
                            .record
                            .last_seen(label)
                            .max(self.trigger.at)
                });
            }
            self.write_labels(&change).await?;
        }
        Ok(self.outcome(Outcome::skipped("this trigger was handled already")))
    }

    pub async fn write_thread(&mut self, as_new_comment: bool) -> Result<()> {
        let cody = self.is_cody();
        let Snapshot { thread, login, .. } = &mut self.snapshot;
        let body = thread.body(self.settings.marker(cody), self.settings.title(cody))?;
        let written = self
            .github
            .put_comment(
                self.issue,
                login,
                thread.comment.as_ref().filter(|_| !as_new_comment),
                &body,
            )
            .await?;
        self.outputs.push(("comment_url", written.html_url.clone()));
        thread.was_written(written);
        Ok(())
    }

    pub async fn write_reply(&mut self, failed: bool, usage: Usage, text: &Safe) -> Result<()> {
        let earlier = self.snapshot.reply_to(self.trigger);
        let record = ReplyRecord {
            trigger: self.trigger.key(),
            failed,
            usage: earlier.map_or(usage, |(_, record)| record.usage + usage),
        };
        let body = Body::new(None, &record, text)?;
        let written = self
            .github
            .put_comment(
                self.issue,
                &self.snapshot.login,
                earlier.map(|(comment, _)| comment),
                &body,
            )
            .await?;
        self.outputs.push(("comment_url", written.html_url));
        Ok(())
    }

    pub async fn write_labels(&mut self, change: &LabelChange) -> Result<()> {
        self.github.change_labels(self.issue, change).await?;
        self.snapshot.issue.labels = change.after().clone();
        Ok(())
    }

    pub fn outcome(&self, outcome: Outcome) -> Outcome {
        let labels = &self.snapshot.issue.labels;
        let state = route::states_on(labels, self.settings)
            .first()
            .map(|state| ("state", state.name()));
        let outcome = outcome.outputs(state).output(
            "needs_human",
            labels.has(&self.settings.agent.labels.needs_human),
        );
        let link = self
            .outputs
            .iter()
            .rfind(|(name, url)| *name == "comment_url" && !url.is_empty());
        let link = link.map(|(_, url)| {
            Safe::link(
                &safe!("The comment on {}", Safe::text(&self.issue.to_string())),
                url,
            )
        });
        self.summary.iter().cloned().chain(link).fold(
            outcome
                .outputs(self.usage.outputs())
                .outputs(self.outputs.clone()),
            Outcome::summary,
        )
    }
}
