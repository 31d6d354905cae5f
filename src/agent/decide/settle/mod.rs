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
use crate::github::LabelChange;
use crate::github::runner::Outcome;
use crate::github::trigger::Cause;

pub fn settle(turn: Turn<'_>, ending: &Ending, delivery: &Delivery) -> Transition {
    let now = turn.now();
    if turn.assignment.task == Task::Review {
        let outputs = labels::outputs(now.labels(), now.settings);
        return review::settle(turn, ending, outcome(turn, ending).outputs(outputs));
    }
    let is_reply = is_answered_in_reply(turn);
    let settled = match ending {
        Ending::Answered(answer) if is_reply || is_mere_answer(turn, answer) => {
            answer_in_reply(turn, answer, delivery)
        }
        Ending::Answered(answer) => answer_in_thread(turn, answer, delivery),
        Ending::Failed(error) if is_reply => fail_in_reply(turn, error, delivery),
        Ending::Failed(error) => fail_in_thread(turn, error, delivery),
        Ending::Unrecorded(_) => fail_unrecorded(turn),
        Ending::SwitchedOff(..) => Settled {
            comment: None,
            on_issue: without_working(turn),
            next: None,
            call: None,
        },
    };
    let mut outcome =
        outcome(turn, ending).outputs(labels::outputs(settled.on_issue.after(), now.settings));
    if let Some(PullLink::Open { url }) = &delivery.pull {
        outcome = outcome.output("pr_url", url);
    }
    let mut labels = vec![(turn.after.issue.number, settled.on_issue)];
    // Somebody else's pull request is the issue itself, and has its change already.
    if !turn.after.issue.is_pull_request() {
        labels.extend(on_pull(turn));
    }
    if let Some(commit) = &delivery.commit
        && let Some(open) = turn.after.open_pull()
    {
        for (_, change) in labels
            .iter_mut()
            .filter(|(number, _)| *number == open.pull.number)
        {
            labels::drop_stale_pass(change, Some(commit), now);
        }
    }
    let mut writes = Writes {
        comment: settled.comment,
        labels,
        ..Writes::default()
    };
    if let Some(line) = &settled.call {
        notes::call(&mut writes, line, now);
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

fn on_pull(turn: Turn<'_>) -> Option<(u64, LabelChange)> {
    if turn.before.is_on_pull() {
        return Some((turn.before.trigger.number, stop_working(turn)));
    }
    let open = &turn.after.open_pull()?.pull;
    Some((open.number, open.labels.change()))
}

fn fail_unrecorded(turn: Turn<'_>) -> Settled {
    let mut change = labels_after_failure(turn);
    // Without a record of the failure, only the button itself lets a re-run try again.
    if let Cause::Button(button) = &turn.before.trigger.cause {
        change.set(button, turn.now().labels().has(button));
    }
    Settled {
        comment: None,
        on_issue: change,
        next: None,
        call: None,
    }
}
