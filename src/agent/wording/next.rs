//! Who acts after a turn, and how.

use super::answers::cost;
use super::words::{approve_again, command, how_to_resume, maintainer, mention};
use crate::agent::record::{OUTSIDERS_ANSWERS, ThreadRecord};
use crate::agent::situation::Situation;
use crate::agent::turn::{Delivery, Lapse, PullLink};
use crate::config::{State, Step};
use crate::github::{Login, OwnLogins};
use crate::markdown::{Safe, safe};
use crate::model::{Failure, FailureKind, Usage};

pub struct Next {
    /// The person whom `line` mentions first. Nobody is mentioned who has nothing to do.
    pub needed: Option<Login>,
    pub line: Safe,
    pub details: Safe,
}

impl Next {
    fn for_person(needed: Option<&Login>, what: Safe) -> Self {
        Self {
            needed: needed.cloned(),
            line: safe!("**Next:** {}, {}", mention(needed), what),
            details: Safe::default(),
        }
    }

    fn for_maintainer(what: Safe, situation: Situation<'_>) -> Self {
        Self::for_person(situation.maintainer(), what)
    }

    fn for_nobody(what: Safe) -> Self {
        Self {
            needed: None,
            line: safe!("**Next:** nothing yet; {}", what),
            details: Safe::default(),
        }
    }

    pub fn shown(&self) -> Safe {
        Safe::paragraphs([self.line.clone(), self.details.clone()])
    }
}

/// The new comment that repeats a line of the thread comment.
pub fn notification(line: &Safe, thread_url: &str) -> Safe {
    let link = Safe::link(&safe!("skflow's comment"), thread_url);
    Safe::paragraphs([line.clone(), safe!("The rest is in {}.", link)])
}

/// For a run that no longer knows what there was to do.
pub fn your_turn(needed: &Login) -> Safe {
    Next::for_person(Some(needed), safe!("skflow needs you.")).line
}

pub fn going_on_to(state: State) -> Next {
    Next::for_nobody(safe!("skflow is going on to {}.", Safe::code(state.name())))
}

/// `record` counts this turn's trigger already.
pub fn after_question(step: Step, record: &ThreadRecord, situation: Situation<'_>) -> Next {
    let issue = &situation.snapshot.issue;
    let author = &issue.user.login;
    let is_for_author = step == Step::Understanding
        && !issue.user.is_bot()
        && *author != Login::ghost()
        && Some(author) != situation.maintainer();
    let resumes = situation.settings.agent.conversation.resume
        && step != Step::ReadyToCode
        && !issue.is_pull_request();
    let resume = how_to_resume(situation);
    let goes_on = safe!("please answer in a comment, and skflow goes on.");
    if is_for_author && resumes && record.outsiders_answers.len() < OUTSIDERS_ANSWERS {
        Next::for_person(Some(author), goes_on)
    } else if is_for_author {
        let what = safe!(
            "please answer below. Then, {}, {} to go on.",
            maintainer(situation),
            resume
        );
        Next::for_person(Some(author), what)
    } else if resumes {
        Next::for_maintainer(goes_on, situation)
    } else {
        Next::for_maintainer(
            safe!(
                "this needs a person: answer below, then {} to go on.",
                resume
            ),
            situation,
        )
    }
}

pub fn after_answer(step: Step, state: State, has_plan: bool, situation: Situation<'_>) -> Next {
    let Situation {
        settings, snapshot, ..
    } = situation;
    let may_code = settings.cody.pull_request.enabled && !snapshot.issue.is_pull_request();
    let what = match state {
        State::ReadyToCode if may_code && has_plan => safe!(
            "read the plan. Comment {} to approve it and get a draft pull request, or {}.",
            command("code", situation),
            command("plan: what to change", situation),
        ),
        State::ReadyToCode if step == Step::ReadyToCode => {
            safe!("this is ready for a person to take up.")
        }
        _ => safe!(
            "comment {} to run {}.",
            command("", situation),
            Safe::code(state.name())
        ),
    };
    Next::for_maintainer(what, situation)
}

