//! The order of a run: the working label beside the model, the labels read again, the comment, and then the labels.

use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::pin;

use anyhow::{Context, Result, anyhow};

use super::job::Job;
use super::record::OpenWork;
use super::step::Work;
use super::{labels, route, wording};
use crate::config::{State, Step};
use crate::github::Issue;
use crate::github::runner::Outcome;
use crate::github::trigger::{Cause, Command};
use crate::model::{Meter, Usage};

impl Job<'_> {
    /// Takes `step`, and with Cody the states that follow it.
    pub async fn run(&mut self, mut step: Step, signal: impl Future<Output = &'static str>) -> Outcome {
        let mut signal = pin!(signal);
        if self.trigger.command == Command::Retry && !self.snapshot.thread.record.is_spent(self.trigger) {
            self.snapshot.thread.record.granted_at = self.snapshot.tokens_charged();
        }
        let mut is_first = true;
        let outcome = loop {
            let state =
                step.state().unwrap_or_else(|| route::current_state(self.trigger, &self.snapshot, self.settings));
            let spent = self.snapshot.tokens_charged().saturating_sub(self.snapshot.thread.record.granted_at);
            let meter = Meter::new(self.settings.agent.budget.max_tokens_per_issue.saturating_sub(spent));
            let think = async {
                let work = tokio::select! {
                    biased;
                    name = &mut signal => Err(anyhow!("interrupted by {name}")),
                    work = self.work(step, state, &meter) => work,
                };
                (work, self.read_issue().await)
            };
            // The label is asked for first, so that it is on while the prompt is being built.
            let ((), (work, now)) = tokio::join!(self.show_working(std::mem::take(&mut is_first)), think);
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
        now: Result<Issue>,
        usage: Usage,
    ) -> ControlFlow<Outcome, Step> {
        let seen_labels = self.snapshot.issue.labels.clone();
        let now = now.map(|now| self.snapshot.issue = now);
        // The second reading may have overtaken the request that adds the label.
        self.snapshot.issue.labels =
            self.snapshot.issue.labels.change().set(&self.settings.agent.labels.working, true).after().clone();
        if step != Step::Ask {
            self.snapshot.thread.record.usage = self.snapshot.thread.record.usage + usage;
        }
        if let Some(decline) = route::stopped(&self.snapshot.issue, self.settings) {
            self.summary.extend(work.iter().map(wording::unposted));
            let cleared = self
                .write_labels(self.snapshot.issue.labels.change().set(&self.settings.agent.labels.working, false))
                .await;
            let reason = format!("nothing was written, since by now {}", self.voice().reason(decline));
            return Break(
                work.and(cleared).map_or_else(|error| Outcome::failed(&error), |()| Outcome::skipped(reason)),
            );
        }
        let work = match work {
            Ok(work) => work,
            Err(error) => return Break(self.fail(step, &error, usage).await),
        };
        let before = self.snapshot.thread.clone();
        let posted = async {
            now.context("cannot tell whether the agent is still switched on")?;
            self.post(step, state, &work, &seen_labels, usage).await
        };
        let (change, next) = match posted.await {
            Ok(posted) => posted,
            Err(error) => {
                self.summary.push(wording::unposted(&work));
                self.snapshot.thread = before;
                return Break(self.fail(step, &error, usage).await);
            }
        };
        // The answer stands and its trigger is spent, so a re-run only repairs the labels.
        match (self.write_labels(&change).await, next) {
            (Err(error), _) => Break(Outcome::failed(
                &error.context("the answer is posted, but the labels are not set; re-run the job"),
            )),
            (Ok(()), Some(next)) => Continue(next),
            (Ok(()), None) => Break(Outcome::done(format!("{} is answered", step.name()))),
        }
    }

    /// Keeps the earlier answers, adds the cause, and asks for a person. Each write is tried even if the other fails.
    async fn fail(&mut self, step: Step, error: &anyhow::Error, usage: Usage) -> Outcome {
        let words = self.voice().after_failure(step, error);
        let mut change = labels::finish(&self.snapshot.issue.labels, self.trigger, self.settings);
        let told = if step == Step::Ask {
            self.write_reply(true, usage, &words).await
        } else {
            let thread = &mut self.snapshot.thread;
            (thread.record.hold, thread.record.open) = (true, Some(OpenWork { trigger: self.trigger.key(), step }));
            thread.set_next(words);
            change.set(&self.settings.agent.labels.needs_human, true);
            self.write_thread(false).await
        };
        // Without a record of the failure, only the button itself lets a re-run try again.
        if let (Err(_), Cause::Button(button)) = (&told, &self.trigger.cause) {
            change.set(button, self.snapshot.issue.labels.has(button));
        }
        for unwritten in [told, self.write_labels(&change).await].into_iter().filter_map(Result::err) {
            tracing::warn!("the failure could not be written to the issue: {unwritten:#}");
        }
        Outcome::failed(error)
    }

    async fn show_working(&self, is_first: bool) {
        if !is_first {
            return;
        }
        let mut change = self.snapshot.issue.labels.change();
        let label = self.github.change_labels(self.issue, change.set(&self.settings.agent.labels.working, true));
        let reaction = async {
            if let Cause::Comment { id } = self.trigger.cause {
                self.github.acknowledge(&self.issue.repo, id).await;
            }
        };
        if let (Err(error), ()) = tokio::join!(label, reaction) {
            tracing::warn!("the working label is not set: {error:#}");
        }
    }

    async fn read_issue(&self) -> Result<Issue> {
        // A dry run has set no label that GitHub could show.
        if self.github.is_dry_run() { Ok(self.snapshot.issue.clone()) } else { self.github.issue(self.issue).await }
    }
}
