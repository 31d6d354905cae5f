//! What people read on the ticket and on a step's issue.

use anyhow::Result;

use super::progress::Progress;
use super::record::{Failure, Notice, OrderRecord, StepIssue, StepMarker};
use crate::dispatch::order::{Step, waves};
use crate::error::invalid;
use crate::github::sticky::{BODY_LIMIT, Body, record_line};
use crate::github::{IssueRef, server_url};
use crate::graph::{Anchors, Status, diagram, mermaid};
use crate::markdown::{Safe, safe};
use crate::secrets;
use crate::text::{cut, fingerprint, thousands};

/// How many bytes of the comment the record must leave for what people read. The diagram and the
/// table shrink to fit.
const LEAST_VISIBLE_ROOM: usize = 8_000;
/// For the heading, the footnote and the marks of cuts.
const ROOM_FOR_FIXED_WORDS: usize = 1_500;
const ROOM_FOR_BLOCKERS: usize = 3_000;

pub const EDIT_NOT_DISPATCHED: &str = "The ticket's steps were edited after the order was frozen, \
    and the edit is not dispatched. To take it up, delete the comment with the diagram, and \
    comment `/agent dispatch`.";

/// What a run found, beyond the steps' own states.
pub struct News {
    /// The errors that need a person.
    pub blockers: Vec<String>,
    /// The ticket no longer lists the order's steps.
    pub was_edited: bool,
    /// Every step is done, and nothing went wrong in this run.
    pub is_over: bool,
}

/// Fails unless the order's record will fit into a comment in every state that it can reach.
pub fn check_size(order: &OrderRecord) -> Result<()> {
    let longest = StepIssue {
        number: u64::from(u32::MAX),
        failure: Some(Failure::Deleted),
        failures: 999,
    };
    let mut largest = order.clone();
    for step in &order.steps {
        largest.issues.insert(step.id.clone(), longest);
    }
    let size = record_line(&largest)?.len() + LEAST_VISIBLE_ROOM;
    if size > BODY_LIMIT {
        let size = thousands(size as u64);
        let limit = thousands(BODY_LIMIT as u64);
        return Err(invalid!(
            "the order needs {size} bytes, and a comment holds {limit}; shorten the goals, or \
             split the ticket"
        ));
    }
    Ok(())
}

pub fn refusal(by: &str, error: &anyhow::Error) -> Safe {
    safe!(
        "### Dispatch\n\n{}, no issue was opened:\n\n{}\n\nPut that right, then comment \
         `/agent dispatch` again.",
        Safe::mention(by),
        Safe::block("text", &cut(&secrets::redact(&format!("{error:#}")), 4_000))
    )
}

pub fn order_comment(order: &OrderRecord, blockers: &[String]) -> Result<Body> {
    let room = BODY_LIMIT.saturating_sub(record_line(order)?.len());
    Body::new(None, order, &overview(order, blockers, room))
}

pub fn tally(order: &OrderRecord) -> String {
    let done = order.count(Status::Done);
    let mut tally = format!("{done} of {} done", order.steps.len());
    for status in [Status::Running, Status::Failed] {
        let count = order.count(status);
        if count > 0 {
            tally += &format!(", {count} {}", status.name());
        }
    }
    tally
}

/// The diagram and the table, in at most `room` bytes.
pub fn overview(order: &OrderRecord, blockers: &[String], room: usize) -> Safe {
    let blockers = blockers.iter().map(|error| safe!("- {}", held_up(error)));
    let blockers = lines_within(ROOM_FOR_BLOCKERS, blockers);
    let room = room.saturating_sub(ROOM_FOR_FIXED_WORDS + blockers.len());
    let waves = waves(&order.steps);
    let diagram = diagram(&waves, &mermaid::draw(&waves, Anchors::Hidden), room / 2);
    let rows = order.steps.iter().map(|step| row(order, step));
    let rows = lines_within(room.saturating_sub(diagram.len()), rows);
    Safe::paragraphs([
        safe!("### Dispatch: {}", Safe::text(&tally(order))),
        blockers,
        diagram,
        safe!("| Step | Issue | State |\n|---|---|---|\n{}", rows),
        safe!(
            "<sub>A step is done when its issue is closed as completed. This order is frozen: to \
             change it, edit the ticket, delete this comment, and comment `/agent dispatch`. Steps \
             that ask for the same keep their issues.</sub>"
        ),
    ])
}

fn row(order: &OrderRecord, step: &Step) -> Safe {
    let issue = order.issues.get(&step.id);
    let state = match issue.and_then(|issue| issue.failure) {
        Some(failure) => safe!("**failed**: {}", cause(failure)),
        None => safe!("{}", step.status.name()),
    };
    let id = Safe::text(&step.id);
    safe!("| {} | {} | {} |", id, issue_or_repo(step, issue), state)
}

