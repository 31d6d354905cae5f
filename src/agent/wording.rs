//! What the agent says in its own words. Each message tells its reader what to do next.

use super::situation::Situation;
use super::turn::{Answer, Author, Decline, Delivery, Lapse, PullLink};
use crate::config::{State, Step};
use crate::github::{IssueRef, Login, User};
use crate::markdown::{Safe, safe};
use crate::model::{Failure, FailureKind, Usage};
use crate::{secrets, text};

/// Leaves room in a comment for the record and skflow's own words.
const REPLY_LIMIT: usize = 58_000;

pub fn heading(step: Step) -> &'static str {
    match step {
        Step::Understanding => "Understanding",
        Step::Planning => "Plan",
        Step::ReadyToCode => "Readiness",
        Step::Code => "Code",
        Step::Ask => "Answer",
    }
}

/// Who answered, why it was not somebody else, and at what cost.
pub fn byline(author: &Author, usage: Usage) -> Safe {
    let words = match author {
        Author::Model {
            provider,
            model,
            passed_over,
        } if passed_over.is_empty() => format!("{provider} · {model} · {usage}"),
        Author::Model {
            provider,
            model,
            passed_over,
        } => {
            format!(
                "{provider} · {model} · {usage} · standing in for {}",
                passed_over.join("; ")
            )
        }
        Author::Recipes => "offline · no model was used".to_owned(),
        Author::EarlierCommit => "taken from the commit of an earlier run".to_owned(),
    };
    let words = Safe::text(&text::cut(&words, 700));
    safe!("*{}*", Safe::markdown(words.as_str(), 2_000))
}

/// A comment of its own, for a question or a follow-up.
pub fn reply(step: Step, answer: &Answer, next: Safe, usage: Usage) -> Safe {
    Safe::paragraphs([
        next,
        safe!("### {}", heading(step)),
        Safe::markdown(&answer.contract.comment_markdown, REPLY_LIMIT),
        byline(&answer.author, usage),
    ])
}

/// A comment that gives this command, in the repository's own trigger phrase.
fn command(word: &str, situation: Situation<'_>) -> Safe {
    let phrases = &situation.settings.agent.trigger_phrases;
    let phrase = phrases.first().map_or("/agent", String::as_str);
    Safe::code(&format!("{} {word}", text::cut(phrase, 50)))
}

/// `None` for somebody whom a mention cannot reach.
fn mention(user: &User) -> Option<Safe> {
    if user.is_bot() || user.login == Login::ghost() {
        None
    } else {
        Some(Safe::mention(user.login.as_str()))
    }
}

fn maintainer(situation: Situation<'_>) -> Safe {
    let actor = situation.trigger.actor.as_ref();
    actor
        .and_then(mention)
        .unwrap_or_else(|| safe!("a maintainer"))
}

fn how_to_resume(situation: Situation<'_>) -> Safe {
    if !situation.is_cody() {
        return safe!("comment {}", command("", situation));
    }
    let retry = command("retry", situation);
    match situation.settings.cody.retry_labels().first() {
        Some(label) => safe!("comment {} or add the label {}", retry, Safe::code(label)),
        None => safe!("comment {}", retry),
    }
}

pub fn going_on_to(state: State) -> Safe {
    safe!(
        "**Next:** nothing yet; skflow is going on to {}.",
        Safe::code(state.name())
    )
}

pub fn after_answer(
    step: Step,
    state: State,
    needs_human: bool,
    has_plan: bool,
    situation: Situation<'_>,
) -> Safe {
    let Situation {
        settings, snapshot, ..
    } = situation;
    let maintainer = maintainer(situation);
    if needs_human {
        let resume = how_to_resume(situation);
        return match mention(&snapshot.issue.user) {
            Some(author) if step == Step::Understanding && author != maintainer => safe!(
                "**Next:** {}, please answer below. Then, {}, {} to go on.",
                author,
                maintainer,
                resume
            ),
            _ => safe!(
                "**Next:** {}, this needs a person: answer below, then {} to go on.",
                maintainer,
                resume
            ),
        };
    }
    let may_code = settings.cody.pull_request.enabled && !snapshot.issue.is_pull_request();
    match state {
        State::ReadyToCode if may_code && has_plan => safe!(
            "**Next:** {}, read the plan. Comment {} to approve it and get a draft pull request. \
             To change it, say how and add the label {}.",
            maintainer,
            command("code", situation),
            Safe::code(&settings.agent.state_labels.planning),
        ),
        State::ReadyToCode if step == Step::ReadyToCode => {
            safe!(
                "**Next:** {}, this is ready for a person to take up.",
                maintainer
            )
        }
        _ => safe!(
            "**Next:** {}, comment {} to run {}.",
            maintainer,
            command("", situation),
            Safe::code(state.name())
        ),
    }
}

pub fn after_coding(delivery: &Delivery, is_finished: bool, situation: Situation<'_>) -> Safe {
    let maintainer = maintainer(situation);
    let again = command("code: what to change", situation);
    match &delivery.pull {
        None => safe!(
            "**Next:** {}, no file was changed; see why below. To try again, comment {}.",
            maintainer,
            again
        ),
        Some(PullLink::Open { url }) => safe!(
            "**Next:** {}, {} {}. GitHub may ask you to approve its workflow runs. For another \
             commit, comment {} on the issue or the pull request.",
            maintainer,
            if is_finished {
                "review"
            } else {
                "the work is unfinished. See below what is left for"
            },
            Safe::link(&safe!("the draft pull request"), url),
            again,
        ),
        Some(PullLink::ToOpen { form_url }) => safe!(
            "**Next:** {}, the branch is pushed, but {}",
            maintainer,
            open_it_yourself(form_url)
        ),
    }
}

