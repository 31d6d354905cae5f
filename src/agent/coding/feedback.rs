//! What a follow-up commit must answer: writers' reviews and the failing checks.

use std::collections::BTreeSet;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::agent::prompt::{self, Remark};
use crate::agent::snapshot::Snapshot;
use crate::brief::data;
use crate::config::ContextLimits;
use crate::github::sticky::{self, kind};
use crate::github::trigger::Trigger;
use crate::github::{GitHub, IssueRef, ReviewComment};
use crate::markdown::visible;
use crate::text::cut;

const REPORT_LIMIT: usize = 30_000;

pub async fn feedback(
    github: &GitHub,
    pull: &IssueRef,
    snapshot: &Snapshot,
    trigger: &Trigger,
    limits: &ContextLimits,
) -> Result<Vec<String>> {
    let (mut reviews, comments, files) = tokio::try_join!(
        github.review_comments(pull),
        github.comments(pull),
        github.changed_files(pull)
    )?;
    reviews.retain(|review| prompt::was_seen(&review.user.login, review.changed_at(), trigger));
    let placed: Vec<String> = reviews.iter().map(with_place).collect();
    let mut remarks = prompt::seen_comments(&comments, snapshot, trigger);
    remarks.extend(reviews.iter().zip(&placed).map(|(review, body)| Remark {
        author: &review.user.login,
        body,
    }));

    // Anyone may comment on a pull request, and these words become code.
    let authors: BTreeSet<&str> = remarks
        .iter()
        .map(|remark| remark.author)
        .filter(|author| !author.ends_with("[bot]"))
        .collect();
    let access = stream::iter(authors).map(async |author| {
        anyhow::Ok(
            github
                .can_write(&pull.repo, author)
                .await?
                .then_some(author),
        )
    });
    let writers: Vec<Option<&str>> = access.buffered(8).try_collect().await?;
    remarks.retain(|remark| writers.contains(&Some(remark.author)));

    let report = sticky::of_kind(&comments, &snapshot.login, kind::CHECKS)
        .next()
        .filter(|(_, parts)| parts.flag("failed"));
    let report = report.map(|(_, parts)| {
        data(
            "The failing checks",
            &cut(&visible(parts.visible), REPORT_LIMIT),
        )
    });
    let diff = prompt::diff(&files, limits.max_diff_chars);
    Ok(diff
        .into_iter()
        .chain(prompt::remarks("Review", &remarks, limits))
        .chain(report)
        .collect())
}

fn with_place(review: &ReviewComment) -> String {
    match (&review.path, review.line) {
        (Some(path), Some(line)) => format!("On {path}:{line}\n\n{}", review.body),
        (Some(path), None) => format!(
            "On {path}, at a line that may have changed since\n\n{}",
            review.body
        ),
        (None, _) => review.body.clone(),
    }
}
