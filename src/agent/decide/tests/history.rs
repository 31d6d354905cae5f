//! One generated history, and what must hold in it.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};

use super::github::{FakeGitHub, ISSUE, PULL, time};
use crate::agent::contract::Contract;
use crate::agent::decide::{self, Admission, Route, Start, Turn};
use crate::agent::record::{Approval, Progress, SeenMark, Trailers};
use crate::agent::situation::Situation;
use crate::agent::snapshot::Snapshot;
use crate::agent::thread::{Plan, Thread};
use crate::agent::turn::{
    Answer, Assignment, Author, Cancelled, CommentChange, Decline, Delivery, Ending, PullLink, Task,
};
use crate::config::{Settings, State};
use crate::github::trigger::{self, Cause, Trigger};
use crate::github::{Command, Login, User};
use crate::markdown::Safe;
use crate::model::{Spend, Usage};

/// How often each case was reached.
pub type Tally = BTreeMap<&'static str, usize>;

const STEPS: usize = 16;
const WRITERS: [&str; 2] = ["first", "second"];

/// A person's act, and what has really become of it.
struct Event {
    trigger: Trigger,
    at: u64,
    /// Its comment was edited or deleted.
    is_withdrawn: bool,
    /// A comment holds its last answer.
    is_answered: bool,
    /// A deleted thread forgets its answers, but a run that posts it again brings them back.
    was_ever_answered: bool,
    /// Coding under this approval has ended with nothing left to do.
    is_finished: bool,
    budgets_granted: usize,
}

/// A job between its first snapshot and the model's answer.
struct Run {
    event: usize,
    assignment: Assignment,
    before: Snapshot,
    /// What the thread comment had cost when the run read it.
    thread_tokens: u64,
}

pub struct History<'a> {
    random: fastrand::Rng,
    settings: &'a Settings,
    github: FakeGitHub,
    events: Vec<Event>,
    /// At most one for each page, like the queues in Actions.
    runs: BTreeMap<u64, Run>,
    plan_written_at: Option<u64>,
    thread_tokens: u64,
    reply_tokens: u64,
    /// Printed when an assertion fails.
    story: Vec<String>,
    tally: &'a mut Tally,
}

impl Drop for History<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.story.join("\n"));
        }
    }
}