pub fn plan_is_kept(situation: Situation<'_>) -> Next {
    let what = safe!(
        "the plan stays as it is. Only {} approves it, and {} replaces it.",
        command("code", situation),
        command("plan: what to change", situation),
    );
    Next::for_maintainer(what, situation)
}

pub fn newer_plan(situation: Situation<'_>) -> Safe {
    safe!(
        "The issue has a newer plan, which was not used. To approve it, comment {} on the issue.",
        command("code", situation)
    )
}

/// How a coding turn with an answer came out.
pub struct Coded<'a> {
    pub delivery: &'a Delivery,
    pub is_finished: bool,
    /// Whether the branch has a commit for this request.
    pub has_work: bool,
    pub is_repair: bool,
    pub will_hear_of_checks: bool,
}

pub fn after_mere_answer(is_unfinished: bool, situation: Situation<'_>) -> Next {
    let how = if is_unfinished {
        safe!(
            "To go on with the unfinished work, comment {}.",
            command("retry", situation)
        )
    } else {
        safe!(
            "For a commit, comment {}.",
            command("code: what to change", situation)
        )
    };
    Next::for_maintainer(
        safe!("no file was changed; read the answer. {}", how),
        situation,
    )
}

pub fn after_coding(coded: &Coded<'_>, situation: Situation<'_>) -> Next {
    let snapshot = situation.snapshot;
    let again = command("code: what to change", situation);
    let was_open = snapshot.open_pull().is_some();
    let url = match &coded.delivery.pull {
        _ if coded.is_repair && !coded.has_work => {
            let what = safe!(
                "the checks still fail, and the repair changed no file. Can you do what it asks, \
                 and then run them again? For another try, comment {}.",
                command("retry", situation)
            );
            return Next::for_maintainer(what, situation);
        }
        Some(PullLink::Open { url }) if coded.has_work || !was_open => url,
        Some(PullLink::ToOpen { form_url }) => {
            let what = safe!("the branch is pushed, but {}", open_it_yourself(form_url));
            return Next::for_maintainer(what, situation);
        }
        _ => return after_mere_answer(false, situation),
    };
    let is_theirs = snapshot.issue.is_pull_request();
    let pull = match &coded.delivery.commit {
        Some(commit) if is_theirs => safe!("the commit {}", Safe::code(commit.short())),
        _ => Safe::link(&safe!("the draft pull request"), url),
    };
    // GitHub holds back the runs that a job's own token causes.
    let needs_approval = snapshot.own.token == OwnLogins::of_the_job().token;
    let approve = if needs_approval {
        safe!(" GitHub waits for you to approve its workflow runs.")
    } else {
        Safe::default()
    };
    let what = if !coded.is_finished {
        safe!(
            "the work in {} is unfinished; the answer says what is left.{} To go on, comment {}.",
            pull,
            approve,
            command("retry", situation)
        )
    } else if !coded.will_hear_of_checks {
        safe!(
            "review {}.{} For another commit, comment {}.",
            pull,
            approve,
            again
        )
    } else if needs_approval {
        safe!(
            "approve the workflow runs of {}, which GitHub holds back. skflow then follows them.",
            pull
        )
    } else {
        return Next::for_nobody(safe!(
            "skflow follows the checks of {}, and asks for a review when they pass.",
            pull
        ));
    };
    Next::for_maintainer(what, situation)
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
) -> Next {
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
    let what = safe!(
        "{} could not be finished{}. {}{}",
        Safe::code(step.name()),
        log,
        kept,
        remedy(step, error, situation)
    );
    Next {
        details: Safe::paragraphs([cost(usage), Safe::markdown(cause.as_str(), 1_500)]),
        ..Next::for_maintainer(what, situation)
    }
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
    } else if step == Step::Review {
        let review = command("review", situation);
        safe!("Once that is mended, comment {} or re-run the job.", review)
    } else if step == Step::Ask {
        safe!("Once that is mended, ask again or re-run the job.")
    } else {
        safe!("Once that is mended, comment {} or re-run the job.", retry)
    }
}
