//! What skflow says of its own commit's checks.

use super::words::{approve_again, command, maintainer, mention, notes};
use crate::agent::situation::Situation;
use crate::agent::turn::{Handover, NoRepair};
use crate::checks::{Ci, CiSource, CiState};
use crate::github::Login;
use crate::markdown::{Safe, safe};

const LISTED: usize = 20;

fn commit(ci: &Ci) -> Safe {
    Safe::code(ci.commit.short())
}

/// The checks that have not passed.
fn list(ci: &Ci) -> Safe {
    let mut items = Vec::new();
    for check in &ci.checks {
        let state = match check.state {
            CiState::Passed => continue,
            CiState::Failed => "has failed",
            CiState::Pending => "has not ended",
            CiState::Cancelled => "was cancelled; run it again",
            CiState::AwaitingApproval => "awaits a maintainer's approval",
        };
        // Any service can set a status, and its address with it.
        let name = match check.source {
            CiSource::Run { .. } => Safe::link(&Safe::text(&check.name), &check.url),
            CiSource::Status | CiSource::Report => Safe::code(&check.name),
        };
        items.push(safe!("- {} {}", name, state));
    }
    if items.len() > LISTED {
        let more = items.len() - LISTED;
        items.truncate(LISTED);
        items.push(safe!("- and {} more", more));
    }
    Safe::join(items, "\n")
}

/// The checks are stalled if no run of skflow's will follow by itself.
pub fn awaited(ci: &Ci, is_stalled: bool, situation: Situation<'_>) -> Safe {
    let verdict = safe!("checks of {} have given no verdict yet.", commit(ci));
    let will_be_missed = ci.in_state(CiState::Pending).next().is_some();
    let advice = if will_be_missed && situation.settings.agent.conversation.follow_up {
        safe!(
            "skflow is not told when these end, so comment {} here then.",
            command("", situation)
        )
    } else if will_be_missed || ci.checks.is_empty() {
        safe!("skflow will not hear of one, so mark it ready yourself when you are content.")
    } else {
        Safe::default()
    };
    let line = if is_stalled {
        Safe::join(
            [
                safe!("**Next:** {}, the {}", maintainer(situation), verdict),
                advice,
            ],
            " ",
        )
    } else {
        safe!("The {}", verdict)
    };
    let notes = notes(ci.notes.iter().map(|note| Safe::text(note)).collect());
    Safe::paragraphs([line, list(ci), notes])
}

pub fn no_repair(why: &NoRepair, situation: Situation<'_>) -> Safe {
    let ci = &situation.snapshot.activity.ci;
    let retry = command("retry", situation);
    let question = match why {
        NoRepair::FailsOnBase => safe!(
            "They fail on the default branch too. Can you mend that, update this branch and mark \
             it ready? To have a repair tried all the same, comment {}.",
            retry
        ),
        NoRepair::NoneLeft => safe!(
            "No repair is left of `pull_request.max_repairs`. Should skflow go on? Then comment {}, \
             with a hint after a colon if you have one.",
            retry
        ),
        NoRepair::Lapsed(lapse) => safe!(
            "No repair was tried, since {}. {}",
            Safe::text(&lapse.to_string()),
            approve_again(lapse, situation)
        ),
    };
    Safe::paragraphs([
        safe!(
            "**Next:** {}, checks fail on {}. {}",
            maintainer(situation),
            commit(ci),
            question
        ),
        list(ci),
    ])
}

/// A request for a review notifies, so a mention is needed only without one.
pub fn ready(ci: &Ci, reviewer: Option<&Login>, handover: &Handover) -> Safe {
    let line = match reviewer {
        Some(login) if handover.is_review_requested => safe!(
            "All checks have passed on {}, and {} is asked to review.",
            commit(ci),
            Safe::text(login.as_str())
        ),
        _ => safe!(
            "**Next:** {}, all checks have passed on {}. Please review.",
            mention(reviewer),
            commit(ci)
        ),
    };
    Safe::paragraphs([
        line,
        notes(handover.notes.iter().map(|note| Safe::text(note)).collect()),
    ])
}
