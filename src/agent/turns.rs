//! The loop over a trigger's turns, which calls the stages in their order.

use anyhow::{Context, Result, anyhow};

use super::apply::{self, Applied};
use super::decide::{self, Admission, Turn};
use super::deliver::{Work, deliver};
use super::own_workflow::Subscriptions;
use super::seen::Seen;
use super::snapshot::{Reader, Snapshot};
use super::task::{Attempt, Edits, Worker};
use super::turn::{Answer, Assignment, Delivery, Ending};
use super::wording;
use crate::github::Labels;
use crate::github::runner::Outcome;
use crate::markdown::Safe;
use crate::model::Usage;
use crate::process::{Cancel, in_background};
use crate::repo::Project;

/// The part of an attempt that may be delivered.
struct Made {
    result: Result<Answer>,
    edits: Option<Edits>,
    threads: Vec<u64>,
}

/// A turn that is settled, and written as far as GitHub allowed.
struct Written {
    ending: Ending,
    applied: Applied,
    /// The issue's labels as they should be now.
    labels: Labels,
    next: Option<Assignment>,
    outcome: Outcome,
}

/// Takes the assigned turn and, with Cody, those of the states that follow.
pub async fn take_turns(
    reader: Reader<'_>,
    project: &Project,
    mut assignment: Assignment,
    mut snapshot: Snapshot,
    cancel: &Cancel,
) -> Result<Outcome> {
    let seen = Seen::read(reader, &snapshot).await?;
    let mut outcome = Outcome::done("");
    for note in &seen.notes {
        tracing::warn!("{note}");
        outcome = outcome.summary(Safe::text(note));
    }
    let worker = Worker::new(reader, project, &seen);

    let mut usage = Usage::default();
    // Only the first turn adds the label. Its transition leaves it on for the next.
    let mut working = Some(decide::show_working(
        &assignment.task,
        reader.situation(&snapshot),
    ));
    // A state whose label could not be set does not start, and ends as any failure does.
    let mut labelled = Ok(());
    loop {
        // The label is asked for beside the model's call, and so costs no round trip.
        let start = async {
            if let Some(working) = working.take() {
                apply::start(reader, &working).await;
            }
        };
        let work = async {
            let attempt = match labelled {
                Ok(()) => {
                    worker
                        .attempt(&assignment, reader.situation(&snapshot), cancel)
                        .await
                }
                Err(error) => Attempt::not_begun(error),
            };
            (
                attempt,
                reader.read_again(&snapshot, &assignment.task).await,
            )
        };
        let hears_of_checks = async {
            assignment.task.approval().is_some()
                && Subscriptions::read(project).await.are_known_to_exist()
        };
        let ((), (attempt, after), hears_of_checks) = tokio::join!(start, work, hears_of_checks);
        usage = usage + attempt.spend.total();

        let turn = Turn {
            assignment: &assignment,
            before: reader.situation(&snapshot),
            after: after.as_ref().unwrap_or(&snapshot),
            seen: &seen.mark,
            spend: &attempt.spend,
            places: &attempt.places,
            has_edits: attempt.edits.is_some(),
            notes: &attempt.notes,
            hears_of_checks,
        };
        let written = conclude(
            reader,
            project,
            turn,
            &seen,
            Made {
                result: attempt.result,
                edits: attempt.edits,
                threads: attempt.threads,
            },
            after.as_ref().err(),
        )
        .await;
        outcome = written.outcome.after(outcome);
        labelled = written.applied.rest.context(
            "the answer is posted, but the labels are not set or nobody was told; re-run the job",
        );
        match (written.next, written.applied.comment) {
            (Some(next), Some(comment)) => {
                snapshot = turn
                    .after
                    .after_writing(comment, written.labels, reader.settings)?;
                assignment = next;
            }
            (_, comment) => {
                match (labelled, written.ending) {
                    (Ok(()), _) => {}
                    (Err(error), Ending::Answered(_)) => {
                        outcome = Outcome::failed(&error).after(outcome)
                    }
                    (Err(error), _) => {
                        tracing::warn!("the labels are not set: {}", error.root_cause())
                    }
                }
                let outcome = apply::with_link(outcome, comment.as_ref(), reader);
                return Ok(outcome.outputs(usage.outputs()));
            }
        }
    }
}

/// Admits, delivers and settles an attempt. `unreadable` is why there is no second snapshot, if
/// there is none.
async fn conclude(
    reader: Reader<'_>,
    project: &Project,
    turn: Turn<'_>,
    seen: &Seen,
    Made {
        result,
        edits,
        threads,
    }: Made,
    unreadable: Option<&anyhow::Error>,
) -> Written {
    let answer = result.as_ref().ok().cloned();
    let admission = match unreadable {
        None => decide::admit(turn, result),
        Some(error) => Admission::End(Ending::Unrecorded(anyhow!(
            "cannot tell what happened during the turn, so nothing was written: {error:#}"
        ))),
    };
    let mut delivery = Delivery::default();
    let ending = match admission {
        Admission::End(ending) => ending,
        Admission::Deliver(approval, result) => {
            let work = Work {
                approval,
                issue: &seen.issue,
                answer: result.as_deref().ok(),
                edits: edits.as_ref(),
                project,
                shown_comments: &threads,
            };
            let delivered =
                deliver(reader.github, &reader.issue.repo, turn, work, &mut delivery).await;
            match (result, delivered) {
                (Ok(answer), Ok(())) => Ending::Answered(answer),
                (Err(error), Ok(())) | (Ok(_), Err(error)) => Ending::Failed(error),
                (Err(first), Err(then)) => Ending::Failed(then.context(format!("{first:#}; then"))),
            }
        }
    };
    let mut written = write(reader, turn, ending, &delivery).await;

    // What was paid for and did not reach GitHub goes into the job summary.
    if let Some(answer) = answer
        && !matches!(written.ending, Ending::Answered(_))
    {
        written.outcome = written.outcome.summary(wording::unposted_answer(&answer));
    }
    if let Some(edits) = edits
        && delivery.commit.is_none()
        && delivery.pull.is_none()
    {
        match in_background(move || edits.overlay.diff()).await {
            Ok(patch) => {
                written.outcome = written.outcome.summary(wording::uncommitted_edits(&patch))
            }
            Err(error) => tracing::warn!("the edits cannot be shown: {error:#}"),
        }
    }
    written
}

/// A comment that cannot be written is one more ending, which is settled like any other. Nothing is
/// rolled back. The loop ends at the latest with an ending that has no comment.
async fn write(
    reader: Reader<'_>,
    turn: Turn<'_>,
    mut ending: Ending,
    delivery: &Delivery,
) -> Written {
    loop {
        let transition = decide::settle(turn, &ending, delivery);
        let labels = transition.writes.labels_of(reader.issue.number);
        match apply::apply(reader, &turn.after.own, transition.writes).await {
            Ok(applied) => {
                return Written {
                    ending,
                    applied,
                    labels,
                    next: transition.next,
                    outcome: transition.outcome,
                };
            }
            Err(error) => ending = ending.after_failed_write(error),
        }
    }
}
