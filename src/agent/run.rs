//! The order of a run: the working label beside the model, the labels read again, the comment, and then the labels.

use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::pin;

use anyhow::{Context, Result, anyhow, ensure};

use super::contract::is_provider_label;
use super::job::Job;
use super::record::OpenWork;
use super::snapshot::Snapshot;
use super::step::Work;
use super::thread::Thread;
use super::{labels, route, wording};
use crate::config::{State, Step};
use crate::github::runner::Outcome;
use crate::github::trigger::{Cause, Command};
use crate::github::{Comment, Issue, LabelChange};
use crate::model::Usage;

/// The issue and the thread comment, read again after the model.
type Now = (Issue, Option<Comment>);

impl Job<'_> {
    /// Takes `step`, and with Cody the states that follow it.
    pub async fn run(
        &mut self,
        mut step: Step,
        signal: impl Future<Output = &'static str>,
    ) -> Outcome {
        let mut signal = pin!(signal);
        if self.trigger.command == Command::Retry
            && !self.snapshot.thread.record.is_spent(self.trigger)
        {
            self.snapshot.thread.record.granted_at = self.snapshot.tokens_charged();
        }
        self.newest_provider = self.find_newest_provider().await;
        let mut is_first = true;
        let outcome = loop {
            let state = step.state().unwrap_or_else(|| {
                route::current_state(self.trigger, &self.snapshot, self.settings)
            });
            let spent = self
                .snapshot
                .tokens_charged()
                .saturating_sub(self.snapshot.thread.record.granted_at);
            let meter = crate::brief::meter(
                self.settings,
                crate::model::Charge {
                    tokens: spent,
                    micro_usd: 0,
                },
            );
            let think = async {
                let work = tokio::select! {
                    biased;
                    name = &mut signal => Err(anyhow!("interrupted by {name}")),
                    work = self.work(step, state, &meter) => work,
                };
                (work, self.read_again().await)
            };
            // The label is asked for first, so that it is on while the prompt is being built.
            let ((), (work, now)) =
                tokio::join!(self.show_working(std::mem::take(&mut is_first)), think);
            self.usage = self.usage + meter.used();
            match self.conclude(step, state, work, now, meter.used()).await {
                Continue(next) => step = next,
                Break(outcome) => break outcome,
            }
        };
        self.outcome(outcome)
    }

    /// The next step, or how the job ends.
    async fn conclude(
        &mut self,
        step: Step,
        state: State,
        work: Result<Work>,
        now: Result<Now>,
        usage: Usage,
    ) -> ControlFlow<Outcome, Step> {
        let (seen_labels, approved) = (
            self.snapshot.issue.labels.clone(),
            self.snapshot.thread.plan_hash(),
        );
        let (is_current, newer_record) = match now {
            Ok(now) => (Ok(()), self.catch_up(now).err()),
            Err(error) => (Err(error), None),
        };
        // The second reading may have overtaken the request that adds the label.
        let working = &self.settings.agent.labels.working;
        self.snapshot.issue.labels = self
            .snapshot
            .issue
            .labels
            .change()
            .set(working, true)
            .after()
            .clone();
        if step != Step::Ask {
            self.snapshot.thread.record.usage = self.snapshot.thread.record.usage + usage;
        }
        let stopped = route::stopped(&self.snapshot.issue, self.settings)
            .map(|decline| self.voice().reason(decline));
        if stopped.is_some() || newer_record.is_some() {
            self.summary.extend(work.iter().map(wording::unposted));
            let cleared = self
                .write_labels(self.snapshot.issue.labels.change().set(working, false))
                .await;
            let skipped = || {
                Outcome::skipped(format!(
                    "nothing was written, since by now {}",
                    stopped.unwrap_or_default()
                ))
            };
            return Break(
                newer_record
                    .or(work.and(cleared).err())
                    .map_or_else(skipped, |error| Outcome::failed(&error)),
            );
        }
        let work = match work {
            Ok(work) => work,
            Err(error) => return Break(self.fail(step, &error, usage).await),
        };
        let before = self.snapshot.thread.clone();
        let posted = async {
            is_current.context("cannot tell whether the agent is still switched on")?;
            let is_approved = step != Step::Code || self.snapshot.thread.plan_hash() == approved;
            ensure!(
                is_approved,
                "the plan was changed while it was being coded, so nothing was committed"
            );
            self.post(step, state, &work, &seen_labels, usage).await
        };
        match posted.await {
            Ok((change, next)) => self.move_on(step, &change, next).await,
            Err(error) => {
                self.summary.push(wording::unposted(&work));
                self.snapshot.thread = before;
                Break(self.fail(step, &error, usage).await)
            }
        }
    }

    /// The answer stands and its trigger is spent, so if the labels fail, a re-run does not pay for it again.
    async fn move_on(
        &mut self,
        step: Step,
        change: &LabelChange,
        next: Option<Step>,
    ) -> ControlFlow<Outcome, Step> {
        let labelled = self
            .write_labels(change)
            .await
            .context("the answer is posted, but the labels are not set; re-run the job");
        match (labelled, next) {
            (Ok(()), Some(next)) => Continue(next),
            (Ok(()), None) => Break(Outcome::done(format!("{} is answered", step.name()))),
            (Err(error), Some(next)) => {
                // Without the old state's label, the failure sets the new one.
                self.snapshot.issue.labels = self
                    .snapshot
                    .issue
                    .labels
                    .iter()
                    .filter(|label| change.after().has(label))
                    .collect();
                Break(self.fail(next, &error, Usage::default()).await)
            }
            (Err(error), None) => Break(Outcome::failed(&error)),
        }
    }

    /// A person, or a run from the issue's pull request, may have changed the comment while the model was thinking.
    fn catch_up(&mut self, (issue, comment): Now) -> Result<()> {
        self.snapshot.issue = issue;
        let Snapshot { thread, login, .. } = &mut self.snapshot;
        if let Some(changed) = comment.filter(|now| {
            thread
                .comment
                .as_ref()
                .is_some_and(|earlier| earlier.body != now.body)
        }) {
            let granted_at = thread.record.granted_at;
            *thread = Thread::find(&[changed], login, &self.settings.markers())?;
            thread.record.granted_at = thread.record.granted_at.max(granted_at);
        }
        Ok(())
    }

    async fn find_newest_provider(&self) -> Option<String> {
        let present: Vec<&str> = self
            .snapshot
            .issue
            .labels
            .iter()
            .filter(|label| is_provider_label(label, self.settings))
            .collect();
        let just_added = self
            .trigger
            .label()
            .filter(|label| is_provider_label(label, self.settings));
        if just_added.is_some() || present.len() < 2 {
            return just_added.map(str::to_owned);
        }
        let history = self.github.label_history(self.issue).await;
        present
            .into_iter()
            .max_by_key(|label| history.last_added(label))
            .map(str::to_owned)
    }

    /// Keeps the earlier answers, adds the cause, and asks for a person. Each write is tried even if the other fails.
    async fn fail(&mut self, step: Step, error: &anyhow::Error, usage: Usage) -> Outcome {
        let words = self.voice().after_failure(step, error);
        let mut change = labels::finish(&self.snapshot.issue.labels, self.trigger, self.settings);
        let told = if step == Step::Ask {
            self.write_reply(true, usage, &words).await
        } else {
            if route::states_on(change.after(), self.settings).is_empty() {
                let record = &self.snapshot.thread.record;
                let pending = record.open.as_ref().and(record.state);
                let state = pending.unwrap_or_else(|| {
                    route::current_state(self.trigger, &self.snapshot, self.settings)
                });
                labels::set_state(&mut change, state, self.settings);
            }
            let open = OpenWork {
                trigger: self.trigger.key(),
                step,
                labelled: route::states_on(change.after(), self.settings),
            };
            let thread = &mut self.snapshot.thread;
            (thread.record.hold, thread.record.open) = (true, Some(open));
            thread.set_next(words);
            change.set(&self.settings.agent.labels.needs_human, true);
            self.write_thread(false).await
        };
        // Without a record of the failure, only the button itself lets a re-run try again.
        if let (Err(_), Cause::Button(button)) = (&told, &self.trigger.cause) {
            change.set(button, self.snapshot.issue.labels.has(button));
        }
        for unwritten in [told, self.write_labels(&change).await]
            .into_iter()
            .filter_map(Result::err)
        {
            tracing::warn!("the failure could not be written to the issue: {unwritten:#}");
        }
        Outcome::failed(error)
    }

    async fn show_working(&self, is_first: bool) {
        if !is_first {
            return;
        }
        let mut change = self.snapshot.issue.labels.change();
        let label = self.github.change_labels(
            self.issue,
            change.set(&self.settings.agent.labels.working, true),
        );
        let reaction = async {
            if let Cause::Comment { id } = self.trigger.cause {
                self.github.acknowledge(&self.issue.repo, id).await;
            }
        };
        if let (Err(error), ()) = tokio::join!(label, reaction) {
            tracing::warn!("the working label is not set: {error:#}");
        }
    }

    async fn read_again(&self) -> Result<Now> {
        // A dry run has written nothing that GitHub could show.
        if self.github.is_dry_run() {
            return Ok((self.snapshot.issue.clone(), None));
        }
        let comment = async {
            let Some(comment) = &self.snapshot.thread.comment else {
                return Ok(None);
            };
            self.github.comment(&self.issue.repo, comment.id).await
        };
        tokio::try_join!(self.github.issue(self.issue), comment)
    }
}