impl<'a> History<'a> {
    pub fn play(seed: u64, settings: &'a Settings, tally: &'a mut Tally) {
        let mut random = fastrand::Rng::with_seed(seed);
        let switch = if random.bool() {
            "agent:on"
        } else {
            "cody:enabled"
        };
        let mut history = Self {
            random,
            settings,
            github: FakeGitHub::new(&[switch], &WRITERS),
            events: Vec::new(),
            runs: BTreeMap::new(),
            plan_written_at: None,
            thread_tokens: 0,
            reply_tokens: 0,
            story: vec![format!("seed {seed}, {switch}")],
            tally,
        };
        // Most histories start with a plan, so that they get as far as coding.
        if history.chance(80) {
            history.write_plan_by_hand();
        }
        for _ in 0..STEPS {
            history.step();
        }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn reached(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    fn step(&mut self) {
        let running: Vec<u64> = self.runs.keys().copied().collect();
        match self.random.u8(..100) {
            0..50 if !running.is_empty() => {
                let page = self.pick(&running);
                self.finish(page);
            }
            0..68 => {
                let event = self.give_command();
                // Other events wait in the queue, and are delivered late like a re-run.
                if self.chance(90) {
                    self.start(event);
                }
            }
            68..86 if !self.events.is_empty() => {
                let back = self.random.usize(..self.events.len().min(4));
                self.start(self.events.len() - 1 - back);
            }
            _ => self.meddle(),
        }
    }

    fn give_command(&mut self) -> usize {
        let actor = self.pick(&[
            "first", "first", "first", "first", "first", "second", "second", "stranger",
        ]);
        let issue = self.github.now.issue.clone();
        let is_on_pull = !self.github.now.pulls().is_empty() && self.chance(45);
        let mut commands = [
            (Command::Code, "code", "cody:code"),
            (Command::Retry, "retry", "cody:retry"),
        ]
        .repeat(3);
        if !is_on_pull {
            commands.extend([
                (Command::Plain, "", "agent:PLANNING"),
                (Command::Ask, "ask", "cody:ask"),
            ]);
        }
        let (command, word, label) = self.pick(&commands);
        let page = if is_on_pull { PULL } else { ISSUE };
        let mut words = None;
        let (cause, at) = if !is_on_pull && !issue.labels.has(label) && self.chance(25) {
            let (cause, _) = trigger::meaning_of(label, self.settings).unwrap();
            (cause, self.github.set_label(label, true, actor))
        } else {
            let text = format!("/agent {word}: request {}", self.events.len());
            let id = self.github.comment(page, actor, &text);
            words = Some(text);
            (Cause::Comment { id }, id)
        };
        self.story.push(format!(
            "event {}: {actor} on #{page}, {command:?} by {cause:?}",
            self.events.len()
        ));
        let trigger = Trigger {
            command,
            words,
            actor: Some(User::named(Login::new(actor))),
            at: time(at),
            issue: Some(issue),
            ..Trigger::new(page, cause)
        };
        self.events.push(Event {
            trigger,
            at,
            is_withdrawn: false,
            is_answered: false,
            was_ever_answered: false,
            is_finished: false,
            budgets_granted: 0,
        });
        self.events.len() - 1
    }

    fn write_plan_by_hand(&mut self) {
        let mut thread = Box::new(self.github.now.thread.clone());
        thread.set_plan(plan(self.github.tick()), Safe::default());
        self.plan_written_at = Some(self.github.write(CommentChange::Thread {
            thread,
            is_cody: false,
        }));
    }

    /// Somebody does something other than give a command.
    fn meddle(&mut self) {
        let has_head = self.github.branch().head.is_some();
        let what = match self.random.u8(..12) {
            0 | 1 if self.plan_written_at.is_some() => {
                self.write_plan_by_hand();
                "the plan is edited"
            }
            2 => {
                self.github.now.thread = Thread::default();
                self.plan_written_at = None;
                self.thread_tokens = 0;
                // The manual says that this forgets which triggers were handled.
                for event in &mut self.events {
                    event.is_answered = false;
                    event.budgets_granted = 0;
                }
                "the thread is deleted"
            }
            3..=5 if !self.events.is_empty() => self.withdraw_a_comment(),
            6 => {
                self.github.now.writers.retain(|it| it.as_str() != "second");
                "second loses write access"
            }
            7 if has_head => {
                self.github.push(None);
                "somebody pushes"
            }
            8 if self.github.branch().commits.len() > 1 => {
                self.github.force_last_commit_away();
                "somebody force-pushes"
            }
            9 if !self.github.now.pulls().is_empty() => {
                self.github.branch().pulls[0].pull.state = "closed".into();
                "the pull request is closed"
            }
            10 => {
                let is_on = self.chance(50);
                self.github.set_label("agent:on", is_on, "first");
                "the switch is flipped"
            }
            _ => return,
        };
        self.story.push(what.to_owned());
    }

    fn withdraw_a_comment(&mut self) -> &'static str {
        let index = self.events.len() - 1 - self.random.usize(..self.events.len().min(3));
        let is_deleted = self.chance(50);
        let event = &mut self.events[index];
        let Cause::Comment { id } = event.trigger.cause else {
            return "nothing";
        };
        event.is_withdrawn = true;
        self.story.push(format!("event {index}:"));
        let comments = self.github.comments(event.trigger.number);
        if is_deleted {
            comments.retain(|comment| comment.id != id);
            return "its comment is deleted";
        }
        for comment in comments.iter_mut().filter(|comment| comment.id == id) {
            comment.body = "/agent code: something else".into();
        }
        "its comment is edited"
    }

    fn situation<'s>(&self, trigger: &'s Trigger, snapshot: &'s Snapshot) -> Situation<'s>
    where
        'a: 's,
    {
        Situation {
            settings: self.settings,
            trigger,
            snapshot,
        }
    }

    fn start(&mut self, event: usize) {
        let trigger = self.events[event].trigger.clone();
        if self.runs.contains_key(&trigger.number) {
            return;
        }
        let before = self.github.now.clone();
        let situation = self.situation(&trigger, &before);
        if situation.is_on_pull() && !decide::is_follow_up(situation) {
            return;
        }
        let transition = match decide::route(situation) {
            Route::Take(assignment) => {
                self.story
                    .push(format!("event {event} starts {:?}", assignment.task.step()));
                assert!(!self.events[event].is_answered, "it is paid for twice");
                assert!(before.writers.contains(trigger.login().unwrap()));
                self.github
                    .change_labels(&[(trigger.number, decide::show_working(situation))]);
                self.begin(event, *assignment, before);
                return;
            }
            Route::Spent => {
                self.story.push(format!("event {event} is spent"));
                self.reached("a spent trigger");
                assert!(
                    trigger.label().is_some() || self.events[event].was_ever_answered,
                    "its request is lost"
                );
                decide::repair(situation)
            }
            Route::Decline(why) => {
                self.story
                    .push(format!("event {event} is declined: {why:?}"));
                if matches!(why, Decline::Lapsed(_)) {
                    self.reached("a lapsed approval");
                }
                decide::decline(&why, situation)
            }
        };
        if let Some(comment) = transition.comment {
            self.github.write(comment);
        }
        self.github.change_labels(&transition.labels);
        self.assert_that_the_spend_adds_up();
    }

    fn begin(&mut self, event: usize, assignment: Assignment, before: Snapshot) {
        if !self.runs.is_empty() {
            self.reached("overlapping runs");
        }
        let page = self.events[event].trigger.number;
        let thread_tokens = self.thread_tokens;
        self.runs.insert(
            page,
            Run {
                event,
                assignment,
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
                    return (
                        Ok(Answer {
                            contract,
                            author: Author::EarlierCommit,
                        }),
                        false,
                        0,
                    );
                }
                Ok(Start::From(_)) => {}
            }
        }
        let has_edits = task.approval().is_some() && self.chance(80);
        contract.next_state = self.pick(&[State::Planning, State::ReadyToCode, State::ReadyToCode]);
        contract.needs_human = self.chance(15);
        if *task == Task::State(State::Planning) && !contract.needs_human {
            contract.plan = Some(plan(self.github.tick()));
        }
        let result = match self.random.u8(..100) {
            0..30 => Err(anyhow!("the provider failed")),
            30..35 => Err(Cancelled("SIGINT").into()),
            _ => Ok(Answer {
                contract,
                author: Author::Recipes,
            }),
        };
        (result, has_edits, self.random.u64(1..1_000))
    }

