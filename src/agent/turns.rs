//! The loop over a trigger's turns, which calls the stages in their order.

use anyhow::{Context, Result, anyhow};

use super::apply::{self, Applied};
use super::decide::{self, Admission, Turn};
use super::deliver::{Work, deliver};
use super::own_workflow::Subscriptions;
use super::seen::Seen;
use super::situation::Situation;
use super::snapshot::{Reader, Snapshot};
use super::task::{Attempt, Edits, Job, Worker};
use super::turn::{Assignment, Delivery, Ending};
use super::wording;
use crate::github::Labels;
use crate::github::runner::Outcome;
use crate::markdown::Safe;
use crate::model::Usage;
use crate::process::{Cancel, in_background};
use crate::repo::Project;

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
    let job = Job {
        reader,
        project,
        seen: &seen,
    };
    let worker = Worker::new(job);

    let mut usage = Usage::default();
    // Only the first turn adds the label. Its transition leaves it on for the next.
    let first = reader.situation(&snapshot);
    let mut working = Some(decide::show_working(&assignment.task, first));
    // A state whose label could not be set does not start, and ends as any failure does.
    let mut labelled = Ok(());
    loop {
        let before = reader.situation(&snapshot);
        // The label is asked for beside the model's call, and so costs no round trip.
        let start = async {
            if let Some(working) = working.take() {
                apply::start(reader, &working).await;
            }
        };
        let work = async {
            let attempt = match labelled {
                Ok(()) => worker.attempt(&assignment, before, cancel).await,
                Err(error) => Attempt::not_begun(error),
            };
            let after = reader.read_again(&snapshot, &assignment.task).await;
            (attempt, after)
        };
        let ((), (attempt, after), hears_of_checks) =
            tokio::join!(start, work, job.hears_of_checks(&assignment));
        usage = usage + attempt.spend.total();

        let written = job
            .conclude(&assignment, before, attempt, &after, hears_of_checks)
            .await;
        outcome = written.outcome.after(outcome);
        labelled = written.applied.rest.context(
            "the answer is posted, but the labels are not set or nobody was told; re-run the job",
        );
        match (written.next, written.applied.comment) {
            (Some(next), Some(comment)) => {
                snapshot = after?.after_writing(comment, written.labels, reader.settings)?;
                assignment = next;
            }
            (_, comment) => {
                if let Err(error) = labelled {
                    outcome = without_labels(outcome, &written.ending, &error);
                }
                let outcome = apply::with_link(outcome, comment.as_ref(), reader);
                return Ok(outcome.outputs(usage.outputs()));
            }
        }
    }
}

/// Labels that could not be set turn the job red, but do not hide the cause of a turn's failure.
fn without_labels(outcome: Outcome, ending: &Ending, error: &anyhow::Error) -> Outcome {
    if matches!(ending, Ending::Answered(_)) {
        return Outcome::failed(error).after(outcome);
    }
    tracing::warn!("the labels are not set: {}", error.root_cause());
    outcome
}

impl Job<'_> {
    /// Whether a run will start when the checks of this turn's commit end.
    async fn hears_of_checks(&self, assignment: &Assignment) -> bool {
        assignment.task.approval().is_some()
            && Subscriptions::read(self.project).await.are_known_to_exist()
    }

    /// Admits, delivers and settles an attempt. `after` is the second snapshot.
    async fn conclude(
        &self,
        assignment: &Assignment,
        before: Situation<'_>,
        attempt: Attempt,
        after: &Result<Snapshot>,
        hears_of_checks: bool,
    ) -> Written {
        let turn = Turn {
            assignment,
            before,
            after: after.as_ref().unwrap_or(before.snapshot),
            seen: &self.seen.mark,
            spend: &attempt.spend,
            places: &attempt.places,
            has_edits: attempt.edits.is_some(),
            notes: &attempt.notes,
            hears_of_checks,
        };
        let answer = attempt.result.as_ref().ok().cloned();
        let admission = match after {
            Ok(_) => decide::admit(turn, attempt.result),
            Err(error) => Admission::End(Ending::Unrecorded(anyhow!(
                "cannot tell what happened during the turn, so nothing was written: {error:#}"
            ))),
        };
        let mut delivery = Delivery::default();
        let ending = match admission {
            Admission::End(ending) => ending,
            Admission::Deliver(approval, result) => {
                let work = Work {
                    approval,
                    issue: &self.seen.issue,
                    answer: result.as_deref().ok(),
                    edits: attempt.edits.as_ref(),
                    project: self.project,
                    shown_comments: &attempt.threads,
                };
                let Reader { github, issue, .. } = self.reader;
                let delivered = deliver(github, &issue.repo, turn, work, &mut delivery).await;
                Ending::after_delivery(result, delivered)
            }
        };
        let mut written = write(self.reader, turn, ending, &delivery).await;

        // What was paid for and did not reach GitHub goes into the job summary.
        if let Some(answer) = answer
            && !matches!(written.ending, Ending::Answered(_))
        {
            written.outcome = written.outcome.summary(wording::unposted_answer(&answer));
        }
        if let Some(edits) = attempt.edits
            && delivery.commit.is_none()
            && delivery.pull.is_none()
        {
            written.outcome = with_diff(written.outcome, edits).await;
        }
        written
    }
}

async fn with_diff(outcome: Outcome, edits: Edits) -> Outcome {
    match in_background(move || edits.overlay.diff()).await {
        Ok(patch) => outcome.summary(wording::uncommitted_edits(&patch)),
        Err(error) => {
            tracing::warn!("the edits cannot be shown: {error:#}");
            outcome
        }
    }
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
