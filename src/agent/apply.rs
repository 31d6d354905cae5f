//! The one place where the agent writes comments and labels. In a dry run, the same calls print.

use anyhow::{Context, Result};
use futures_util::future::join_all;

use super::snapshot::{Reader, Snapshot};
use super::turn::{CommentChange, Handover, NoteChange, Writes};
use super::wording;
use crate::github::runner::Outcome;
use crate::github::sticky::Body;
use crate::github::trigger::Cause;
use crate::github::{ApiError, Comment, LabelChange, Login, OwnLogins, left_out};

/// What came of a transition whose comment, if it has one, is written.
pub struct Applied {
    pub comment: Option<Comment>,
    /// Of the labels and the notes.
    pub rest: Result<()>,
}

/// Shows that work has begun. The turn does not depend on it, so a failure is only logged.
pub async fn start(reader: Reader<'_>, working: &LabelChange) {
    let Reader {
        github, trigger, ..
    } = reader;
    let page = reader.issue.repo.issue(trigger.number);
    let reaction = async {
        if let Cause::Comment { id } = trigger.cause {
            github.acknowledge(&page.repo, id).await;
        }
    };
    if let (Err(error), ()) = tokio::join!(github.change_labels(&page, working), reaction) {
        tracing::warn!("the working label is not set: {error:#}");
    }
}

/// The comment goes first, because its record spends the trigger: a run that dies after it needs
/// only the rest repaired. If the comment fails, nothing is written.
pub async fn apply(reader: Reader<'_>, own: &OwnLogins, writes: Writes) -> Result<Applied> {
    let github = reader.github;
    let repo = &reader.issue.repo;
    let comment = match writes.comment {
        Some(change) => Some(write_comment(reader, own, change).await?),
        None => None,
    };
    let labels = writes
        .labels
        .iter()
        .map(async |(number, change)| github.change_labels(&repo.issue(*number), change).await);
    let deletions = writes.outdated.iter().map(async |id| {
        // It may be another login's, and it does no harm.
        if let Err(error) = github.delete_comment(repo, *id).await {
            tracing::warn!("an outdated comment stays: {error:#}");
        }
    });
    let (labels, note, _) = tokio::join!(
        join_all(labels),
        write_note(reader, own, writes.note),
        join_all(deletions)
    );
    let rest = labels.into_iter().chain([note]).collect();
    Ok(Applied { comment, rest })
}

async fn write_note(reader: Reader<'_>, own: &OwnLogins, note: Option<NoteChange>) -> Result<()> {
    if let Some(note) = note {
        let body = Body::new(None, &note.record, &note.text)?;
        let page = reader.issue.repo.issue(note.page);
        reader
            .github
            .put_comment(&page, own, note.existing.as_ref(), &body)
            .await?;
    }
    Ok(())
}

/// Ends the draft and asks `reviewer`. What GitHub refuses is left out, and told.
pub async fn hand_over(
    reader: Reader<'_>,
    snapshot: &Snapshot,
    reviewer: Option<&Login>,
) -> Result<Handover> {
    let pull = &snapshot
        .open_pull()
        .context("the pull request is closed")?
        .pull;
    let mut handover = Handover::default();
    if pull.draft {
        match reader.github.mark_ready(pull).await {
            Err(error) if ApiError::is_out_of_reach(&error) => {
                let what = "The pull request is still a draft";
                handover
                    .notes
                    .push(left_out(what, "contents: write", &error));
            }
            marked => marked?,
        }
    }
    if let Some(reviewer) = reviewer {
        let page = reader.issue.repo.issue(pull.number);
        match reader.github.request_review(&page, reviewer).await {
            Ok(()) => handover.is_review_requested = true,
            // With a person's token the approver may be the author. A mention does as well.
            Err(error) => tracing::warn!("no review could be requested: {error:#}"),
        }
    }
    Ok(handover)
}

async fn write_comment(
    reader: Reader<'_>,
    own: &OwnLogins,
    change: CommentChange,
) -> Result<Comment> {
    let Reader {
        github,
        settings,
        issue,
        ..
    } = reader;
    match change {
        CommentChange::Thread {
            mut thread,
            is_cody,
        } => {
            let existing = thread.comment.take();
            let body = thread.into_body(settings.marker(is_cody), settings.title(is_cody))?;
            github
                .put_comment(issue, own, existing.as_ref(), &body)
                .await
        }
        CommentChange::Reply {
            page,
            existing,
            record,
            text,
        } => {
            let body = Body::new(None, &*record, &text)?;
            let page = issue.repo.issue(page);
            github
                .put_comment(&page, own, existing.as_ref(), &body)
                .await
        }
    }
}

/// Adds the address of the comment that was written. A dry run's has none.
pub fn with_link(outcome: Outcome, comment: Option<&Comment>, reader: Reader<'_>) -> Outcome {
    match comment {
        Some(comment) if !comment.html_url.is_empty() => {
            let page = reader.issue.repo.issue(reader.trigger.number);
            outcome
                .output("comment_url", &comment.html_url)
                .summary(wording::link_to_comment(&page, &comment.html_url))
        }
        _ => outcome,
    }
}
