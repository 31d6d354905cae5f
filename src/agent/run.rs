//! One trigger, from start to end. This is the loop that calls the stages in their order.

use std::pin::{Pin, pin};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::apply::{Applied, Writer};
use super::decide::{self, Admission, Route, Turn};
use super::deliver::{Work, deliver};
use super::seen::Seen;
use super::situation::Situation;
use super::snapshot::{Reader, Snapshot};
use super::task::{Attempt, Worker};
use super::turn::{Assignment, Delivery, Ending, Transition};
use super::wording;
use crate::config::Settings;
use crate::github::runner::Outcome;
use crate::github::trigger::{Cause, Trigger};
use crate::github::{Command, Comment, GitHub, Issue, IssueRef, Labels, OwnLogins};
use crate::markdown::Safe;
use crate::model::{Spend, Usage};
use crate::process::{in_background, interruption};
use crate::repo::Project;

/// After a cancel, skflow tells the issue and ends within five seconds.
const TIME_TO_REPORT: Duration = Duration::from_secs(3);
const TIME_TO_UNLABEL: Duration = Duration::from_millis(1_500);

/// Handles a trigger on `page`, which is an issue or a pull request.
pub async fn handle(
    github: &GitHub,
    project: &Project,
    settings: &Settings,
    page: &IssueRef,
    trigger: &Trigger,
) -> Result<Outcome> {
    let reader = Reader {
        github,
        settings,
        trigger,
        issue: page,
        default_branch: project.origin().default_branch.as_deref(),
    };
    let cancel = interruption()?;
    let deadline = interruption()?;
    let overdue = async {
        let signal = deadline.await;
        tokio::time::sleep(TIME_TO_REPORT).await;
        signal
    };
    tokio::select! {
        outcome = route(reader, project, cancel) => outcome,
        signal = overdue => {
            let _ = tokio::time::timeout(TIME_TO_UNLABEL, give_up(reader)).await;
            Err(anyhow!("interrupted by {signal} while GitHub was not answering"))
        }
    }
}

/// For another mode's command. If that may not go ahead, this tells the maintainer why and gives
/// the outcome.
pub async fn turn_away(
    github: &GitHub,
    settings: &Settings,
    issue: &IssueRef,
    trigger: &Trigger,
) -> Result<Option<Outcome>> {
    let reader = Reader {
        github,
        settings,
        trigger,
        issue,
        default_branch: None,
    };
    let snapshot = reader.read().await?;
    let situation = situation(reader, &snapshot);
    match decide::gate(situation) {
        Some(why) => Ok(Some(
            apply_whole(reader, &snapshot, decide::decline(&why, situation)).await?,
        )),
        None => Ok(None),
    }
}

fn situation<'a>(reader: Reader<'a>, snapshot: &'a Snapshot) -> Situation<'a> {
    Situation {
        settings: reader.settings,
        trigger: reader.trigger,
        snapshot,
    }
}

fn writer<'a>(reader: Reader<'a>, own: &'a OwnLogins) -> Writer<'a> {
    Writer {
        github: reader.github,
        settings: reader.settings,
        issue: reader.issue,
        own,
    }
}

/// The last thing to try when GitHub is too slow for a report.
async fn give_up(reader: Reader<'_>) -> Result<Applied> {
    let working = &reader.settings.agent.labels.working;
    let mut change = Labels::from_iter([working]).change();
    change.set(working, false);
    let labels = [(reader.trigger.number, change)];
    writer(reader, &OwnLogins::of_the_job())
        .apply(None, &labels)
        .await
}

async fn route(
    on_page: Reader<'_>,
    project: &Project,
    cancel: impl Future<Output = &'static str>,
) -> Result<Outcome> {
    let follow_up = read_follow_up(on_page).await?;
    let (issue, snapshot) = match follow_up {
        Some(found) => found,
        None => (on_page.issue.clone(), on_page.read().await?),
    };
    let reader = Reader {
        issue: &issue,
        ..on_page
    };
    let situation = situation(reader, &snapshot);
    match decide::route(situation) {
        Route::Decline(why) => {
            apply_whole(reader, &snapshot, decide::decline(&why, situation)).await
        }
        Route::Spent => apply_whole(reader, &snapshot, decide::repair(situation)).await,
        Route::Take(assignment) => take_turns(reader, project, *assignment, snapshot, cancel).await,
    }
}