    fn finish(&mut self, page: u64) {
        let run = self.runs.remove(&page).unwrap();
        let trigger = self.events[run.event].trigger.clone();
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
        };

        let mut delivery = Delivery::default();
        let ending = match decide::admit(turn, result, has_edits) {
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
                    delivery.commit = Some(self.github.push(Some(trailers)));
                    if self.chance(12) {
                        self.story
                            .push(format!("event {} is killed after its commit", run.event));
                        return;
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
        if let Some(comment) = transition.comment {
            self.write_and_note(comment, &run, &ending, tokens);
        }
        if let Ending::Answered(answer) = &ending {
            self.note_answer(&run, answer, transition.next.is_none());
        }
        self.assert_that_the_spend_adds_up();
        if self.chance(8) {
            self.story.push("it is killed before its labels".into());

            return;
        }
        self.github.change_labels(&transition.labels);
        if matches!(ending, Ending::Failed(_)) && run.assignment.task != Task::Ask {
            self.assert_that_a_retry_has_the_request(&run);
        }
        if let Some(next) = transition.next {
            self.reached("a state after a state");
            self.begin(run.event, next, self.github.now.clone());
        }
    }

    fn note_answer(&mut self, run: &Run, answer: &Answer, is_last: bool) {
        let request = run.assignment.request.trigger.as_ref();
        for (index, event) in self.events.iter_mut().enumerate() {
            // A retry also answers the comment that it carries on.
            let is_carried_on = event.trigger.is(request) && event.trigger.label().is_none();
            if index == run.event || is_carried_on {
                event.was_ever_answered = true;
                event.is_answered = is_last;
            }
            if event.trigger.is(request) && !answer.contract.needs_human {
                event.is_finished = true;
            }
        }
    }

    fn write_and_note(&mut self, comment: CommentChange, run: &Run, ending: &Ending, tokens: u64) {
        let is_thread = matches!(comment, CommentChange::Thread { .. });
        let id = |thread: &Thread| thread.comment.as_ref().map(|comment| comment.id);
        let is_posted_again = is_thread && id(&self.github.now.thread) < id(&run.before.thread);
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
        let is_new_plan =
            matches!(ending, Ending::Answered(answer) if answer.contract.plan.is_some());
        if is_new_plan || (is_posted_again && run.before.thread.plan().is_some()) {
            self.plan_written_at = Some(at);
        }
        let event = &mut self.events[run.event];
        if self.github.now.grant() != grant_before && run.assignment.grant != run.before.grant() {
            event.budgets_granted += 1;
            assert_eq!(event.trigger.command, Command::Retry);
            assert_eq!(event.budgets_granted, 1);
        }
    }

    fn assert_that_the_spend_adds_up(&self) {
        let on_record = self.github.now.spend().total().output;
        assert_eq!(on_record, self.thread_tokens + self.reply_tokens);
    }

    fn event_of(&self, assignment: &Assignment) -> &Event {
        let named = assignment.request.trigger.as_ref();
        self.events
            .iter()
            .find(|event| event.trigger.is(named))
            .unwrap()
    }

    /// By what really happened, and not by any record.
    fn stands(&self, approval: &Event) -> bool {
        approval.trigger.command == Command::Code
            && self
                .github
                .now
                .writers
                .contains(approval.trigger.login().unwrap())
            && !approval.is_withdrawn
            && self.plan_written_at.is_some_and(|at| at < approval.at)
    }

    fn assert_that_it_may_be_committed(&mut self, run: &Run, trailers: &Trailers) {
        let approval = self.event_of(&run.assignment);
        assert!(self.stands(approval), "the approval does not stand");
        let first_words = run.assignment.words.first().map(|words| &words.text);
        assert!(
            approval.trigger.words.is_none() || first_words == approval.trigger.words.as_ref(),
            "the model did not get the request"
        );
        let now = &self.github.now;
        assert_eq!(now.thread.plan(), run.before.thread.plan());
        assert!(now.issue.labels.has("agent:on") || now.issue.labels.has("cody:enabled"));
        let head = |snapshot: &Snapshot| snapshot.branch.as_ref().unwrap().head.clone();
        assert_eq!(head(now), head(&run.before));
        assert!(now.pulls().iter().all(|it| it.pull.is_open()));
        assert!(
            self.github
                .finished_commits()
                .all(|it| it.approval != trailers.approval),
            "the request is carried out twice"
        );

        self.reached("a commit");
        if trailers.command != trailers.approval {
            self.reached("a commit by a retry");
        }
        if self.events[run.event].trigger.number == PULL {
            self.reached("a commit by a follow-up");
        }
        if trailers.progress == Progress::Stopped {
            self.reached("unfinished work committed");
        }
    }

    /// Asks what a retry on the same page would do, without giving one.
    fn assert_that_a_retry_has_the_request(&self, failed: &Run) {
        let page = self.events[failed.event].trigger.number;
        let retry = Trigger {
            command: Command::Retry,
            actor: Some(User::named(Login::new("first"))),
            at: time(1 << 30),
            ..Trigger::new(page, Cause::Comment { id: 1 << 30 })
        };
        let now = &self.github.now;
        let asked = self.event_of(&failed.assignment);
        let is_coding = failed.assignment.task.approval().is_some();
        let is_closed = now.pulls().iter().any(|it| !it.pull.is_open());
        let mut finished = self.github.finished_commits();
        let is_done = asked.is_finished
            || finished.any(|it| it.approval == failed.assignment.request.trigger);
        if is_coding && (is_closed || is_done || !self.stands(asked)) {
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

fn plan(number: u64) -> Plan {
    Plan {
        text: Safe::text(&format!("Plan {number}")),
        ..Plan::default()
    }
}

fn trailers(trigger: &Trigger, approval: &Approval, result: &Result<Answer>) -> Trailers {
    Trailers {
        issue: ISSUE,
        command: trigger.id(),
        approval: approval.request.trigger.clone(),
        repair_of: approval.repair_of().cloned(),
        progress: match result {
            Ok(answer) if answer.contract.needs_human => Progress::Unfinished,
            Ok(_) => Progress::Finished,
            Err(_) => Progress::Stopped,
        },
    }
}

fn name(ending: &Ending) -> String {
    match ending {
        Ending::Answered(answer) => format!("needs_human is {}", answer.contract.needs_human),
        Ending::Failed(error) | Ending::Unrecorded(error) => format!("{error:#}"),
        Ending::SwitchedOff(..) => "switched off".to_owned(),
    }
}
