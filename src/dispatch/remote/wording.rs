//! What people read on the ticket and on a step's issue.

use anyhow::Result;

use super::progress::Progress;
use super::record::{Failure, Link, Notice, OrderRecord, StepMarker};
use crate::dispatch::order::{Step, waves};
use crate::error::invalid;
use crate::github::sticky::{BODY_LIMIT, Body, record_line};
use crate::github::{IssueRef, server_url};
use crate::graph::{Status, diagram};
use crate::markdown::{Safe, safe};
use crate::secrets;
use crate::text::{cut, fingerprint, thousands};

/// The least that the record leaves for what people read. The diagram and the table shrink to fit.
const VISIBLE_ROOM: usize = 8_000;
/// For the heading, the footnote and the marks of cuts.
const FIXED_WORDS: usize = 1_500;
const TROUBLE_ROOM: usize = 3_000;

pub const EDIT_NOT_DISPATCHED: &str = "The ticket's steps were edited after the order was frozen, \
    and the edit is not dispatched. To take it up, delete the comment with the diagram, and \
    comment `/agent dispatch`.";

/// What a run found, beyond the steps' own states.
pub struct News {
    /// Those that need a person.
    pub troubles: Vec<String>,
    /// The ticket no longer lists the order's steps.
    pub was_edited: bool,
    pub is_over: bool,
}

/// An order must fit in every state that it can reach.
pub fn check_fit(order: &OrderRecord) -> Result<()> {
    let longest = Link {
        number: u64::from(u32::MAX),
        failure: Some(Failure::Deleted),
        failures: 999,
    };
    let issues = order
        .steps
        .iter()
        .map(|step| (step.id.clone(), longest))
        .collect();
    let size = record_line(&OrderRecord {
        issues,
        ..order.clone()
    })?
    .len()
        + VISIBLE_ROOM;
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

pub fn order_comment(order: &OrderRecord, troubles: &[String]) -> Result<Body> {
    let room = BODY_LIMIT.saturating_sub(record_line(order)?.len());
    Body::new(None, order, &overview(order, troubles, room))
}

pub fn tally(order: &OrderRecord) -> String {
    let mut parts = vec![format!(
        "{} of {} done",
        order.count(Status::Done),
        order.steps.len()
    )];
    let others = [Status::Running, Status::Failed]
        .into_iter()
        .filter(|status| order.count(*status) > 0);
    parts.extend(others.map(|status| format!("{} {}", order.count(status), status.name())));
    parts.join(", ")
}

pub fn overview(order: &OrderRecord, troubles: &[String], room: usize) -> Safe {
    let troubles = within(
        TROUBLE_ROOM,
        troubles
            .iter()
            .map(|trouble| safe!("- {}", held_up(trouble))),
    );
    let room = room.saturating_sub(FIXED_WORDS + troubles.len());
    let diagram = diagram(&waves(&order.steps), false, room / 2);
    let row = |step: &Step| {
        let link = order.issues.get(&step.id);
        let state = link
            .and_then(|link| link.failure)
            .map_or(safe!("{}", step.status.name()), |it| {
                safe!("**failed**: {}", cause(it))
            });
        safe!(
            "| {} | {} | {} |",
            Safe::text(&step.id),
            place(step, link),
            state
        )
    };
    let rows = within(
        room.saturating_sub(diagram.len()),
        order.steps.iter().map(row),
    );
    Safe::paragraphs([
        safe!("### Dispatch: {}", Safe::text(&tally(order))),
        troubles,
        diagram,
        safe!("| Step | Issue | State |\n|---|---|---|\n{}", rows),
        safe!(
            "<sub>A step is done when its issue is closed as completed. This order is frozen: to \
             change it, edit the ticket, delete this comment, and comment `/agent dispatch`. Steps \
             that ask for the same keep their issues.</sub>"
        ),
    ])
}

/// One comment with whatever whoever dispatched has not been told yet.
pub fn notice(order: &OrderRecord, news: &News, told: &[String]) -> Result<Option<Body>> {
    let mut keys = Vec::new();
    let mut lines = Vec::new();
    let mut tell = |key: &str, line: Safe| {
        let key = fingerprint(&format!("{} {key}", order.trigger));
        if !told.contains(&key) {
            keys.push(key);
            lines.push(safe!("- {}", line));
        }
    };
    for step in &order.steps {
        if let Some(link) = order.issues.get(&step.id)
            && let Some(failure) = link.failure
        {
            let line = safe!(
                "The step {} ({}) failed: {}. {}",
                Safe::code(&step.id),
                place(step, Some(link)),
                cause(failure),
                remedy(failure)
            );
            tell(&format!("failed {} {}", link.failures, step.id), line);
        }
    }
    for trouble in &news.troubles {
        tell(&format!("trouble {trouble}"), held_up(trouble));
    }
    if news.was_edited {
        // It is said once more at the end, so that "every step" is not taken for the ticket's.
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
        within(BODY_LIMIT / 2, lines)
    );
    Body::new(None, &Notice { told: keys }, &visible).map(Some)
}

/// The title and the body.
pub fn step_issue(
    ticket: &IssueRef,
    progress: &Progress,
    index: usize,
    marker: &StepMarker,
) -> Result<(String, Body)> {
    let step = progress.step(index);
    let link = |issue: &IssueRef| issue_link(&issue.repo.to_string(), issue.number);
    let earlier = progress
        .schedule
        .dependencies(index)
        .iter()
        .filter_map(|&at| progress.issue(at));
    let mut facts = vec![safe!(
        "- This is the step {} of {}.",
        Safe::code(&step.id),
        link(ticket)
    )];
    facts.extend(
        step.bundle
            .iter()
            .map(|bundle| safe!("- Its bundle is {}.", Safe::code(bundle))),
    );
    facts.extend(earlier.map(|issue| safe!("- It follows {}.", link(&issue))));
    let facts = within(4_000, facts);
    let verify = step
        .verify
        .as_ref()
        .map(|verify| safe!("### Verify\n\n{}", Safe::block("sh", verify)));
    let closing = safe!("Closing this issue as completed starts the steps that follow it.");
    let tail = Safe::paragraphs(
        [safe!("### Dispatch"), facts, closing]
            .into_iter()
            .chain(verify),
    );

    let mut goal = step.prompt.clone();
    if !progress.goal().is_empty() && progress.goal() != goal {
        goal += &format!(
            "\n\nThis is one part of a larger change: {}",
            progress.goal()
        );
    }
    let room = BODY_LIMIT.saturating_sub(record_line(marker)?.len() + tail.len() + 100);
    let body = Body::new(
        None,
        marker,
        &safe!("### Goal\n\n{}\n\n{}", Safe::markdown(&goal, room), tail),
    )?;
    Ok((step.headline(200), body))
}

fn held_up(trouble: &str) -> Safe {
    safe!(
        "**Held up:** {}. The next run tries again.",
        Safe::text(&cut(&secrets::redact(trouble), 400))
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

fn place(step: &Step, link: Option<&Link>) -> Safe {
    link.map_or_else(
        || Safe::text(&step.project),
        |link| issue_link(&step.project, link.number),
    )
}

fn issue_link(repo: &str, number: u64) -> Safe {
    Safe::link(
        &Safe::text(&format!("{repo}#{number}")),
        &format!("{}/{repo}/issues/{number}", server_url()),
    )
}

/// As many lines as fit, and a mark for the rest.
fn within(room: usize, lines: impl IntoIterator<Item = Safe>) -> Safe {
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