/// `/agent code` on one of skflow's pull requests is about its issue, whose switch, plan and budget
/// apply. So is a retry of that.
async fn read_follow_up(on_page: Reader<'_>) -> Result<Option<(IssueRef, Snapshot)>> {
    let Reader {
        github,
        trigger,
        settings,
        ..
    } = on_page;
    let is_command_on_pull = matches!(trigger.cause, Cause::Comment { .. })
        && matches!(trigger.command, Command::Code | Command::Retry)
        && trigger.issue.as_ref().is_some_and(Issue::is_pull_request);
    if !is_command_on_pull || !github.has_token() {
        return Ok(None);
    }
    let pull = github.pull(on_page.issue).await?;
    let prefix = &settings.cody.pull_request.branch_prefix;
    let issue = match pull.head.name.strip_prefix(prefix).map(str::parse) {
        // A fork may give its branch any name.
        Some(Ok(number)) if !pull.is_from_fork() && number != pull.number => {
            on_page.issue.repo.issue(number)
        }
        _ => return Ok(None),
    };
    let reader = Reader {
        issue: &issue,
        ..on_page
    };
    let snapshot = reader.read().await?;
    if !decide::is_follow_up(situation(reader, &snapshot)) {
        return Ok(None);
    }
    Ok(Some((issue, snapshot)))
}

/// For a transition that has no turn behind it, and so nothing to save if it fails.
async fn apply_whole(
    reader: Reader<'_>,
    snapshot: &Snapshot,
    transition: Transition,
) -> Result<Outcome> {
    let applied = writer(reader, &snapshot.own)
        .apply(transition.comment, &transition.labels)
        .await?;
    applied.labels?;
    Ok(with_link(
        transition.outcome,
        applied.comment.as_ref(),
        reader,
    ))
}

fn with_link(outcome: Outcome, comment: Option<&Comment>, reader: Reader<'_>) -> Outcome {
    match comment {
        // A dry run's comment has no address.
        Some(comment) if !comment.html_url.is_empty() => {
            let page = reader.issue.repo.issue(reader.trigger.number);
            outcome
                .output("comment_url", &comment.html_url)
                .summary(wording::link_to_comment(&page, &comment.html_url))
        }
        _ => outcome,
    }
}

/// What one turn leaves for the loop.
struct TurnEnd {
    outcome: Outcome,
    is_answered: bool,
    comment: Option<Comment>,
    /// With Cody: the next state's turn, and the snapshot that it starts from.
    next: Option<(Assignment, Snapshot)>,
}

/// Takes the assigned turn and, with Cody, those of the states that follow.
async fn take_turns(
    reader: Reader<'_>,
    project: &Project,
    mut assignment: Assignment,
    mut snapshot: Snapshot,
    cancel: impl Future<Output = &'static str>,
) -> Result<Outcome> {
    let seen = Seen::read(reader, &snapshot).await?;
    let mut outcome = Outcome::done("");
    for note in &seen.notes {
        tracing::warn!("{note}");
        outcome = outcome.summary(Safe::text(note));
    }
    let worker = Worker::new(reader, project, &seen);
    let mut cancel: Pin<&mut dyn Future<Output = _>> = pin!(cancel);
    let mut usage = Usage::default();
    let mut is_first = true;
    loop {
        let before = situation(reader, &snapshot);
        // The label is asked for beside the model's call, and so costs no round trip.
        let start = async {
            if is_first {
                writer(reader, &snapshot.own)
                    .start(reader.trigger, &decide::show_working(before))
                    .await;
            }
        };
        let work = async {
            let attempt = worker.attempt(&assignment, before, cancel.as_mut()).await;
            (
                attempt,
                reader
                    .read_again(&snapshot, assignment.task.approval())
                    .await,
            )
        };
        let ((), (attempt, after)) = tokio::join!(start, work);
        is_first = false;
        usage = usage + attempt.spend.total();

        let end = conclude(reader, &seen, &assignment, &snapshot, attempt, after).await;
        outcome = end.outcome.after(outcome);
        match end.next {
            Some(next) => (assignment, snapshot) = next,
            None => {
                return Ok(
                    with_link(outcome, end.comment.as_ref(), reader).outputs(usage.outputs())
                );
            }
        }
    }
}

