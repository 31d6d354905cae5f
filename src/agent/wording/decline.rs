//! Why a trigger got no turn.

use super::words::{approve_again, command, how_to_resume, maintainer};
use crate::agent::situation::Situation;
use crate::agent::turn::{Decline, Obstacle};
use crate::github::Login;
use crate::markdown::{Safe, safe};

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
        Decline::MayNotCommit(obstacle) => obstacle.to_string(),
        Decline::PlanningOnPull => "understanding and planning take place on the issue".into(),
        Decline::CodeButtonOnPull => "a label approves code only on the issue".into(),
        Decline::NoRequest => "the comment asks for nothing".into(),
        Decline::NothingOpen => "no remark is open, and no check has failed".into(),
        Decline::NothingToRetry => "no coding is left to retry".into(),
        Decline::Lapsed(lapse) => lapse.to_string(),
        Decline::NotACall => "it has no trigger phrase, and answers no question".into(),
        Decline::AnswersUsedUp => {
            "the issue's author has no write access, and has resumed it three times".into()
        }
        Decline::NotOwnHead => {
            "the run was not for skflow's latest commit on an open pull request".into()
        }
        Decline::Unfinished => "the work is unfinished".into(),
        Decline::HeadHandled => "this commit's checks were handled already".into(),
        Decline::NotAPull => "only a pull request can be reviewed".into(),
        Decline::PullUnread => "reading the pull request needs GITHUB_TOKEN".into(),
        Decline::PullClosed => "the pull request is closed".into(),
        Decline::PushedSince => "the fork was pushed to after the command".into(),
        Decline::Reviewed(_) => "this commit is reviewed already".into(),
        Decline::Draft => "the pull request is a draft".into(),
        Decline::AuthorIsNoWriter => "the pull request's author has no write access".into(),
    }
}

/// For a maintainer whose command was turned down.
pub fn notice(why: &Decline, situation: Situation<'_>) -> Option<Safe> {
    let code = command("code: what to change", situation);
    let ask = command("ask your question", situation);
    let review = command("review", situation);
    let remedy = match why {
        Decline::NoAccess
        | Decline::LabelGone
        | Decline::BotApproval
        | Decline::NotACall
        | Decline::AnswersUsedUp
        | Decline::NotOwnHead
        | Decline::HeadHandled
        | Decline::PullUnread
        | Decline::Draft
        | Decline::AuthorIsNoWriter => return None,
        Decline::NotAPull => safe!("Comment {} on one.", review),
        Decline::PushedSince => safe!("Look at what is new, and comment {} again.", review),
        Decline::Reviewed(url) => safe!(
            "Read {}, or comment {} for another.",
            Safe::link(&safe!("that review"), url),
            command("review: what to look at", situation)
        ),
        Decline::Closed | Decline::PullClosed => safe!("Reopen it, and comment again."),
        Decline::SwitchedOff if situation.is_on_own_pull() => {
            safe!("Add one of these labels there.")
        }
        Decline::SwitchedOff => safe!("Add one of these labels to start."),
        Decline::Waiting if situation.is_on_own_pull() => {
            safe!("To go on, {} there.", how_to_resume(situation))
        }
        Decline::Waiting => safe!("To go on, {}.", how_to_resume(situation)),
        Decline::CodingDisabled => {
            safe!("Set it to true on the default branch, and approve again.")
        }
        Decline::MayNotCommit(Obstacle::NoWords)
        | Decline::NothingOpen
        | Decline::CodeButtonOnPull => {
            safe!("For a commit, comment {}.", code)
        }
        Decline::MayNotCommit(_) => {
            safe!("skflow can still read it: comment {} or {}.", review, ask)
        }
        Decline::PlanningOnPull => safe!("Comment there instead."),
        Decline::NoRequest => safe!("Comment {} or {}.", code, ask),
        Decline::NothingToRetry => safe!("The budget starts anew; comment {} or {}.", code, ask),
        Decline::Unfinished => safe!("To go on, comment {}.", command("retry", situation)),
        Decline::Lapsed(lapse) => approve_again(lapse, situation),
    };
    Some(safe!(
        "> [!NOTE]\n> {}, nothing was done: {}. {}",
        maintainer(situation),
        Safe::text(&reason(why, situation)),
        remedy
    ))
}
