//! What people read about checks.

use std::time::Duration;

use super::artifact::{Artifact, Flaw, Log};
use super::job::{Job, JobState};
use super::results::Row;
use crate::markdown::{Safe, safe};
use crate::repo::Sha;

pub fn report(job: &Job, artifact: &Artifact, passed: bool) -> Safe {
    let mut parts = Vec::new();
    if passed {
        parts.push(safe!("### ✅ Dev checks passed"));
        parts.push(subject(job, artifact));
    } else {
        parts.push(safe!("### ❌ Dev checks failed"));
        parts.push(safe!(
            "{} Push a fix or re-run the checks, and this comment is updated.",
            subject(job, artifact)
        ));
    }

    let mut notes = Vec::from_iter(job_cause(job, artifact));
    notes.extend(artifact.flaws.iter().map(flaw));
    if let (Some(attempt), Some(last)) = (artifact.earlier_attempt(job), job.attempt) {
        notes.push(safe!(
            "The results are from attempt {} of {}.",
            attempt,
            last
        ));
    }
    parts.push(Safe::join(
        notes.into_iter().map(|note| safe!("- {}", note)),
        "\n",
    ));

    parts.push(table(&artifact.rows, artifact.total));
    parts.extend(artifact.logs.iter().map(log));
    let unshown = artifact.failed - artifact.logs.len();
    if unshown > 0 {
        parts.push(safe!("*The run has the logs of {} more.*", unshown));
    }
    Safe::paragraphs(parts)
}

/// For the job's log.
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

fn subject(job: &Job, artifact: &Artifact) -> Safe {
    let link = match &job.url {
        Some(url) => safe!(" ({})", Safe::link(&safe!("run and full logs"), url)),
        None => Safe::default(),
    };
    let tally = tally(artifact.failed, artifact.total);
    safe!("{} on {}{}.", tally, commit(&job.head), link)
}

fn commit(sha: &Sha) -> Safe {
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

fn flaw(flaw: &Flaw) -> Safe {
    match flaw {
        Flaw::Missing => {
            safe!(
                "There is no `results.txt`: the job stopped before the checks, or its artifact \
                 did not arrive."
            )
        }
        Flaw::Unreadable(cause) => safe!("`results.txt` cannot be read: {}.", Safe::text(cause)),
        Flaw::Empty => safe!("`results.txt` is empty: no check ran."),
        Flaw::Malformed { line, text } => {
            safe!(
                "Line {} of `results.txt` is not `name|status|log`: {}",
                line,
                Safe::code(text)
            )
        }
        Flaw::UnknownStatus { line, status } => {
            safe!(
                "Line {} of `results.txt` has the status {}; expected `success` or `failure`.",
                line,
                Safe::code(status)
            )
        }
        Flaw::OtherCommit(head) => {
            safe!(
                "The artifact has the results of another commit, {}.",
                commit(head)
            )
        }
        Flaw::EarlierAttempt(attempt) => safe!(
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

/// For a terminal.
pub fn plain_table(rows: &[Row]) -> String {
    let line = |row: &Row| {
        format!(
            "{}  {:>11}  {}\n",
            if row.passed { "passed" } else { "FAILED" },
            time(row.took).as_str(),
            row.name
        )
    };
    rows.iter().map(line).collect()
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

fn log(log: &Log) -> Safe {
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
