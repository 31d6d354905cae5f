//! The wording of the report's comment, and of the table that `skflow checks` ends with.

use std::time::Duration;

use super::artifact::{Artifact, FailedLog, Problem};
use super::job::{Job, JobState};
use super::results::Row;
use crate::markdown::{Safe, safe};
use crate::repo::Sha;

pub fn report(job: &Job, artifact: &Artifact, passed: bool) -> Safe {
    let mut parts = Vec::new();
    if passed {
        parts.push(safe!("### ✅ Dev checks passed"));
        parts.push(headline(job, artifact));
    } else {
        parts.push(safe!("### ❌ Dev checks failed"));
        parts.push(safe!(
            "{} Push a fix or re-run the checks, and this comment is updated.",
            headline(job, artifact)
        ));
    }

    parts.push(notes(job, artifact));
    parts.push(table(&artifact.rows, artifact.total));
    parts.extend(artifact.logs.iter().map(failed_log));
    let not_shown = artifact.failed - artifact.logs.len();
    if not_shown > 0 {
        parts.push(safe!("*The run has the logs of {} more.*", not_shown));
    }
    Safe::paragraphs(parts)
}

/// A list of what the table does not tell.
fn notes(job: &Job, artifact: &Artifact) -> Safe {
    let mut notes = Vec::new();
    if let Some(cause) = job_cause(job, artifact) {
        notes.push(safe!("- {}", cause));
    }
    for problem in &artifact.problems {
        notes.push(safe!("- {}", describe(problem)));
    }
    if let Some(attempt) = artifact.earlier_attempt(job)
        && let Some(last) = job.attempt
    {
        notes.push(safe!(
            "- The results are from attempt {} of {}.",
            attempt,
            last
        ));
    }
    Safe::join(notes, "\n")
}

/// One line for the log of the report's own job.
pub fn verdict(artifact: &Artifact, passed: bool) -> String {
    let result = if passed { "success" } else { "failure" };
    let tally = tally(artifact.failed, artifact.total);
    format!("reported a {result}: {tally}")
}

pub fn tally(failed: usize, total: usize) -> Safe {
    let noun = if total == 1 { "check" } else { "checks" };
    match (failed, total) {
        (_, 0) => safe!("No results"),
        (0, _) => safe!("{} {} passed", total, noun),
        _ => safe!("{} of {} {} failed", failed, total, noun),
    }
}

fn headline(job: &Job, artifact: &Artifact) -> Safe {
    let link = match &job.url {
        Some(url) => safe!(" ({})", Safe::link(&safe!("run and full logs"), url)),
        None => Safe::default(),
    };
    let tally = tally(artifact.failed, artifact.total);
    safe!("{} on {}{}.", tally, short_sha(&job.head), link)
}

fn short_sha(sha: &Sha) -> Safe {
    Safe::code(&sha.as_str().chars().take(7).collect::<String>())
}

/// What the table does not already explain about the job.
fn job_cause(job: &Job, artifact: &Artifact) -> Option<Safe> {
    match &job.state {
        JobState::Succeeded | JobState::NotRun(_) => None,
        JobState::Failed if artifact.failed > 0 => None,
        JobState::Failed if artifact.total == 0 => {
            Some(safe!("The job failed. Open the run to see in which step."))
        }
        JobState::Failed => Some(safe!(
            "The job failed outside the checks. Open the run to see in which step."
        )),
        JobState::Cancelled | JobState::TimedOut => {
            Some(safe!("The job was cancelled or ran out of time."))
        }
        JobState::Other(word) => Some(safe!(
            "The job ended as {}, which is not a success.",
            Safe::code(word)
        )),
    }
}

fn describe(problem: &Problem) -> Safe {
    match problem {
        Problem::Missing => {
            safe!(
                "There is no `results.txt`: the job stopped before the checks, or its artifact \
                 did not arrive."
            )
        }
        Problem::Unreadable(cause) => safe!("`results.txt` cannot be read: {}.", Safe::text(cause)),
        Problem::Empty => safe!("`results.txt` is empty: no check ran."),
        Problem::Malformed { line, text } => {
            safe!(
                "Line {} of `results.txt` is not `name|status|log`: {}",
                line,
                Safe::code(text)
            )
        }
        Problem::UnknownStatus { line, status } => {
            safe!(
                "Line {} of `results.txt` has the status {}; expected `success` or `failure`.",
                line,
                Safe::code(status)
            )
        }
        Problem::OtherCommit(head) => {
            safe!(
                "The artifact has the results of another commit, {}.",
                short_sha(head)
            )
        }
        Problem::EarlierAttempt(attempt) => safe!(
            "The artifact is that of attempt {}, whose checks passed, so it is not shown.",
            *attempt
        ),
    }
}

/// `rows` may be only some of the `total`.
pub fn table(rows: &[Row], total: usize) -> Safe {
    if rows.is_empty() {
        return Safe::default();
    }
    let mut lines = vec![safe!("| Check | Result | Time |\n|---|---|--:|")];
    for row in rows {
        let result = if row.passed {
            "✅ passed"
        } else {
            "❌ failed"
        };
        let name = Safe::text(&row.name);
        lines.push(safe!("| {} | {} | {} |", name, result, time(row.took)));
    }
    if total > rows.len() {
        lines.push(safe!("| *and {} more* | | |", total - rows.len()));
    }
    Safe::join(lines, "\n")
}

/// The table for a terminal.
pub fn plain_table(rows: &[Row]) -> String {
    let mut table = String::new();
    for row in rows {
        let result = if row.passed { "passed" } else { "FAILED" };
        let time = time(row.took);
        table += &format!("{result}  {:>11}  {}\n", time.as_str(), row.name);
    }
    table
}

fn time(took: Option<Duration>) -> Safe {
    let Some(took) = took else {
        return safe!("–");
    };
    match took.as_secs() {
        seconds @ 0..60 => safe!("{}.{} s", seconds, u64::from(took.subsec_millis() / 100)),
        seconds => safe!("{} min {} s", seconds / 60, seconds % 60),
    }
}

fn failed_log(log: &FailedLog) -> Safe {
    let body = match &log.excerpt {
        Ok(excerpt) if excerpt.trim().is_empty() => safe!("Its log is empty."),
        Ok(excerpt) => Safe::block("text", excerpt),
        Err(cause) => safe!(
            "Its log cannot be shown: {}.",
            Safe::text(&format!("{cause:#}"))
        ),
    };
    safe!("#### ❌ {}\n\n{}", Safe::text(&log.check), body)
}