/// A comment for whoever dispatched, with the news whose fingerprints are not among `told`.
pub fn notice(order: &OrderRecord, news: &News, told: &[String]) -> Result<Option<Body>> {
    let mut keys = Vec::new();
    let mut lines = Vec::new();
    // Notices store the keys' fingerprints, so a key's wording must stay as it is.
    let mut tell = |key: &str, line: Safe| {
        let key = fingerprint(&format!("{} {key}", order.trigger));
        if !told.contains(&key) {
            keys.push(key);
            lines.push(safe!("- {}", line));
        }
    };
    for step in &order.steps {
        if let Some(issue) = order.issues.get(&step.id)
            && let Some(failure) = issue.failure
        {
            let line = safe!(
                "The step {} ({}) failed: {}. {}",
                Safe::code(&step.id),
                issue_or_repo(step, Some(issue)),
                cause(failure),
                remedy(failure)
            );
            tell(&format!("failed {} {}", issue.failures, step.id), line);
        }
    }
    for error in &news.blockers {
        tell(&format!("trouble {error}"), held_up(error));
    }
    if news.was_edited {
        // It is said once more at the end, or "every step is done" would seem to cover the edit.
        let key = if news.is_over {
            "edited and done"
        } else {
            "edited"
        };
        tell(key, safe!("{}", EDIT_NOT_DISPATCHED));
    }
    if news.is_over {
        tell(
            "done",
            safe!("Every step is done. Review the changes, then close this ticket."),
        );
    }
    if keys.is_empty() {
        return Ok(None);
    }
    let visible = safe!(
        "{}, news of your dispatch:\n\n{}",
        Safe::mention(&order.by),
        lines_within(BODY_LIMIT / 2, lines)
    );
    Ok(Some(Body::new(None, &Notice { told: keys }, &visible)?))
}

/// The body of a step's issue.
pub fn step_issue(
    ticket: &IssueRef,
    progress: &Progress,
    index: usize,
    marker: &StepMarker,
) -> Result<Body> {
    let step = progress.step(index);
    let mut sections = vec![
        safe!("### Dispatch"),
        step_facts(ticket, progress, index),
        safe!("Closing this issue as completed starts the steps that follow it."),
    ];
    if let Some(verify) = &step.verify {
        sections.push(safe!("### Verify\n\n{}", Safe::block("sh", verify)));
    }
    let sections = Safe::paragraphs(sections);

    // The goal gets all the room that is left, less a little for its heading.
    let room = BODY_LIMIT.saturating_sub(record_line(marker)?.len() + sections.len() + 100);
    let goal = Safe::markdown(&step.prompt_within(progress.goal()), room);
    Body::new(None, marker, &safe!("### Goal\n\n{}\n\n{}", goal, sections))
}

fn step_facts(ticket: &IssueRef, progress: &Progress, index: usize) -> Safe {
    let step = progress.step(index);
    let link = |issue: &IssueRef| issue_link(&issue.repo.to_string(), issue.number);
    let id = Safe::code(&step.id);
    let mut facts = vec![safe!("- This is the step {} of {}.", id, link(ticket))];
    if let Some(bundle) = &step.bundle {
        facts.push(safe!("- Its bundle is {}.", Safe::code(bundle)));
    }
    for &dependency in progress.schedule.dependencies(index) {
        if let Some(issue) = progress.issue(dependency) {
            facts.push(safe!("- It follows {}.", link(&issue)));
        }
    }
    lines_within(4_000, facts)
}

fn held_up(error: &str) -> Safe {
    safe!(
        "**Held up:** {}. The next run tries again.",
        Safe::text(&cut(&secrets::redact(error), 400))
    )
}

fn cause(failure: Failure) -> &'static str {
    match failure {
        Failure::Closed => "its issue was closed, but not as completed",
        Failure::Deleted => "its issue was deleted",
        Failure::Moved => "its issue was transferred",
        Failure::Missing => {
            "its issue was deleted or transferred, or the dispatch token lost its access"
        }
    }
}

fn remedy(failure: Failure) -> &'static str {
    match failure {
        Failure::Closed => "The steps that follow it wait until it is reopened and completed.",
        Failure::Deleted | Failure::Moved | Failure::Missing => {
            "For a new issue, delete the comment with the diagram, and comment `/agent dispatch`."
        }
    }
}

fn issue_or_repo(step: &Step, issue: Option<&StepIssue>) -> Safe {
    match issue {
        Some(issue) => issue_link(&step.project, issue.number),
        None => Safe::text(&step.project),
    }
}

fn issue_link(repo: &str, number: u64) -> Safe {
    Safe::link(
        &Safe::text(&format!("{repo}#{number}")),
        &format!("{}/{repo}/issues/{number}", server_url()),
    )
}

/// As many lines as fit, and a mark for the rest.
fn lines_within(room: usize, lines: impl IntoIterator<Item = Safe>) -> Safe {
    let mut lines = lines.into_iter();
    let mut kept = Vec::new();
    let mut size = 0;
    while let Some(line) = lines.next() {
        size += line.len() + 1;
        if size > room {
            kept.push(safe!("\n*… and {} more.*", 1 + lines.count()));
            break;
        }
        kept.push(line);
    }
    Safe::join(kept, "\n")
}
