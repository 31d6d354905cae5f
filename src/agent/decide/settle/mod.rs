//! From the ending of a turn to all that is written for it.

mod common;
mod reply;
mod thread;

use self::common::{Settled, judge, labels_after_failure, stop_working, without_working};
use self::reply::{answer_in_reply, fail_in_reply};
use self::thread::{answer_in_thread, fail_in_thread};
use super::admit::Turn;
use super::labels;
use crate::agent::turn::{Delivery, Ending, PullLink, Task, Transition};
use crate::agent::wording;
use crate::github::LabelChange;
use crate::github::runner::Outcome;
use crate::github::trigger::Cause;

pub fn settle(turn: Turn<'_>, ending: &Ending, delivery: &Delivery) -> Transition {
    let now = turn.now();
    let is_reply = now.is_on_pull() || turn.assignment.task == Task::Ask;
    let settled = match ending {
        Ending::Answered(answer) if is_reply => answer_in_reply(turn, answer, delivery),
        Ending::Answered(answer) => answer_in_thread(turn, answer, delivery),
        Ending::Failed(error) if is_reply => fail_in_reply(turn, error, delivery),
        Ending::Failed(error) => fail_in_thread(turn, error, delivery),
        Ending::Unrecorded(_) => fail_unrecorded(turn),
        Ending::SwitchedOff(..) => Settled {
            comment: None,
            on_issue: without_working(turn),
            next: None,
        },
    };
    let mut outcome =
        outcome(turn, ending).outputs(labels::outputs(settled.on_issue.after(), now.settings));
    if let Some(PullLink::Open { url }) = &delivery.pull {
        outcome = outcome.output("pr_url", url);
    }
    let mut labels = vec![(turn.after.issue.number, settled.on_issue)];
    labels.extend(on_pull(turn, delivery));
    Transition {
        comment: settled.comment,
        labels,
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

fn on_pull(turn: Turn<'_>, delivery: &Delivery) -> Option<(u64, LabelChange)> {
    let now = turn.now();
    let (number, mut change) = if now.is_on_pull() {
        (now.trigger.number, stop_working(turn))
    } else {
        let open = &turn.after.branch.as_ref()?.open_pull()?.pull;
        (open.number, open.labels.change())
    };
    if let Some(commit) = &delivery.commit {
        labels::drop_stale_pass(&mut change, Some(commit), now);
    }
    Some((number, change))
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
    }
}