/// Admits, delivers and settles an attempt.
async fn conclude(
    reader: Reader<'_>,
    seen: &Seen,
    assignment: &Assignment,
    before: &Snapshot,
    Attempt {
        result,
        edits,
        spend,
    }: Attempt,
    after: Result<Snapshot>,
) -> TurnEnd {
    let answer = result.as_ref().ok().cloned();
    let (after, unreadable) = match after {
        Ok(after) => (after, None),
        Err(error) => (before.clone(), Some(error)),
    };
    let turn = Turn {
        assignment,
        before: situation(reader, before),
        after: &after,
        seen: &seen.mark,
        spend: &spend,
    };
    let admission = match unreadable {
        Some(error) => Admission::End(Ending::Unrecorded(
            error.context("cannot tell what happened during the turn, so nothing was written"),
        )),
        None => decide::admit(turn, result, edits.is_some()),
    };
    let mut delivery = Delivery::default();
    let ending = match admission {
        Admission::End(ending) => ending,
        Admission::Deliver(approval, result) => {
            let work = Work {
                approval,
                issue: &seen.issue,
                answer: result.as_ref().ok(),
                edits: edits.as_ref(),
            };
            let delivered =
                deliver(reader.github, &reader.issue.repo, turn, work, &mut delivery).await;
            match (delivered, result) {
                (Ok(()), Ok(answer)) => Ending::Answered(answer),
                (Ok(()), Err(error)) | (Err(error), Ok(_)) => Ending::Failed(error),
                (Err(error), Err(first)) => {
                    Ending::Failed(error.context(format!("{first:#}; then")))
                }
            }
        }
    };
    let mut end = write_ending(reader, turn, ending, &delivery).await;
    // What was paid for and did not reach GitHub goes into the job summary.
    if let Some(answer) = answer
        && !end.is_answered
    {
        end.outcome = end.outcome.summary(wording::unposted_answer(&answer));
    }
    if let Some(edits) = edits
        && delivery.commit.is_none()
        && delivery.pull.is_none()
    {
        match in_background(move || edits.overlay.diff()).await {
            Ok(patch) => end.outcome = end.outcome.summary(wording::uncommitted_edits(&patch)),
            Err(error) => tracing::warn!("the edits cannot be shown: {error:#}"),
        }
    }
    end
}

/// A write that fails is one more ending, which is settled like any other. Nothing is rolled back.
async fn write_ending(
    reader: Reader<'_>,
    turn: Turn<'_>,
    mut ending: Ending,
    delivery: &Delivery,
) -> TurnEnd {
    let writer = writer(reader, &turn.after.own);
    let (labels, next, outcome, applied) = loop {
        let Transition {
            comment,
            labels,
            next,
            outcome,
        } = decide::settle(turn, &ending, delivery);
        match writer.apply(comment, &labels).await {
            Ok(applied) => break (labels, next, outcome, applied),
            Err(error) => ending = ending.after_failed_write(error),
        }
    };
    let mut end = TurnEnd {
        outcome,
        is_answered: matches!(ending, Ending::Answered(_)),
        comment: applied.comment,
        next: None,
    };
    let labelled = applied.labels.map_err(|error| {
        error.context("the answer is posted, but the labels are not set; re-run the job")
    });
    let (Some(next), Some(comment), Some((_, on_issue))) = (next, &end.comment, labels.first())
    else {
        match labelled {
            Err(error) if end.is_answered => {
                end.outcome = Outcome::failed(&error).after(end.outcome)
            }
            Err(error) => tracing::warn!("the labels are not set: {}", error.root_cause()),
            Ok(()) => {}
        }
        return end;
    };

    let mut shown = on_issue.after().clone();
    if labelled.is_err() {
        // The failure below adds the new state's label again only if it sees none.
        shown = shown
            .iter()
            .filter(|label| turn.after.issue.labels.has(label))
            .chain([reader.settings.agent.labels.working.as_str()])
            .collect();
    }
    match (
        turn.after
            .after_writing(comment.clone(), shown, reader.settings),
        labelled,
    ) {
        (Ok(snapshot), Ok(())) => end.next = Some((next, snapshot)),
        (Ok(snapshot), Err(error)) => {
            let next_turn = Turn {
                assignment: &next,
                before: situation(reader, &snapshot),
                after: &snapshot,
                spend: &Spend::default(),
                ..turn
            };
            let failed = Box::pin(write_ending(
                reader,
                next_turn,
                Ending::Failed(error),
                delivery,
            ))
            .await;
            end.outcome = failed.outcome.after(end.outcome);
        }
        (Err(error), _) => end.outcome = Outcome::failed(&error).after(end.outcome),
    }
    end
}
