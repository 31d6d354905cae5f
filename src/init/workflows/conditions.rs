//! The expressions that spare a runner, or its toolchains, for events that have no use for them.
//! They only save time: skflow decides for itself what an event may do.

use super::yaml::list;
use crate::config::Settings;
use crate::github::sticky::MARK_START;
use crate::github::{Command, trigger};

const BODY: &str = "github.event.comment.body";
const SENDER: &str = "github.event.sender.type";
const IS_OWN_BRANCH: &str = "github.event.pull_request.head.repo.full_name == github.repository";

/// The job's `if`, by line.
pub fn starts_the_job(settings: &Settings) -> Vec<String> {
    let mut phrase_tests: Vec<String> = phrases(settings).map(has_phrase).collect();
    if phrase_tests.is_empty() {
        phrase_tests.push("false".into());
    }
    let needs_human = literal(&settings.agent.labels.needs_human);
    let prefix = literal(&settings.cody.pull_request.branch_prefix);
    vec![
        "github.event_name == 'workflow_dispatch'".into(),
        // With an App's token, skflow's own comments are events too, and they name commands.
        format!("|| ({})", phrase_tests.join(" || ")),
        format!("&& !({SENDER} == 'Bot' && contains({BODY}, '{MARK_START}'))"),
        // An answer to the model's question.
        format!("|| github.event_name == 'issue_comment' && {SENDER} != 'Bot'"),
        format!(
            "&& !github.event.issue.pull_request \
             && contains(github.event.issue.labels.*.name, {needs_human})"
        ),
        format!("|| {}", is_label(&trigger::all_labels(settings))),
        format!("&& (github.event_name == 'issues' || {IS_OWN_BRANCH})"),
        // Any review: its phrase may be in a comment on a line, which the event does not show.
        format!("|| github.event_name == 'pull_request_review' && {SENDER} != 'Bot'"),
        format!("&& {IS_OWN_BRANCH}"),
        // An automatic review, where the workflow subscribes to more than labels.
        format!(
            "|| github.event_name == 'pull_request' && {SENDER} != 'Bot' && !github.event.label"
        ),
        format!("&& !github.event.pull_request.draft && {IS_OWN_BRANCH}"),
        "|| github.event.workflow_run.head_repository.full_name == github.repository".into(),
        format!("&& startsWith(github.event.workflow_run.head_branch, {prefix})"),
    ]
}

/// Whether an event that starts the job can lead to coding, by line. Where the event does not tell,
/// it can. So can a run that succeeded, since it may end after one that failed.
pub fn may_code(settings: &Settings) -> Vec<String> {
    let mut buttons = trigger::all_labels(settings);
    buttons.retain(|label| {
        let meaning = trigger::meaning_of(label, settings);
        matches!(meaning, Some((_, Command::Code | Command::Retry)))
    });
    let mut lines = vec![
        "${{ github.event_name == 'pull_request_review' || github.event_name == 'workflow_run'"
            .into(),
        format!("|| {}", is_label(&buttons)),
    ];
    for phrase in phrases(settings) {
        let question = literal(&format!("{phrase} ask "));
        let review = literal(&format!("{phrase} review:"));
        let others = ["clarify", "plan", "review"].map(|command| format!("{phrase} {command}"));
        lines.push(format!(
            "|| {} && !startsWith({BODY}, {question}) && !startsWith({BODY}, {review})",
            has_phrase(phrase)
        ));
        lines.push(format!(
            "&& !contains(fromJSON({}), {BODY})",
            literal(&list(others))
        ));
    }
    lines.push("}}".into());
    lines
}

/// Whether `init` wrote this `if`, in this release or in 1.0.0, for whatever phrases and labels.
pub fn is_untouched(condition: &str, settings: &Settings) -> bool {
    let first_release = format!(
        "github.event_name == 'workflow_dispatch' || {} || {} \
         && (github.event_name == 'issues' || {IS_OWN_BRANCH})",
        has_phrase(""),
        is_label(&[])
    );
    let condition = shape(condition);
    condition == shape(&first_release) || condition == shape(&starts_the_job(settings).join(" "))
}

/// An expression without its strings and spaces, and with one test for a phrase in place of many.
fn shape(expression: &str) -> String {
    // Every second piece lies between two quotes.
    let mut shape: String = expression.split('\'').step_by(2).collect();
    shape.retain(|c| !c.is_whitespace());
    let one = format!("contains({BODY},)");
    let two = format!("{one}||{one}");
    while shape.contains(&two) {
        shape = shape.replace(&two, &one);
    }
    shape
}

fn phrases(settings: &Settings) -> impl Iterator<Item = &str> {
    let phrases = settings.agent.trigger_phrases.iter();
    phrases.map(|phrase| phrase.trim())
}

fn has_phrase(phrase: &str) -> String {
    format!("contains({BODY}, {})", literal(phrase))
}

fn is_label(labels: &[&str]) -> String {
    let labels = literal(&list(labels));
    format!("contains(fromJSON({labels}), github.event.label.name)")
}

/// A string for a workflow expression.
fn literal(text: &str) -> String {
    let text: String = text.replace(char::is_control, " ");
    format!("'{}'", text.replace('\'', "''"))
}
