//! A checked answer on its way into the comment and its record.

use anyhow::Result;

use super::coding::{self, Branch, Description, Published};
use super::contract::{self, Contract, Verdict};
use super::job::Job;
use super::record::{DueLabels, OpenWork};
use super::step::Work;
use super::think::Thought;
use super::{labels, route, wording};
use crate::config::{State, Step};
use crate::github::{LabelChange, Labels};
use crate::markdown::{Safe, safe};
use crate::model::Usage;
use crate::repo::Overlay;
use crate::secrets;
use crate::text::fingerprint;

const REPLY_LIMIT: usize = 60_000;

impl Job<'_> {
    /// Writes the answer, and gives the label change and the step that follow from it. `seen` are the labels before the turn.
    pub async fn post(
        &mut self,
        step: Step,
        state: State,
        work: &Work,
        seen: &Labels,
        usage: Usage,
    ) -> Result<(LabelChange, Option<Step>)> {
        let Work {
            thought: Thought { contract, answer },
            code,
        } = work;
        let byline = wording::byline(answer, usage);
        self.outputs.push(("provider", answer.provider.clone()));
        self.summary
            .push(safe!("**{}:** {}", wording::heading(step), byline));
        if step == Step::Ask {
            let text = [
                safe!("### {}", wording::heading(step)),
                Safe::markdown(&contract.comment_markdown, REPLY_LIMIT),
                byline,
            ];
            self.write_reply(false, usage, &Safe::paragraphs(text))
                .await?;
            return Ok((
                labels::finish(&self.snapshot.issue.labels, self.trigger, self.settings),
                None,
            ));
        }

        let mut verdict = contract.judge(
            state,
            contract::forward(state, self.is_cody(), self.settings),
            self.settings,
        );
        self.summary.push(wording::dropped_labels(&verdict.dropped));
        let published = match code {
            Some((branch, overlay)) => Some(
                self.publish(branch, overlay.as_deref(), contract, &verdict)
                    .await?,
            ),
            None => None,
        };
        if let Some(published) = &published {
            let is_done = !verdict.needs_human && !matches!(published, Published::NoChange);
            verdict.state = if is_done { State::ReadyToCode } else { state };
        }
        let moved_by_person =
            labels::state_added_meanwhile(seen, &self.snapshot.issue.labels, self.settings);
        let next = route::next_step(step, &verdict, self.trigger, self.is_cody(), self.settings)
            .filter(|_| moved_by_person.is_none());
        verdict.state = moved_by_person.unwrap_or(verdict.state);

        self.snapshot
            .thread
            .set_answer(step, &contract.comment_markdown, &contract.plan, byline);
        let change = self.record_turn(&verdict, next, seen);
        let has_plan = self.snapshot.thread.plan_written_at().is_some();
        let next_words = match (published, next) {
            (Some(published), _) => self.voice().after_coding(&published, !verdict.needs_human),
            (None, Some(_)) => self.voice().working_on(verdict.state),
            (None, None) => {
                self.voice()
                    .after_answer(step, verdict.state, verdict.needs_human, has_plan)
            }
        };
        self.snapshot.thread.set_next(next_words);
        self.write_thread(!self.settings.cody.workflow.single_thread_comment)
            .await?;
        Ok((change, next))
    }

    async fn publish(
        &mut self,
        branch: &Branch,
        overlay: Option<&Overlay>,
        contract: &Contract,
        verdict: &Verdict,
    ) -> Result<Published> {
        let description = Description {
            config: &self.settings.cody.pull_request,
            issue: self.issue.number,
            issue_title: secrets::redact(&self.seen.title).into_owned(),
            command: self.trigger.key(),
            summary: &contract.comment_markdown,
            is_finished: !verdict.needs_human,
            plan: self.snapshot.thread.plan_tasks(),
        };
        let published =
            coding::publish(self.github, &self.issue.repo, branch, overlay, &description).await?;
        if let Published::Pull { url } = &published {
            self.outputs.push(("pr_url", url.clone()));
        }
        Ok(published)
    }

    /// Notes the turn in the record, and gives the label change that the record then stands for.
    fn record_turn(&mut self, verdict: &Verdict, next: Option<Step>, seen: &Labels) -> LabelChange {
        let (trigger, settings, now) = (self.trigger, self.settings, &self.snapshot.issue.labels);
        let wishes = labels::wishes(verdict, self.newest_provider.as_deref(), seen, settings);
        let mut change = labels::finish(now, trigger, settings);
        wishes
            .iter()
            .for_each(|(label, wanted)| _ = change.set(label, *wanted));
        labels::set_state(
            change.set(&settings.agent.labels.working, next.is_some()),
            verdict.state,
            settings,
        );

        let left = route::states_on(now, settings)
            .into_iter()
            .filter(|state| *state != verdict.state)
            .collect();
        let record = &mut self.snapshot.thread.record;
        record.spend(
            trigger,
            labels::triggers_among(seen.iter().chain(change.added()), settings),
        );
        (record.state, record.hold) = (Some(verdict.state), verdict.needs_human);
        record.open = next.map(|step| OpenWork {
            trigger: trigger.key(),
            step,
            labelled: vec![verdict.state],
        });
        record.written.not_before = self.snapshot.issue.updated_at.max(trigger.at);
        record.due = DueLabels::new(trigger, left, &wishes);
        if !trigger.is_from_elsewhere() {
            record.issue = [fingerprint(&self.seen.title), fingerprint(&self.seen.body)];
        }
        labels::set_hold(&mut change, &self.snapshot, settings);
        change
    }
}
