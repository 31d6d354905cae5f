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
        let (size, limit) = (thousands(size as u64), thousands(BODY_LIMIT as u64));
        return Err(invalid!(
            "the order needs {size} bytes, and a comment holds {limit}; shorten the goals, or split the ticket"
        ));
    }
    Ok(())
}

pub fn refusal(by: &str, error: &anyhow::Error) -> Safe {
    safe!(
        "### Dispatch\n\n{}, no issue was opened:\n\n{}\n\nPut that right, then comment `/agent dispatch` again.",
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
            "<sub>A step is done when its issue is closed as completed. This order is frozen: to change it, edit the \
             ticket, delete this comment, and comment `/agent dispatch`. Steps keep the issues that they have.</sub>"
        ),
    ])
}

/// One comment with whatever whoever dispatched has not been told yet.
pub fn notice(
    order: &OrderRecord,
    troubles: &[String],
    is_over: bool,
    told: &[Notice],
) -> Result<Option<Body>> {
    let failure = |step: &Step| {
        let link = order.issues.get(&step.id)?;
        let (why, remedy) = (cause(link.failure?), remedy(link.failure?));
        let line = safe!(
            "The step {} ({}) failed: {}. {}",
            Safe::code(&step.id),
            place(step, Some(link)),
            why,
            remedy
        );
        Some((format!("failed {} {}", link.failures, step.id), line))
    };
    let end = is_over.then(|| {
        (
            "done".into(),
            safe!("Every step is done. Review the changes, then close this ticket."),
        )
    });
    let troubles = troubles
        .iter()
        .map(|trouble| (format!("trouble {trouble}"), held_up(trouble)));
    let news = order
        .steps
        .iter()
        .filter_map(failure)
        .chain(troubles)
        .chain(end);
    let news = news.map(|(key, line)| {
        (
            fingerprint(&format!("{} {key}", order.trigger)),
            safe!("- {}", line),
        )
    });
    let (told, lines): (Vec<_>, Vec<_>) = news
        .filter(|(key, _)| !told.iter().any(|it| it.told.contains(key)))
        .unzip();
    let visible = safe!(
        "{}, news of your dispatch:\n\n{}",
        Safe::mention(&order.by),
        within(BODY_LIMIT / 2, lines)
    );
    (!told.is_empty())
        .then(|| Body::new(None, &Notice { told }, &visible))
        .transpose()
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

    let whole = Some(progress.goal()).filter(|goal| !goal.is_empty() && *goal != step.prompt);
    let goal = whole.map_or(step.prompt.clone(), |whole| {
        format!(
            "{}\n\nThis is one part of a larger change: {whole}",
            step.prompt
        )
    });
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
    let mut lines: Vec<Safe> = lines.into_iter().collect();
    let ends = lines.iter().scan(0, |size, line| {
        *size += line.len() + 1;
        Some(*size)
    });
    let cut_off = lines
        .split_off(ends.take_while(|end| *end <= room).count())
        .len();
    lines.extend((cut_off > 0).then(|| safe!("\n*… and {} more.*", cut_off)));
    Safe::join(lines, "\n")
}
