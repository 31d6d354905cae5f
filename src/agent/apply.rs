//! The one place where the agent writes comments and labels. In a dry run, the same calls print.

use anyhow::Result;
use futures_util::future::join_all;

use super::snapshot::Reader;
use super::turn::CommentChange;
use super::wording;
use crate::github::runner::Outcome;
use crate::github::sticky::Body;
use crate::github::trigger::Cause;
use crate::github::{Comment, LabelChange, OwnLogins};

/// What came of a transition whose comment, if it has one, is written.
pub struct Applied {
    pub comment: Option<Comment>,
    pub labels: Result<()>,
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
/// only its labels repaired. If the comment fails, nothing is written.
pub async fn apply(
    reader: Reader<'_>,
    own: &OwnLogins,
    comment: Option<CommentChange>,
    labels: &[(u64, LabelChange)],
) -> Result<Applied> {
    let comment = match comment {
        Some(change) => Some(write_comment(reader, own, change).await?),
        None => None,
    };
    let changes = labels.iter().map(async |(number, change)| {
        let page = reader.issue.repo.issue(*number);
        reader.github.change_labels(&page, change).await
    });
    let labels = join_all(changes).await.into_iter().collect();
    Ok(Applied { comment, labels })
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
