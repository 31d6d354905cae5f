//! The one place where the agent writes comments, reviews and labels. In a dry run, the same calls print.

use anyhow::{Context, Result};
use futures_util::future::join_all;

use super::record::ReviewRecord;
use super::snapshot::{Reader, Snapshot};
use super::turn::{CommentChange, Handover, NoteChange, ReviewChange, Writes};
use super::wording;
use crate::github::runner::Outcome;
use crate::github::sticky::{BODY_LIMIT, Body, record_line};
use crate::github::trigger::Cause;
use crate::github::{ApiError, Comment, LabelChange, Login, NewReview, OwnLogins, left_out};
use crate::markdown::Safe;
use crate::review::{Review, markdown};

/// What came of a transition whose comment, if it has one, is written.
pub struct Applied {
    /// Of a review, this has only the address.
    pub comment: Option<Comment>,
    /// Whether the labels and the note were written too.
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
/// only the rest written. If the comment fails, nothing is written.
pub async fn apply(reader: Reader<'_>, own: &OwnLogins, writes: Writes) -> Result<Applied> {
    let github = reader.github;
    let repo = &reader.issue.repo;
    let comment = match (writes.review, writes.comment) {
        (Some(change), _) => Some(write_review(reader, own, change).await?),
        (None, Some(change)) => Some(write_comment(reader, own, change).await?),
        (None, None) => None,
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

async fn write_review(
    reader: Reader<'_>,
    own: &OwnLogins,
    change: ReviewChange,
) -> Result<Comment> {
    let ReviewChange {
        review,
        record,
        footer,
        ..
    } = &change;
    let plain_record = ReviewRecord {
        has_findings_in_body: review.has_findings(),
        ..record.clone()
    };
    let new = NewReview {
        commit: review.commit.clone(),
        body: review_body(review, record, footer)?,
        comments: markdown::line_comments(review)?,
        plain_body: review_body(&review.all_in_body(), &plain_record, footer)?,
    };
    let pull = reader.issue.repo.issue(change.pull);
    let html_url = reader.github.post_review(&pull, own, &new).await?;
    if let Some(reply) = change.earlier_failure
        && let Err(error) = write_comment(reader, own, reply).await
    {
        tracing::warn!("a comment still says that the review failed: {error:#}");
    }
    Ok(Comment {
        html_url,
        ..Comment::default()
    })
}

fn review_body(review: &Review, record: &ReviewRecord, footer: &Safe) -> Result<Body> {
    const EMPTY_LINES: usize = 6;
    let heading = wording::review_heading(&review.commit);
    let around = record_line(record)?.len() + heading.len() + footer.len() + EMPTY_LINES;
    let text = markdown::body(review, BODY_LIMIT.saturating_sub(around));
    let text = Safe::paragraphs([heading, text, footer.clone()]);
    Body::new(None, record, &text)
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
