//! What a follow-up commit must answer: the diff so far, writers' remarks and the failing checks.

use anyhow::Result;

use crate::agent::prompt::{self, Remark};
use crate::agent::seen::Horizon;
use crate::agent::snapshot::{Branch, Reader};
use crate::agent::turn::Assignment;
use crate::brief::data;
use crate::checks::CheckResult;
use crate::github::sticky::Parts;
use crate::github::{Login, ReviewComment};
use crate::markdown::visible;
use crate::text::cut;

const REPORT_LIMIT: usize = 30_000;

/// Parts for the prompt. There are none before the pull request is open.
pub async fn read(
    reader: Reader<'_>,
    branch: &Branch,
    assignment: &Assignment,
) -> Result<Vec<String>> {
    let Some(open) = branch.open_pull() else {
        return Ok(Vec::new());
    };
    let Reader {
        github,
        trigger,
        settings,
        ..
    } = reader;
    let pull = reader.issue.repo.issue(open.pull.number);
    let (reviews, files) =
        tokio::try_join!(github.review_comments(&pull), github.changed_files(&pull))?;

    // What is said after the command belongs to the next one, unless its own author adds it.
    let horizon = Horizon::of_trigger(trigger.at);
    let is_in_time =
        |author: &Login, at| horizon.covers(at, None) || Some(author) == trigger.login();
    let mut said: Vec<(&Login, String)> = Vec::new();
    for comment in open.page.comments.iter() {
        let is_request = assignment.has_words_in(comment.id);
        let is_skflows = Parts::of(&comment.body).is_some();
        if !is_request && !is_skflows && is_in_time(&comment.user.login, comment.changed_at()) {
            said.push((&comment.user.login, comment.body.clone()));
        }
    }
    for review in &reviews {
        if is_in_time(&review.user.login, review.changed_at()) {
            said.push((&review.user.login, with_place(review)));
        }
    }
    // Anyone may comment on a pull request, and these words become code.
    let writers = github
        .writers_among(&pull.repo, said.iter().map(|(author, _)| *author))
        .await?;
    let mut remarks = Vec::new();
    for (author, body) in &said {
        if writers.contains(author) {
            remarks.push(Remark {
                author: author.as_str(),
                body,
            });
        }
    }

    let limits = &settings.agent.context;
    let mut parts = Vec::from_iter(prompt::diff(&files, limits.max_diff_chars));
    parts.extend(prompt::remarks("Review", &remarks, limits));
    if let Some(checks) = &open.page.checks
        && let Some(head) = &branch.head
        && let Some(CheckResult::Failed(report)) = checks.result_of(head)
    {
        parts.push(data(
            "The failing checks",
            &cut(&visible(report), REPORT_LIMIT),
        ));
    }
    Ok(parts)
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