fn open_it_yourself(form_url: &str) -> Safe {
    safe!(
        "GitHub Actions may not open pull requests here. {}, and for next time switch on *Allow \
         GitHub Actions to create and approve pull requests* under Settings, Actions, General.",
        Safe::link(&safe!("Open the pull request yourself"), form_url),
    )
}

pub fn after_failure(
    step: Step,
    error: &anyhow::Error,
    delivery: &Delivery,
    usage: Usage,
    situation: Situation<'_>,
) -> Safe {
    let log = match &situation.trigger.run_url {
        Some(url) => safe!(" ({})", Safe::link(&safe!("log"), url)),
        None => Safe::default(),
    };
    let kept = match &delivery.pull {
        Some(PullLink::Open { url }) => safe!(
            "The edits so far are in {}, unfinished and untested, and a retry goes on from there. ",
            Safe::link(&safe!("the draft pull request"), url)
        ),
        Some(PullLink::ToOpen { form_url }) => safe!(
            "The edits so far are pushed, unfinished and untested, and a retry goes on from \
             there. {} ",
            open_it_yourself(form_url)
        ),
        None => Safe::default(),
    };
    let cause = Safe::block("text", &format!("{error:#}"));
    let next = safe!(
        "**Next:** {}, {} could not be finished{}. {}{}",
        maintainer(situation),
        Safe::code(step.name()),
        log,
        kept,
        remedy(step, error, situation)
    );
    Safe::paragraphs([next, cost(usage), Safe::markdown(cause.as_str(), 1_500)])
}

/// For a turn that has no answer to put a byline under.
pub fn cost(usage: Usage) -> Safe {
    if usage == Usage::default() {
        return Safe::default();
    }
    safe!("*This turn used {}.*", Safe::text(&usage.to_string()))
}

fn remedy(step: Step, error: &anyhow::Error, situation: Situation<'_>) -> Safe {
    let retry = command("retry", situation);
    let kind = error.downcast_ref::<Failure>().map(|failure| failure.kind);
    if kind == Some(FailureKind::BudgetSpent) {
        safe!("Comment {} to grant a new budget.", retry)
    } else if kind == Some(FailureKind::OutOfTime) && step != Step::Ask {
        safe!("Comment {} to go on in a new job.", retry)
    } else if let Some(lapse) = error.downcast_ref::<Lapse>() {
        approve_again(lapse, situation)
    } else if step == Step::Ask {
        safe!("Once that is mended, ask again or re-run the job.")
    } else {
        safe!("Once that is mended, comment {} or re-run the job.", retry)
    }
}

fn approve_again(lapse: &Lapse, situation: Situation<'_>) -> Safe {
    let code = command("code", situation);
    match lapse {
        Lapse::PlanIsNewer | Lapse::PlanChanged => {
            safe!("Read it as it stands now, and comment {} again.", code)
        }
        Lapse::Withdrawn | Lapse::NoAccess(_) => safe!("To approve anew, comment {}.", code),
    }
}

/// For the log and the outputs.
pub fn reason(why: &Decline, situation: Situation<'_>) -> String {
    let Situation {
        trigger, settings, ..
    } = situation;
    match why {
        Decline::NoAccess => format!(
            "{} has no write access",
            trigger.login().map_or("", Login::as_str)
        ),
        Decline::Closed => "the issue is closed".into(),
        Decline::SwitchedOff => format!(
            "the issue has neither {} nor {}",
            settings.agent.labels.agent_on, settings.cody.labels.enabled
        ),
        Decline::LabelGone => format!(
            "the label {} has been taken off since",
            trigger.label().unwrap_or_default()
        ),
        Decline::Waiting => "the issue is waiting for a person".into(),
        Decline::BotApproval => "a bot cannot approve code".into(),
        Decline::CodingDisabled => "pull_request.enabled is false in cody.json".into(),
        Decline::CodingOnPullRequest => {
            "coding starts from an issue, or from a comment on a pull request that skflow opened"
                .into()
        }
        Decline::NoPlan => "the issue has no plan".into(),
        Decline::Lapsed(lapse) => lapse.to_string(),
    }
}

/// For a maintainer whose command was turned down.
pub fn notice(why: &Decline, situation: Situation<'_>) -> Option<Safe> {
    let code = command("code", situation);
    let remedy = match why {
        Decline::NoAccess | Decline::LabelGone | Decline::BotApproval => return None,
        Decline::Closed => safe!("Reopen it, and comment again."),
        Decline::SwitchedOff => safe!("Add one of these labels to start."),
        Decline::Waiting if situation.is_on_pull() => {
            safe!("To go on, {} there.", how_to_resume(situation))
        }
        Decline::Waiting => safe!("To go on, {}.", how_to_resume(situation)),
        Decline::CodingDisabled => {
            safe!("Set it to true on the default branch, and approve again.")
        }
        Decline::CodingOnPullRequest | Decline::NoPlan => {
            safe!("Comment {} on the issue instead.", code)
        }
        Decline::Lapsed(lapse) => approve_again(lapse, situation),
    };
    Some(safe!(
        "> [!NOTE]\n> {}, nothing was done: {}. {}",
        maintainer(situation),
        Safe::text(&reason(why, situation)),
        remedy
    ))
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
    let tasks = answer.contract.plan.as_ref().map(|plan| plan.tasks.clone());
    Safe::paragraphs([
        safe!("#### The answer that was not posted"),
        Safe::markdown(&answer.contract.comment_markdown, 200_000),
        tasks.unwrap_or_default(),
    ])
}

/// The same for edits.
pub fn uncommitted_edits(patch: &str) -> Safe {
    let patch = secrets::redact(patch);
    safe!(
        "#### The edits that were not committed\n\n{}",
        Safe::block("diff", &text::cut(&patch, 700_000))
    )
}
