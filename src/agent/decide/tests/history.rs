//! One generated history: how its runs start and end.

use std::rc::Rc;

use anyhow::{Result, anyhow};

use super::github::{FakeGitHub, ISSUE, TOKENS_OWNER};
use super::state::{History, Run, Tally, plan};
use crate::agent::contract::Contract;
use crate::agent::decide::{self, Admission, Route, Start, Turn};
use crate::agent::record::{Approval, Progress, Scope, SeenMark, Trailers};
use crate::agent::situation::Situation;
use crate::agent::snapshot::Snapshot;
use crate::agent::thread::Thread;
use crate::agent::turn::{
    Answer, Assignment, Author, Cancelled, CommentChange, Decline, Delivery, Ending, Handover,
    PullLink, Task,
};
use crate::config::{Settings, State};
use crate::github::Command;
use crate::github::trigger::{Cause, Trigger};
use crate::model::{Spend, Usage};
use crate::review::Draft;

const STEPS: usize = 24;
const WRITERS: [&str; 3] = ["first", "second", TOKENS_OWNER];

impl<'a> History<'a> {
    pub fn play(seed: u64, settings: &'a Settings, tally: &'a mut Tally) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut switches = vec!["agent:on", "cody:enabled"];
        if settings.agent.conversation.start {
            switches.push("no switch");
        }
        let switch = switches[random.usize(..switches.len())];
        let mut history = Self {
            random,
            settings,
            github: FakeGitHub::new(&[switch], &WRITERS),
            events: Vec::new(),
            runs: Default::default(),
            approved_plans: Vec::new(),
            finished: Vec::new(),
            own_commits: Default::default(),
            repaired: Default::default(),
            outsiders_turns: Default::default(),
            plan_written_at: None,
            thread_tokens: 0,
            reply_tokens: 0,
            reviewed: Default::default(),
            story: vec![format!(
                "seed {seed}, {switch}, {:?}",
                settings.agent.conversation
            )],
            tally,
        };
        // Most histories start with a plan, so that they get as far as coding.
        if history.chance(70) {
            history.write_plan_by_hand();
        }
        for _ in 0..STEPS {
            history.step();
        }
    }

    fn step(&mut self) {
        let running: Vec<u64> = self.runs.keys().copied().collect();
        match self.random.u8(..100) {
            0..60 if !running.is_empty() => {
                let page = self.pick(&running);
                self.finish(page);
            }
            0..78 => {
                let event = self.act();
                // Other events wait in the queue, and are delivered late like a re-run.
                if self.chance(90) {
                    self.start(event);
                }
            }
            78..91 if !self.events.is_empty() => {
                let back = self.random.usize(..self.events.len().min(4));
                let event = self.events.len() - 1 - back;
                if !self.events[event].is_own_doing {
                    self.start(event);
                }
            }
            _ => self.meddle(),
        }
    }

    fn start(&mut self, event: usize) {
        let given = self.events[event].trigger.clone();
        if self.runs.contains_key(&given.number) {
            return;
        }
        let before = self.github.now.clone();
        let trigger = decide::as_meant(self.situation(&given, &before));
        let situation = self.situation(&trigger, &before);
        let route = decide::route(situation);
        let transition = match route {
            Route::Take(assignment) => {
                self.story.push(format!(
                    "event {event} starts {:?} {:?}",
                    assignment.task.step(),
                    assignment
                        .task
                        .approval()
                        .map(|it| (&it.request.trigger, &it.scope))
                ));
                self.assert_that_it_may_start(event, &assignment, situation);
                self.events[event].turns += 1;
                if assignment
                    .task
                    .approval()
                    .is_some_and(|it| it.scope == Scope::Plan)
                {
                    self.approved_plans
                        .extend(before.thread.plan().map(|it| it.text));
                }
                let added = self.github.change_labels(&[(
                    trigger.number,
                    decide::show_working(&assignment.task, situation),
                )]);
                let queued = self.hear_own_labels(added);
                if matches!(trigger.cause, Cause::Review { .. }) {
                    self.events[event].trigger = trigger.clone();
                }
                self.begin(event, trigger, *assignment, before, queued);
                return;
            }
            Route::Spent => {
                self.story.push(format!("event {event} is spent"));
                self.reached("a spent trigger");
                assert!(
                    trigger.label().is_some() || self.events[event].was_ever_answered,
                    "its request is lost"
                );
                decide::already_handled(situation)
            }
            Route::Decline(why) => {
                self.story
                    .push(format!("event {event} is declined: {why:?}"));
                match why {
                    Decline::Lapsed(_) => self.reached("a lapsed approval"),
                    Decline::AnswersUsedUp => self.reached("an outsider's fourth answer"),
                    Decline::Reviewed(_) => self.reached("a head that is reviewed already"),
                    _ => {}
                }
                decide::decline(&why, situation)
            }
            Route::Await => decide::await_checks(situation),
            Route::Ready => {
                self.story.push(format!("event {event} finds it ready"));
                self.assert_that_it_is_ready();
                decide::ready(&Handover::default(), situation)
            }
            Route::Stop(why, approval) => {
                self.story.push(format!("event {event} stops: {why:?}"));
                self.reached("checks that go to a person");
                self.events[event].was_ever_answered = true;
                decide::stop(&why, &approval, situation)
            }
        };
        let writes = transition.writes;
        if let Some(comment) = writes.comment {
            self.github.write(comment);
        }
        self.github.write_notes(writes.note, &writes.outdated);
        self.github.change_labels(&writes.labels);
        self.assert_that_the_spend_adds_up();
    }

    fn begin(
        &mut self,
        event: usize,
        trigger: Trigger,
        assignment: Assignment,
        before: Snapshot,
        queued: Vec<usize>,
    ) {
        if !self.runs.is_empty() {
            self.reached("overlapping runs");
        }
        let page = self.events[event].trigger.number;
        let thread_tokens = self.thread_tokens;
        self.runs.insert(
            page,
            Run {
                event,
                trigger,
                assignment,
                queued,
                before,
                thread_tokens,
            },
        );
    }

    /// The model's result, whether it has edited a file, and what that cost.
    fn attempt(&mut self, run: &Run, situation: Situation<'_>) -> (Result<Answer>, bool, u64) {
        let task = &run.assignment.task;
        let mut contract = Contract {
            comment_markdown: "Answer".into(),
            ..Contract::default()
        };
        if let Task::Code(approval) = task {
            match decide::start_of_coding(approval, situation) {
                Err(error) => return (Err(error), false, 0),
                Ok(Start::Committed(commit)) => {
                    self.reached("a commit taken up without the model");
                    contract.needs_human =
                        commit.trailers.as_ref().unwrap().progress != Progress::Finished;
                    return (Ok(Answer::new(contract, Author::EarlierCommit)), false, 0);
                }
                Ok(Start::From(_)) => {}
            }
        }
        let has_edits = task.approval().is_some() && self.chance(80);
        contract.next_state = self.pick(&[State::Planning, State::ReadyToCode, State::ReadyToCode]);
        let is_early = matches!(task, Task::State(State::Understanding | State::Planning));
        contract.needs_human = self.chance(if is_early { 70 } else { 12 });
        contract.labels_add = vec![format!("cap:{}", run.event)];
        if *task == Task::State(State::Planning) && !contract.needs_human {
            contract.plan = Some(plan(self.github.tick()));
        }
        let mut review = None;
        if *task == Task::Review {
            let head = situation.pull().unwrap().head.sha.clone();
            review = Some(Rc::new(Draft::without_findings(head)));
        }
        let result = match self.random.u8(..100) {
            0..15 => Err(anyhow!("the provider failed")),
            15..19 => Err(Cancelled("SIGINT").into()),
            _ => Ok(Answer {
                review,
                ..Answer::new(contract, Author::Recipes)
            }),
        };
        (result, has_edits, self.random.u64(1..1_000))
    }

    fn finish(&mut self, page: u64) {
        let run = self.runs.remove(&page).unwrap();
        let trigger = run.trigger.clone();
        let before = self.situation(&trigger, &run.before);
        let (result, has_edits, tokens) = self.attempt(&run, before);
        let mut spend = Spend::default();
        spend.add(
            "model",
            Usage {
                output: tokens,
                ..Usage::default()
            },
        );
        let after = self.github.now.clone();
        let turn = Turn {
            assignment: &run.assignment,
            before,
            after: &after,
            seen: &SeenMark::default(),
            spend: &spend,
            places: &Default::default(),
            has_edits,
            notes: &[],
            hears_of_checks: true,
        };

        let mut delivery = Delivery::default();
        let ending = match decide::admit(turn, result) {
            Admission::End(ending) => {
                if has_edits {
                    self.reached("edits refused");
                }
                ending
            }
            Admission::Deliver(approval, result) => {
                if has_edits {
                    let trailers = trailers(&trigger, approval, &result);
                    self.assert_that_it_may_be_committed(&run, &trailers);
                    let commit = self.github.push(Some(trailers));
                    let repairs = match &trigger.cause {
                        Cause::Checks { head, .. } => self.own_commits[head] + 1,
                        _ => 0,
                    };
                    self.own_commits.insert(commit.clone(), repairs);
                    delivery.commit = Some(commit);
                    if self.chance(12) {
                        self.story
                            .push(format!("event {} is killed after its commit", run.event));
                        return;
                    }
                }
                if let Ok(Start::Committed(commit)) = decide::start_of_coding(approval, before) {
                    delivery.commit = Some(commit.sha.clone());
                    // A person's retry is a request, and starts the count of repairs anew.
                    if !trigger.is_checks() {
                        self.own_commits.insert(commit.sha.clone(), 0);
                    }
                }
                self.github.open_pull();
                delivery.pull = Some(PullLink::Open { url: String::new() });
                match result {
                    Ok(answer) => Ending::Answered(answer),
                    Err(error) => Ending::Failed(error),
                }
            }
        };
        self.story.push(format!(
            "event {} ends, commit {:?}: {}",
            run.event,
            delivery.commit,
            name(&ending)
        ));

        let transition = decide::settle(turn, &ending, &delivery);
        let writes = transition.writes;
        if let Some(review) = writes.review {
            assert!(writes.comment.is_none() && writes.labels.is_empty());
            self.reviewed.insert(review.record.head.clone());
            self.reply_tokens += tokens;
            self.github.post_review(review);
        }
        if let Some(comment) = writes.comment {
            self.write_and_note(comment, &run, tokens);
            if let Cause::Checks { head, .. } = &trigger.cause {
                self.repaired.insert(head.clone(), run.event);
            }
            if before.is_by_outsider() {
                self.outsiders_turns.insert(run.event);
                let mut added = writes.labels.iter().flat_map(|(_, change)| change.added());
                assert!(
                    !added.any(|it| it.starts_with("cap:")),
                    "an outsider has set a label"
                );
            }
        }
        if let Ending::Answered(answer) = &ending {
            self.note_answer(&run, answer, transition.next.is_none());
        }
        self.assert_that_the_spend_adds_up();
        if self.chance(8) {
            self.story.push("it is killed before its labels".into());
            return;
        }
        self.github.write_notes(writes.note, &writes.outdated);
        let added = self.github.change_labels(&writes.labels);
        let mut queued = self.hear_own_labels(added);
        queued.extend(&run.queued);
        let holds_work_up = !matches!(run.assignment.task, Task::Ask | Task::Review);
        if matches!(ending, Ending::Failed(_)) && holds_work_up {
            self.assert_that_a_retry_has_the_request(&run);
        }
        if let Some(next) = transition.next {
            self.reached("a state after a state");
            self.begin(run.event, trigger, next, self.github.now.clone(), queued);
            return;
        }
        for event in queued {
            self.reached("a label of its own");
            self.start(event);
        }
    }

    fn note_answer(&mut self, run: &Run, answer: &Answer, is_last: bool) {
        let request = run.assignment.request.trigger.as_ref();
        for (index, event) in self.events.iter_mut().enumerate() {
            // A retry also answers the comment that it carries on.
            let is_repair = run.assignment.task.is_repair();
            let is_carried_on =
                event.trigger.is(request) && event.trigger.label().is_none() && !is_repair;
            // Such an event stands for whatever is the head when its job runs.
            if event.trigger.is_automatic() {
                continue;
            }
            if index == run.event || is_carried_on {
                event.was_ever_answered = true;
                event.is_answered = is_last;
            }
        }
        if !answer.contract.needs_human {
            self.finished
                .extend(run.assignment.task.approval().cloned());
        }
    }

    fn write_and_note(&mut self, comment: CommentChange, run: &Run, tokens: u64) {
        let is_thread = matches!(comment, CommentChange::Thread { .. });
        let id = |thread: &Thread| thread.comment.as_ref().map(|comment| comment.id);
        let is_posted_again = is_thread && id(&self.github.now.thread) < id(&run.before.thread);
        let plan_before = self.github.now.thread.plan();
        let grant_before = self.github.now.grant();
        let at = self.github.write(comment);

        if is_posted_again {
            self.thread_tokens = run.thread_tokens;
        }
        if is_thread {
            self.thread_tokens += tokens;
        } else {
            self.reply_tokens += tokens;
        }
        let is_new_plan = is_thread && self.github.now.thread.plan() != plan_before;
        if is_new_plan || (is_posted_again && run.before.thread.plan().is_some()) {
            self.plan_written_at = Some(at);
        }
        let event = &mut self.events[run.event];
        if self.github.now.grant() != grant_before && run.assignment.grant != run.before.grant() {
            event.budgets_granted += 1;
            assert_eq!(run.trigger.command, Command::Retry);
            assert_eq!(event.budgets_granted, 1);
        }
    }
}

fn trailers(trigger: &Trigger, approval: &Approval, result: &Result<Box<Answer>>) -> Trailers {
    let progress = match result {
        Ok(answer) if answer.contract.needs_human => Progress::Unfinished,
        Ok(_) => Progress::Finished,
        Err(_) => Progress::Stopped,
    };
    Trailers::new(ISSUE, trigger.id(), approval, progress)
}

fn name(ending: &Ending) -> String {
    match ending {
        Ending::Answered(answer) => format!("needs_human is {}", answer.contract.needs_human),
        Ending::Failed(error) | Ending::Unrecorded(error) => format!("{error:#}"),
        Ending::SwitchedOff(..) => "switched off".to_owned(),
    }
}
