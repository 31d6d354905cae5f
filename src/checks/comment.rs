//! What people read about checks.

use std::time::Duration;

use super::artifact::{Artifact, Flaw, Log};
use super::decide::Run;
use super::results::Row;
use crate::markdown::{Safe, safe};

pub fn report(run: &Run, artifact: &Artifact, passed: bool) -> Safe {
    let heading = if passed {
        safe!("### ✅ Dev checks passed")
    } else {
        safe!("### ❌ Dev checks failed")
    };
    let causes = job_cause(run, artifact)
        .into_iter()
        .chain(artifact.flaws.iter().map(flaw));
    let unshown = artifact.failed - artifact.logs.len();
    Safe::paragraphs([
        heading,
        Safe::join([subject(run, artifact), next_step(passed)], " "),
        Safe::join(causes.map(|cause| safe!("- {}", cause)), "\n"),
        table(&artifact.rows, artifact.total),
        Safe::paragraphs(artifact.logs.iter().map(log)),
        if unshown > 0 {
            safe!("*The run has the logs of {} more.*", unshown)
        } else {
            Safe::default()
        },
    ])
}

/// For the job's log.
pub fn verdict(artifact: &Artifact, passed: bool) -> String {
    format!(
        "reported a {}: {}",
        if passed { "success" } else { "failure" },
        tally(artifact.failed, artifact.total)
    )
}

pub fn tally(failed: usize, total: usize) -> Safe {
    let noun = if total == 1 { "check" } else { "checks" };
    match (failed, total) {
        (_, 0) => safe!("No results"),
        (0, _) => safe!("{} {} passed", total, noun),
        _ => safe!("{} of {} {} failed", failed, total, noun),
    }
}

fn subject(run: &Run, artifact: &Artifact) -> Safe {
    let commit: String = run.head.as_str().chars().take(7).collect();
    let link = run
        .url
        .as_ref()
        .map(|url| safe!(" ({})", Safe::link(&safe!("run and full logs"), url)));
    safe!(
        "{} on {}{}.",
        tally(artifact.failed, artifact.total),
        Safe::code(&commit),
        link.unwrap_or_default()
    )
}

fn next_step(passed: bool) -> Safe {
    if passed {
        Safe::default()
    } else {
        safe!("Push a fix or re-run the checks, and this comment is updated.")
    }
}

/// What the table does not already explain about the job.
fn job_cause(run: &Run, artifact: &Artifact) -> Option<Safe> {
    Some(match run.result.as_str() {
        "success" => return None,
        "failure" if artifact.failed > 0 => return None,
        "failure" => safe!("The job failed outside the checks. Open the run to see in which step."),
        "cancelled" | "timed_out" => safe!("The job was cancelled or ran out of time."),
        "action_required" => safe!("The run is waiting for a maintainer to approve it."),
        other => safe!(
            "The job ended as {}, which is not a success.",
            Safe::code(other)
        ),
    })
}

fn flaw(flaw: &Flaw) -> Safe {
    match flaw {
        Flaw::Missing => {
            safe!(
                "There is no `results.txt`: the job stopped before the checks, or its artifact did not arrive."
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
    }
}

/// `rows` may be only some of the `total`.
pub fn table(rows: &[Row], total: usize) -> Safe {
    if rows.is_empty() {
        return Safe::default();
    }
    let line = |row: &Row| {
        let result = if row.passed {
            "✅ passed"
        } else {
            "❌ failed"
        };
        safe!(
            "| {} | {} | {} |",
            Safe::text(&row.name),
            result,
            time(row.took)
        )
    };
    let rest = (total > rows.len()).then(|| safe!("| *and {} more* | | |", total - rows.len()));
    let head = safe!("| Check | Result | Time |\n|---|---|--:|");
    Safe::join(
        [head].into_iter().chain(rows.iter().map(line)).chain(rest),
        "\n",
    )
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
