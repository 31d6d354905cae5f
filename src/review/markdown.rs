//! A review as GitHub shows it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::anchor::{Finding, Fix};
use super::answer::Severity;
use super::result::Review;
use crate::github::sticky::{Body, Parts, Record};
use crate::github::{LineComment, NewLineComment, OwnLogins};
use crate::markdown::{Safe, safe};
use crate::text::cut;

/// In bytes.
const SUMMARY_LIMIT: usize = 4_000;
const FINDING_LIMIT: usize = 6_000;
const FIX_LIMIT: usize = 20_000;
/// In characters.
const QUOTE_LIMIT: usize = 200;

/// Marks a comment on a line as skflow's.
#[derive(Serialize, Deserialize)]
struct FindingRecord {
    severity: Severity,
}

impl Record for FindingRecord {
    const KIND: &'static str = "finding";
    const VERSION: u32 = 1;
}

/// Whether skflow posted this comment as a finding.
pub fn is_finding(comment: &LineComment, own: &OwnLogins) -> bool {
    own.has(&comment.user.login)
        && Parts::of(&comment.body).is_some_and(|parts| parts.kind == FindingRecord::KIND)
}

pub fn line_comments(review: &Review) -> Result<Vec<NewLineComment>> {
    let mut comments = Vec::new();
    for finding in &review.on_lines {
        let mut parts = vec![
            heading(finding.severity),
            Safe::markdown(&finding.body, FINDING_LIMIT),
        ];
        match &finding.fix {
            Some(Fix::Exact(text)) if text.len() <= FIX_LIMIT => {
                parts.push(Safe::block("suggestion", text));
            }
            Some(fix) => parts.push(sketch(fix)),
            None => {}
        }
        let record = FindingRecord {
            severity: finding.severity,
        };
        comments.push(NewLineComment {
            path: finding.path.clone(),
            lines: finding.lines.clone(),
            body: Body::new(None, &record, &Safe::paragraphs(parts))?,
        });
    }
    Ok(comments)
}

/// The review's own text, in at most `room` bytes. What is too long gives way in equal shares.
pub fn body(review: &Review, room: usize) -> Safe {
    let mut parts = vec![
        Safe::markdown(&review.summary, SUMMARY_LIMIT.min(room / 8)),
        safe!("**{}.**", Safe::text(&review.tally())),
    ];
    let mut notes = Vec::new();
    for sentence in review.dropped.sentences() {
        notes.push(Safe::text(&sentence));
    }
    notes.push(left_out(review, room / 4));

    // Each paragraph is followed by an empty line.
    let used: usize = parts.iter().chain(&notes).map(|part| part.len() + 2).sum();
    let share = room.saturating_sub(used) / review.in_body.len().max(1);
    for finding in &review.in_body {
        parts.push(in_body(finding, share.saturating_sub(2)));
    }
    parts.extend(notes);
    Safe::paragraphs(parts)
}

/// Names the files that were not read, as far as they fit into `room` bytes.
pub fn left_out(review: &Review, room: usize) -> Safe {
    // In bytes: a list's heading, its fold and its "and 9 more".
    const FRAME: usize = 150;
    let lists = review.left_out.lists();
    let share = (room / lists.len().max(1)).saturating_sub(FRAME);
    let mut parts = Vec::new();
    for (heading, paths) in lists {
        let mut names = Vec::new();
        let mut size = 0;
        for (index, path) in paths.iter().enumerate() {
            let name = Safe::code(path);
            size += name.len() + 2;
            if size > share {
                names.push(safe!("and {} more", paths.len() - index));
                break;
            }
            names.push(name);
        }
        let names = Safe::join(names, ", ");
        parts.push(if paths.len() > 5 {
            Safe::folded(&safe!("{} ({})", heading, paths.len()), &names)
        } else {
            safe!("{}: {}.", heading, names)
        });
    }
    Safe::paragraphs(parts)
}

fn heading(severity: Severity) -> Safe {
    match severity {
        Severity::Blocker => safe!("**Blocker**"),
        Severity::ShouldFix => safe!("**Should fix**"),
        Severity::Nit => safe!("**Nit**"),
    }
}

fn sketch(fix: &Fix) -> Safe {
    safe!(
        "To be applied by hand:\n\n{}",
        Safe::block("", &cut(fix.text(), FINDING_LIMIT))
    )
}

/// Without room for all of it, the quoted line and the fix are left out.
fn in_body(finding: &Finding, room: usize) -> Safe {
    let place = format!("{}:{}", cut(&finding.path, QUOTE_LIMIT), finding.line());
    let title = safe!("{} at {}", heading(finding.severity), Safe::code(&place));
    let room_for_body = room.saturating_sub(title.len() + 2);
    let body = Safe::markdown(&finding.body, FINDING_LIMIT.min(room_for_body));
    let whole = Safe::paragraphs([
        title.clone(),
        Safe::block("", &cut(finding.quote(), QUOTE_LIMIT)),
        body.clone(),
        finding.fix.as_ref().map(sketch).unwrap_or_default(),
    ]);
    if whole.len() <= room {
        whole
    } else {
        Safe::paragraphs([title, body])
    }
}
