//! What must hold in every history. It is judged by what really happened, and not by any record.

use super::github::{PULL, REPORTER, time};
use super::state::{Event, History, Run};
use crate::agent::decide::{self, Route};
use crate::agent::record::{Progress, Scope, Trailers};
use crate::agent::remarks::Remarks;
use crate::agent::situation::Situation;
use crate::agent::snapshot::Snapshot;
use crate::agent::turn::{Assignment, Task};
use crate::checks::CiState;
use crate::github::trigger::{Cause, Trigger};
use crate::github::{Command, Login, User};
use crate::repo::Sha;

impl History<'_> {
    pub fn assert_that_the_spend_adds_up(&self) {
        let on_record = self.github.now.spend().total().output;
        assert_eq!(on_record, self.thread_tokens + self.reply_tokens);
    }

    pub fn event_of(&self, assignment: &Assignment) -> usize {
        let named = assignment.request.trigger.as_ref();
        self.events
            .iter()
            .position(|event| event.trigger.is(named))
            .unwrap()
    }

    fn stands(&self, approval: &Event, scope: &Scope) -> bool {
        let trigger = &approval.trigger;
        let conversation = &self.settings.agent.conversation;
        let covers_it = match (scope, self.plan_written_at) {
            (Scope::Plan, Some(at)) => trigger.command == Command::Code && at < approval.at,
            (Scope::Plan, None) => trigger.command == Command::Code && conversation.start,
            _ => {
                trigger.command == Command::Code
                    || (trigger.command == Command::Plain
                        && trigger.words.is_some()
                        && conversation.follow_up)
            }
        };
        covers_it
            && self.github.now.writers.contains(trigger.login().unwrap())
            && !approval.is_withdrawn
    }

    /// A switch is on, or the command needs none and none was taken off after it.
    fn is_switched_on_for(&self, trigger: &Trigger) -> bool {
        let now = &self.github.now;
        let switches = ["agent:on", "cody:enabled"];
        let was_taken_off = switches
            .iter()
            .any(|it| now.history.last_removed_at(it) > trigger.at);
        switches.iter().any(|it| now.issue.labels.has(it))
            || (self.settings.agent.conversation.start && !trigger.is_checks() && !was_taken_off)
    }

    pub fn assert_that_it_may_start(
        &mut self,
        event: usize,
        assignment: &Assignment,
        situation: Situation<'_>,
    ) {
        let Situation {
            trigger, snapshot, ..
        } = situation;
        assert!(!self.events[event].is_answered, "it is paid for twice");
        assert!(!self.events[event].is_own_doing, "a run has started itself");
        if assignment.task == Task::Review {
            self.assert_that_it_may_be_reviewed(assignment, situation);
        }
        assert!(
            trigger.is_automatic() || self.is_switched_on_for(trigger),
            "it is switched off"
        );
        if !situation.has_switch() {
            self.reached("a start without a switch");
        }
        let remarks = Remarks::of(situation);
        for said in remarks
            .threads
            .iter()
            .flat_map(|it| &it.said)
            .chain(&remarks.said)
        {
            assert!(
                snapshot.writers.contains(said.author),
                "a stranger's remark counts"
            );
        }
        match (&trigger.cause, trigger.login()) {
            (Cause::Checks { head, .. }, _) => {
                self.assert_that_it_may_be_repaired(head, event, assignment)
            }
            (_, Some(login)) if snapshot.writers.contains(login) => {}
            (_, login) => {
                self.reached("an outsider's answer");
                assert_eq!(login.unwrap().as_str(), REPORTER);
                assert!(self.settings.agent.conversation.resume);
                assert!(matches!(assignment.task, Task::State(_)));
                assert!(
                    assignment.words.is_empty(),
                    "an outsider's words are a request"
                );
                assert_eq!(assignment.grant, snapshot.grant());
                if !self.outsiders_turns.contains(&event) {
                    assert!(
                        self.outsiders_turns.len() < 3,
                        "an outsider spends without end"
                    );
                }
            }
        }
    }

    fn assert_that_it_may_be_reviewed(
        &mut self,
        assignment: &Assignment,
        situation: Situation<'_>,
    ) {
        let trigger = situation.trigger;
        let pull = &situation.snapshot.pulls()[0].pull;
        let has_focus = assignment.words.iter().any(|it| it.text.contains(':'));
        assert!(
            has_focus || !self.reviewed.contains(&pull.head.sha),
            "one head is reviewed twice"
        );
        assert!(pull.is_open() && trigger.number == PULL);
        assert!(!trigger.is_automatic() || !pull.draft, "it is a draft");
        self.reached(match trigger.command {
            _ if trigger.is_automatic() => "an automatic review",
            Command::Retry => "a review by a retry",
            _ => "a review",
        });
    }

    fn assert_that_it_may_be_repaired(
        &mut self,
        head: &Sha,
        event: usize,
        assignment: &Assignment,
    ) {
        self.reached("a repair");
        let repairs = *self
            .own_commits
            .get(head)
            .expect("the commit is not skflow's");
        assert!(
            repairs < self.settings.cody.pull_request.max_repairs,
            "too many repairs in a row"
        );
        let commits = &self.github.now.branch.as_ref().unwrap().commits;
        if let Some(commit) = commits.iter().find(|it| it.sha == *head) {
            assert_eq!(
                commit.trailers.as_ref().unwrap().approval,
                assignment.request.trigger,
                "another request has taken the commit over"
            );
        }
        if repairs > 0 {
            self.reached("a repair of a repair");
        }
        assert_eq!(assignment.grant, self.github.now.grant());
        // A person may re-run the job.
        if self.events[event].turns == 0 {
            let ci = &self.github.now.activity.ci;
            assert_eq!(ci.commit, *head, "the commit is an old one");
            assert!(ci.in_state(CiState::Failed).next().is_some());
            assert!(ci.in_state(CiState::Pending).next().is_none());
            assert!(!self.github.now.issue.labels.has("agent:needs_human"));
            assert!(
                !self.repaired.contains_key(head),
                "one commit is repaired twice"
            );
        }
    }

    pub fn assert_that_it_is_ready(&mut self) {
        self.reached("a pull request that is ready");
        let now = &self.github.now;
        let ci = &now.activity.ci;
        assert!(!ci.checks.is_empty() && ci.checks.iter().all(|it| it.state == CiState::Passed));
        assert!(self.own_commits.contains_key(&ci.commit));
        let head = now.branch.as_ref().unwrap().last_trailers().unwrap();
        assert!(
            head.progress == Progress::Finished || self.finished.iter().any(|it| head.is_under(it)),
            "the work is unfinished"
        );
        assert!(now.pulls().iter().all(|it| it.pull.is_open()));
    }

    pub fn assert_that_it_may_be_committed(&mut self, run: &Run, trailers: &Trailers) {
        let approval = run.assignment.task.approval().unwrap();
        let approving = &self.events[self.event_of(&run.assignment)];
        assert!(
            self.stands(approving, &approval.scope),
            "the approval does not stand"
        );
        let first_words = run.assignment.words.first().map(|words| &words.text);
        assert!(
            approving.trigger.words.is_none() || first_words == approving.trigger.words.as_ref(),
            "the model did not get the request"
        );
        let is_by_review = matches!(approving.trigger.cause, Cause::Review { .. });
        let now = &self.github.now;
        let plan = run.before.thread.plan_of(approval);
        assert!(
            plan.as_ref()
                .is_none_or(|it| self.approved_plans.contains(&it.text)),
            "nobody approved this plan"
        );
        if approval.scope == Scope::Plan {
            assert_eq!(now.thread.plan(), run.before.thread.plan());
        }
        assert!(self.is_switched_on_for(&self.events[run.event].trigger));
        let head = |snapshot: &Snapshot| snapshot.branch.as_ref().unwrap().head.clone();
        assert_eq!(head(now), head(&run.before));
        assert!(now.pulls().iter().all(|it| it.pull.is_open()));
        assert!(
            self.github
                .finished_commits()
                .all(|it| !it.is_under(approval)),
            "the request is carried out twice"
        );

        for (is_so, what) in [
            (true, "a commit"),
            (
                trailers.command != trailers.approval,
                "a commit by a retry or a repair",
            ),
            (
                self.events[run.event].trigger.number == PULL,
                "a commit by a follow-up",
            ),
            (is_by_review, "a commit for a review"),
            (
                plan.is_some() && plan != run.before.thread.plan(),
                "a commit under an earlier plan",
            ),
            (
                trailers.progress == Progress::Stopped,
                "unfinished work committed",
            ),
        ] {
            if is_so {
                self.reached(what);
            }
        }
    }

    /// Asks what a retry on the same page would do, without giving one.
    pub fn assert_that_a_retry_has_the_request(&self, failed: &Run) {
        let page = self.events[failed.event].trigger.number;
        let retry = Trigger {
            command: Command::Retry,
            words: Some("/agent retry".to_owned()),
            actor: Some(User::named(Login::new("first"))),
            at: time(1 << 30),
            ..Trigger::new(page, Cause::Comment { id: 1 << 30 })
        };
        let now = &self.github.now;
        let asked = &self.events[self.event_of(&failed.assignment)];

        let is_closed = now.pulls().iter().any(|it| !it.pull.is_open());
        if let Some(approval) = failed.assignment.task.approval() {
            let is_done = self.finished.iter().any(|it| it.is_same_as(approval))
                || self
                    .github
                    .finished_commits()
                    .any(|it| it.is_under(approval));
            if is_closed || is_done || !self.stands(asked, &approval.scope) {
                return;
            }
        }
        if !self.is_switched_on_for(&retry) {
            return;
        }
        let Route::Take(retried) = decide::route(self.situation(&retry, now)) else {
            panic!("a retry is turned down");
        };
        assert_eq!(retried.task, failed.assignment.task);
        if let Some(words) = &asked.trigger.words
            && !asked.is_withdrawn
            && now.writers.contains(asked.trigger.login().unwrap())
        {
            assert_eq!(retried.words.first().map(|it| &it.text), Some(words));
        }
    }
}
