//! What stands around a model's answer, in a comment and in the job summary.

use crate::agent::turn::{Answer, Author};
use crate::config::Step;
use crate::github::IssueRef;
use crate::markdown::{Safe, safe};
use crate::model::Usage;
use crate::review::{Review, markdown};
use crate::{secrets, text};

/// Leaves room in a comment for the record and skflow's own words.
const REPLY_LIMIT: usize = 55_000;

pub fn heading(step: Step) -> &'static str {
    match step {
        Step::Understanding => "Understanding",
        Step::Planning => "Plan",
        Step::ReadyToCode => "Readiness",
        Step::Code => "Code",
        Step::Ask => "Answer",
        Step::Review => "Review",
    }
}

/// Who answered, why it was not somebody else, and at what cost.
pub fn byline(author: &Author, usage: Usage) -> Safe {
    let words = match author {
        Author::Model {
            provider,
            model,
            passed_over,
        } => {
            let mut words = format!("{provider} · {model} · {usage}");
            if !passed_over.is_empty() {
                words += &format!(" · standing in for {}", passed_over.join("; "));
            }
            words
        }
        Author::Recipes => "offline · no model was used".to_owned(),
        Author::EarlierCommit => "taken from the commit of an earlier run".to_owned(),
        Author::Nobody => "no model was needed".to_owned(),
    };
    let words = Safe::text(&text::cut(&words, 700));
    safe!("*{}*", Safe::markdown(words.as_str(), 2_000))
}

/// A comment of its own, for a question or a follow-up.
pub fn reply(step: Step, answer: &Answer, evidence: Safe, next: Safe, usage: Usage) -> Safe {
    Safe::paragraphs([
        next,
        safe!("### {}", heading(step)),
        Safe::markdown(
            &answer.contract.comment_markdown,
            REPLY_LIMIT - evidence.len(),
        ),
        evidence,
        byline(&answer.author, usage),
    ])
}

/// For a turn that has no answer to put a byline under.
pub fn cost(usage: Usage) -> Safe {
    if usage == Usage::default() {
        return Safe::default();
    }
    safe!("*This turn used {}.*", Safe::text(&usage.to_string()))
}

pub fn link_to_pull(url: &str) -> Safe {
    safe!(
        "The work is in {}.",
        Safe::link(&safe!("the pull request"), url)
    )
}

pub fn summary_line(step: Step, byline: &Safe) -> Safe {
    safe!("**{}:** {}", heading(step), byline)
}

pub fn link_to_comment(page: &IssueRef, url: &str) -> Safe {
    Safe::link(
        &safe!("The comment on {}", Safe::text(&page.to_string())),
        url,
    )
}

pub fn dropped_labels(labels: &[String]) -> Safe {
    if labels.is_empty() {
        return Safe::default();
    }
    let shown = labels
        .iter()
        .take(50)
        .map(|label| Safe::code(&text::cut(&secrets::redact(label), 60)));
    safe!(
        "Labels that the model asked for and may not change: {}",
        Safe::join(shown, ", ")
    )
}

/// For the job summary, so that what was paid for is not lost.
pub fn unposted_answer(answer: &Answer) -> Safe {
    let mut parts = vec![
        safe!("#### The answer that was not posted"),
        Safe::markdown(&answer.contract.comment_markdown, 200_000),
    ];
    if let Some(plan) = &answer.contract.plan {
        parts.push(plan.tasks.clone());
    }
    if let Some(draft) = &answer.review {
        parts.push(markdown::body(&Review::of(draft, &[], 0), 500_000));
    }
    Safe::paragraphs(parts)
}

/// The same for edits.
pub fn uncommitted_edits(patch: &str) -> Safe {
    let patch = secrets::redact(patch);
    safe!(
        "#### The edits that were not committed\n\n{}",
        Safe::block("diff", &text::cut(&patch, 700_000))
    )
}
