//! The order of writes: the working label, then the comment, then the other labels.

use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::pin;

use anyhow::{Context, Result, anyhow};

use super::coding::{self, Description, Published};
use super::contract::{self, Verdict};
use super::labels;
use super::record::{DueLabels, OpenWork, ReplyRecord};
use super::route::{self, Decline};
use super::snapshot::Snapshot;
use super::step::Work;
use super::think::Thought;
use super::wording::{self, Voice};
use crate::config::{Settings, State, Step};
use crate::github::runner::Outcome;
use crate::github::sticky::Body;
use crate::github::trigger::{Cause, Command, Trigger};
use crate::github::{GitHub, Issue, IssueRef, LabelChange, Labels};
use crate::markdown::{Safe, safe};
use crate::model::{Meter, Usage};
use crate::repo::Project;
use crate::text::fingerprint;

const REPLY_LIMIT: usize = 60_000;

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
    usage: Usage,
    outputs: Vec<(&'static str, String)>,
    summary: Vec<Safe>,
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
        let mut seen = trigger.seen.clone().unwrap_or_else(|| snapshot.issue.clone());
        // A command on the pull request shows nothing of the issue, whose author may have rewritten it since.
        if trigger.seen.is_none() && trigger.at.is_some() {
            let texts = [
                (&mut seen.title, "Follow-up"),
                (&mut seen.body, "[left out: it was edited after a maintainer last acted on it]"),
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
            usage: Usage::default(),
            outputs: Vec::new(),
            summary: Vec::new(),
        }
    }

    fn is_cody(&self) -> bool {
        route::is_cody(&self.snapshot.issue.labels, self.settings)
    }

    fn voice(&self) -> Voice<'_> {
        Voice { settings: self.settings, trigger: self.trigger, issue: &self.seen, cody: self.is_cody() }
    }

    pub async fn decline(&mut self, decline: Decline) -> Result<Outcome> {
        let is_on = route::gate(&self.snapshot, self.settings).is_none();
        let is_button = is_on && matches!(self.trigger.cause, Cause::Button(_)) && decline != Decline::LabelGone;
        let is_told = (is_button || matches!(self.trigger.cause, Cause::Comment { .. })) && !self.trigger.is_by_bot();
        if let Some(notice) = self.voice().notice(decline).filter(|_| is_told) {
            self.snapshot.thread.set_notice(notice);
            self.write_thread(false).await?;
        }
        if let Some(button) = self.trigger.label().filter(|_| is_button) {
            self.write_labels(self.snapshot.issue.labels.change().set(button, false)).await?;
        }
        Ok(self.outcome(Outcome::skipped(self.voice().reason(decline))))
    }

    pub async fn repair(&mut self) -> Result<Outcome> {
        let mut change = match route::stopped(&self.snapshot.issue, self.settings) {
            None => labels::repair(self.trigger, &self.snapshot, self.settings),
            Some(_) => self.snapshot.issue.labels.change(),
        };
        // A button that is still there was either left by a run that died, or pressed again for a run that is queued.
        if let Cause::Button(button) = &self.trigger.cause
            && self.snapshot.issue.labels.has(button)
            && self.github.last_labelled(self.issue, button).await? > self.trigger.at
        {
            change.set(button, true);
        }
        self.write_labels(&change).await?;
        Ok(self.outcome(Outcome::skipped("this trigger was handled already")))
    }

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

    /// Writes the answer, and gives the label change and the step that follow from it.
    async fn post(
        &mut self,
        step: Step,
        state: State,
        work: &Work,
        seen: &Labels,
        usage: Usage,
    ) -> Result<(LabelChange, Option<Step>)> {
        let Work { thought: Thought { contract, answer }, code } = work;
        let byline = wording::byline(answer, usage);
        self.outputs.push(("provider", answer.provider.clone()));
        self.summary.push(safe!("**{}:** {}", wording::heading(step), byline));
        let mut change = labels::finish(&self.snapshot.issue.labels, self.trigger, self.settings);
        if step == Step::Ask {
            let text = [
                safe!("### {}", wording::heading(step)),
                Safe::markdown(&contract.comment_markdown, REPLY_LIMIT),
                byline,
            ];
            return self.write_reply(false, usage, &Safe::paragraphs(text)).await.map(|()| (change, None));
        }

        let mut verdict = contract.judge(state, contract::forward(state, self.is_cody(), self.settings), self.settings);
        self.summary.push(wording::dropped_labels(&verdict.dropped));
        let mut next_words = None;
        if let Some((branch, overlay)) = code {
            let published = coding::publish(
                self.github,
                &self.issue.repo,
                branch,
                overlay.as_deref(),
                &self.describe(&contract.comment_markdown, &verdict),
            )
            .await?;
            let is_done = !verdict.needs_human && !matches!(published, Published::NoChange);
            verdict.state = if is_done { State::ReadyToCode } else { state };
            next_words = Some(self.voice().after_coding(&published, !verdict.needs_human));
            if let Published::Pull { url } = published {
                self.outputs.push(("pr_url", url));
            }
        }
        let moved_by_person = labels::state_added_meanwhile(seen, &self.snapshot.issue.labels, self.settings);
        let next = route::next_step(step, &verdict, self.trigger, self.is_cody(), self.settings)
            .filter(|_| moved_by_person.is_none());
        verdict.state = moved_by_person.unwrap_or(verdict.state);

        let wishes = labels::wishes(&verdict, self.trigger, seen, self.settings);
        wishes.iter().for_each(|(label, wanted)| _ = change.set(label, *wanted));
        labels::set_state(&mut change, verdict.state, self.settings);
        change.set(&self.settings.agent.labels.working, next.is_some());
        self.snapshot.thread.set_answer(step, &contract.comment_markdown, &contract.plan, byline);
        self.record_turn(&verdict, next, seen, &change, &wishes);
        let has_plan = self.snapshot.thread.plan_written_at().is_some();
        let next_words = next_words.unwrap_or_else(|| match next {
            Some(_) => self.voice().working_on(verdict.state),
            None => self.voice().after_answer(step, verdict.state, verdict.needs_human, has_plan),
        });
        self.snapshot.thread.set_next(next_words);
        self.write_thread(!self.settings.cody.workflow.single_thread_comment).await?;
        labels::set_hold(&mut change, &self.snapshot, self.settings);
        Ok((change, next))
    }

    fn describe<'d>(&'d self, summary: &'d str, verdict: &Verdict) -> Description<'d> {
        Description {
            config: &self.settings.cody.pull_request,
            issue: self.issue.number,
            issue_title: crate::env::redact(&self.seen.title).into_owned(),
            command: self.trigger.key(),
            summary,
            is_finished: !verdict.needs_human,
            plan: self.snapshot.thread.plan_tasks(),
        }
    }

    fn record_turn(
        &mut self,
        verdict: &Verdict,
        next: Option<Step>,
        seen: &Labels,
        change: &LabelChange,
        wishes: &std::collections::BTreeMap<String, bool>,
    ) {
        let left = route::states_on(&self.snapshot.issue.labels, self.settings)
            .into_iter()
            .filter(|state| *state != verdict.state)
            .collect();
        let record = &mut self.snapshot.thread.record;
        record.spend(self.trigger, labels::triggers_among(seen.iter().chain(change.added()), self.settings));
        (record.state, record.hold) = (Some(verdict.state), verdict.needs_human);
        record.open = next.map(|step| OpenWork { trigger: self.trigger.key(), step });
        record.due = DueLabels::new(self.trigger, left, wishes);
        if self.trigger.seen.is_some() || self.trigger.at.is_none() {
            record.issue = [fingerprint(&self.seen.title), fingerprint(&self.seen.body)];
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

    async fn write_thread(&mut self, as_new_comment: bool) -> Result<()> {
        let cody = self.is_cody();
        let Snapshot { thread, login, .. } = &mut self.snapshot;
        let body = thread.body(self.settings.marker(cody), self.settings.title(cody))?;
        let written = self
            .github
            .put_comment(self.issue, login, thread.comment.as_ref().filter(|_| !as_new_comment), &body)
            .await?;
        self.outputs.push(("comment_url", written.html_url.clone()));
        thread.was_written(written);
        Ok(())
    }

    async fn write_reply(&mut self, failed: bool, usage: Usage, text: &Safe) -> Result<()> {
        let earlier = self.snapshot.reply_to(self.trigger);
        let record = ReplyRecord {
            trigger: self.trigger.key(),
            failed,
            usage: earlier.map_or(usage, |(_, record)| record.usage + usage),
        };
        let body = Body::new(None, &record, text)?;
        let written = self
            .github
            .put_comment(self.issue, &self.snapshot.login, earlier.map(|(comment, _)| comment), &body)
            .await?;
        self.outputs.push(("comment_url", written.html_url));
        Ok(())
    }

    async fn write_labels(&mut self, change: &LabelChange) -> Result<()> {
        self.github.change_labels(self.issue, change).await?;
        self.snapshot.issue.labels = change.after().clone();
        Ok(())
    }

    fn outcome(&self, outcome: Outcome) -> Outcome {
        let labels = &self.snapshot.issue.labels;
        let state = route::states_on(labels, self.settings).first().map(|state| ("state", state.name()));
        let outcome = outcome.outputs(state).output("needs_human", labels.has(&self.settings.agent.labels.needs_human));
        let link = self.outputs.iter().rfind(|(name, url)| *name == "comment_url" && !url.is_empty());
        let link =
            link.map(|(_, url)| Safe::link(&safe!("The comment on {}", Safe::text(&self.issue.to_string())), url));
        self.summary
            .iter()
            .cloned()
            .chain(link)
            .fold(outcome.outputs(self.usage.outputs()).outputs(self.outputs.clone()), Outcome::summary)
    }
}
