//! From the ending of a turn to all that is written for it.

mod common;
mod reply;
mod review;
mod thread;

use self::common::{
    Settled, is_answered_in_reply, is_mere_answer, judge, labels_after_failure, stop_working,
    without_working,
};
use self::reply::{answer_in_reply, fail_in_reply};
use self::thread::{answer_in_thread, fail_in_thread};
use super::admit::Turn;
use super::{labels, notes};
use crate::agent::turn::{Delivery, Ending, PullLink, Task, Transition, Writes};
use crate::agent::wording;
use crate::github::runner::Outcome;

pub fn settle(turn: Turn<'_>, ending: &Ending, delivery: &Delivery) -> Transition {
    let now = turn.now();
    let mut transition = if turn.assignment.task == Task::Review {
        let outputs = labels::outputs(now.labels(), now.settings);
        review::settle(turn, ending, outcome(turn, ending).outputs(outputs))
    } else {
        settle_with_comment(turn, ending, delivery)
    };
    // Where the ending is on no record, only the button itself lets a re-run try again.
    if matches!(ending, Ending::Answered(_) | Ending::Failed(_)) {
        labels::take_button_off(&mut transition.writes, now);
    }
    transition
}

fn settle_with_comment(turn: Turn<'_>, ending: &Ending, delivery: &Delivery) -> Transition {
    let now = turn.now();
    let is_reply = is_answered_in_reply(turn);
    let settled = match ending {
        Ending::Answered(answer) if is_reply || is_mere_answer(turn, answer) => {
            answer_in_reply(turn, answer, delivery)
        }
        Ending::Answered(answer) => answer_in_thread(turn, answer, delivery),
        Ending::Failed(error) if is_reply => fail_in_reply(turn, error, delivery),
        Ending::Failed(error) => fail_in_thread(turn, error, delivery),
        Ending::Unrecorded(_) => Settled::only_labels(labels_after_failure(turn)),
        Ending::SwitchedOff(..) => Settled::only_labels(without_working(turn)),
    };
    let mut outcome =
        outcome(turn, ending).outputs(labels::outputs(settled.on_issue.after(), now.settings));
    if let Some(PullLink::Open { url }) = &delivery.pull {
        outcome = outcome.output("pr_url", url);
    }
    let mut writes = Writes {
        comment: settled.comment,
        labels: vec![(turn.after.issue.number, settled.on_issue)],
        ..Writes::default()
    };
    if now.is_on_own_pull() {
        writes.labels.push((now.trigger.number, stop_working(turn)));
    }
    if let Some(commit) = &delivery.commit
        && let Some(open) = turn.after.open_pull()
    {
        let on_pull = labels::change_of(open.pull.number, &mut writes, now);
        labels::drop_stale_pass(on_pull, Some(commit), now);
    }
    if let Some(line) = &settled.notification {
        notes::notify(&mut writes, line, now);
    }
    if delivery.commit.is_some() || now.trigger.is_checks() {
        notes::end_waiting(&mut writes, now);
    }
    Transition {
        writes,
        next: settled.next,
        outcome,
    }
}

fn outcome(turn: Turn<'_>, ending: &Ending) -> Outcome {
    let step = turn.assignment.task.step();
    let cost = wording::cost(turn.spend.total());
    match ending {
        Ending::Answered(answer) => {
            let byline = wording::byline(&answer.author, turn.spend.total());
            Outcome::done(format!("{} is answered", step.name()))
                .outputs(answer.author.provider().map(|name| ("provider", name)))
                .summary(wording::summary_line(step, &byline))
                .summary(wording::dropped_labels(&judge(turn, answer).dropped))
        }
        Ending::Failed(error) | Ending::Unrecorded(error) | Ending::SwitchedOff(_, Some(error)) => {
            Outcome::failed(error).summary(cost)
        }
        Ending::SwitchedOff(why, None) => {
            let reason = wording::reason(why, turn.now());
            Outcome::skipped(format!("nothing was written, since by now {reason}")).summary(cost)
        }
    }
}
