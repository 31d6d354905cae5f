//! What the agent says in its own voice. Each message tells its reader what to do next.

use super::coding::Published;
use super::route::Decline;
use super::step::Work;
use crate::config::{Settings, State, Step};
use crate::github::trigger::Trigger;
use crate::github::{Issue, User, runner};
use crate::graph::checklist;
use crate::markdown::{Safe, safe};
use crate::model::{Answer, Failure, FailureKind, Usage};
use crate::{secrets, text};

pub const INHERITED_HEADING: &str = "Earlier answers";

pub fn heading(step: Step) -> &'static str {
    match step {
        Step::Understanding => "Understanding",
        Step::Planning => "Plan",
        Step::ReadyToCode => "Readiness",
        Step::Code => "Code",
        Step::Ask => "Answer",
    }
}

pub fn title(title: &str, state: Option<State>) -> Safe {
    Safe::join(
        [safe!("## {}", Safe::text(title))]
            .into_iter()
            .chain(state.map(|state| Safe::code(state.name()))),
        " · ",
    )
}

/// Who answered, why it was not somebody else, and at what cost.
pub fn byline(answer: &Answer, usage: Usage) -> Safe {
    let passed_over = (!answer.passed_over.is_empty())
        .then(|| format!("standing in for {}", answer.passed_over.join("; ")));
    let who = match answer.provider.as_str() {
        "" => "taken from the commit of an earlier run".to_owned(),
        "offline" => "offline · no model was used".to_owned(),
        provider => format!("{provider} · {} · {usage}", answer.model),
    };
    let parts: Vec<String> = [who].into_iter().chain(passed_over).collect();
    safe!(
        "*{}*",
        Safe::markdown(
            Safe::text(&text::cut(&parts.join(" · "), 700)).as_str(),
            2_000
        )
    )
}

/// The people and the settings that a message speaks of.
pub struct Voice<'a> {
    pub settings: &'a Settings,
    pub trigger: &'a Trigger,
    pub issue: &'a Issue,
    pub cody: bool,
}

impl Voice<'_> {
    /// A comment that gives this command, in the repository's own trigger phrase.
    fn command(&self, word: &str) -> Safe {
        let phrase = self
            .settings
            .agent
            .trigger_phrases
            .first()
            .map_or("/agent", String::as_str);
        Safe::code(&format!("{} {word}", text::cut(phrase, 50)))
    }

    fn maintainer(&self) -> Safe {
        person(self.trigger.actor.as_ref()).unwrap_or_else(|| safe!("a maintainer"))
    }

    fn resume(&self) -> Safe {
        match self.settings.cody.retry_labels().first() {
            Some(label) if self.cody => {
                safe!(
                    "comment {} or add the label {}",
                    self.command("retry"),
                    Safe::code(label)
                )
            }
            _ => safe!(
                "comment {}",
                self.command(if self.cody { "retry" } else { "" })
            ),
        }
    }

    pub fn working_on(&self, state: State) -> Safe {
        safe!(
            "**Next:** nothing yet; skflow is going on to {}.",
            Safe::code(state.name())
        )
    }

    pub fn after_answer(
        &self,
        step: Step,
        state: State,
        needs_human: bool,
        has_plan: bool,
    ) -> Safe {
        let maintainer = self.maintainer();
        let may_code = self.settings.cody.pull_request.enabled && !self.issue.is_pull_request();
        if needs_human {
            let author = person(Some(&self.issue.user))
                .filter(|author| step == Step::Understanding && *author != maintainer);
            return match author {
                Some(author) => safe!(
                    "**Next:** {}, please answer below. Then, {}, {} to go on.",
                    author,
                    maintainer,
                    self.resume()
                ),
                None => safe!(
                    "**Next:** {}, this needs a person: answer below, then {} to go on.",
                    maintainer,
                    self.resume()
                ),
            };
        }
        match state {
            State::ReadyToCode if may_code && has_plan => safe!(
                "**Next:** {}, read the plan. Comment {} to approve it and get a draft pull request. To change it, say how and add the label {}.",
                maintainer,
                self.command("code"),
                Safe::code(&self.settings.agent.state_labels.planning),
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
                self.command(""),
                Safe::code(state.name())
            ),
        }
    }

    pub fn after_coding(&self, published: &Published, is_finished: bool) -> Safe {
        let (maintainer, again) = (self.maintainer(), self.command("code: what to change"));
        match published {
            Published::NoChange => {
                safe!(
                    "**Next:** {}, no file was changed; see why below. To try again, comment {}.",
                    maintainer,
                    again
                )
            }
            Published::Pull { url } => safe!(
                "**Next:** {}, {} {}. GitHub may ask you to approve its workflow runs. For another commit, comment {} here or there.",
                maintainer,
                if is_finished {
                    "review"
                } else {
                    "the work is unfinished. See below what is left for"
                },
                Safe::link(&safe!("the draft pull request"), url),
                again,
            ),
            Published::Forbidden { compare_url } => safe!(
                "**Next:** {}, the branch is pushed, but GitHub Actions may not open pull requests here. {}, and for next time switch on \
                 *Allow GitHub Actions to create and approve pull requests* under Settings, Actions, General.",
                maintainer,
                Safe::link(&safe!("Open the pull request yourself"), compare_url),
            ),
        }
    }

    pub fn after_failure(&self, step: Step, error: &anyhow::Error) -> Safe {
        let is_budget = error
            .downcast_ref::<Failure>()
            .is_some_and(|failure| failure.kind == FailureKind::BudgetSpent);
        let remedy = match (step, is_budget) {
            (_, true) => safe!("Comment {} to grant a new budget.", self.command("retry")),
            (Step::Ask, _) => safe!("Once that is mended, ask again or re-run the job."),
            _ => safe!(
                "Once that is mended, comment {} or re-run the job.",
                self.command("retry")
            ),
        };
        let log = runner::run_url()
            .map(|url| safe!(" ({})", Safe::link(&safe!("log"), &url)))
            .unwrap_or_default();
        let cause = secrets::redact(&format!("{error:#}")).into_owned();
        let cause = Safe::markdown(Safe::block("text", &cause).as_str(), 1_500);
        safe!(
            "**Next:** {}, {} could not be finished{}. {}\n\n{}",
            self.maintainer(),
            Safe::code(step.name()),
            log,
            remedy,
            cause
        )
    }

    /// For the log and the outputs.
    pub fn reason(&self, decline: Decline) -> String {
        let (agent, cody) = (&self.settings.agent, &self.settings.cody);
        let actor = self.trigger.actor.as_ref().map_or("", |actor| &actor.login);
        match decline {
            Decline::NoAccess => format!("{actor} has no write access"),
            Decline::Closed => "the issue is closed".into(),
            Decline::SwitchedOff => {
                format!("the issue has neither {} nor {}", agent.labels.agent_on, cody.labels.enabled)
            }
            Decline::LabelGone => {
                format!("the label {} has been taken off since", self.trigger.label().unwrap_or_default())
            }
            Decline::Waiting => "the issue is waiting for a person".into(),
            Decline::BotApproval => "a bot cannot approve code".into(),
            Decline::CodingDisabled => "pull_request.enabled is false in cody.json".into(),
            Decline::CodingOnPullRequest => {
                "coding starts from an issue, or from a comment on a pull request that skflow opened".into()
            }
            Decline::PlanIsNewer => "the plan was written or changed after the approval".into(),
        }
    }

    /// For a maintainer whose command was turned down.
    pub fn notice(&self, decline: Decline) -> Option<Safe> {
        let remedy = match decline {
            Decline::NoAccess | Decline::LabelGone | Decline::BotApproval => return None,
            Decline::Closed => safe!("Reopen it, and comment again."),
            Decline::SwitchedOff => safe!("Add one of these labels to start."),
            Decline::Waiting => safe!("To go on, {}.", self.resume()),
            Decline::CodingDisabled => {
                safe!("Set it to true on the default branch, and approve again.")
            }
            Decline::CodingOnPullRequest => {
                safe!("Comment {} on the issue instead.", self.command("code"))
            }
            Decline::PlanIsNewer => safe!(
                "Read it as it stands now, and comment {} again.",
                self.command("code")
            ),
        };
        Some(safe!(
            "> [!NOTE]\n> {}, nothing was done: {}. {}",
            self.maintainer(),
            Safe::text(&self.reason(decline)),
            remedy
        ))
    }
}

fn person(user: Option<&User>) -> Option<Safe> {
    user.filter(|user| !user.is_bot() && user.login != User::default().login)
        .map(|user| Safe::mention(&user.login))
}

pub fn dropped_labels(labels: &[String]) -> Safe {
    let shown = labels
        .iter()
        .take(50)
        .map(|label| Safe::code(&text::cut(&secrets::redact(label), 60)));
    if labels.is_empty() {
        Safe::default()
    } else {
        safe!(
            "Labels that the model asked for and may not change: {}",
            Safe::join(shown, ", ")
        )
    }
}

/// For the job summary, so that what was paid for is not lost.
pub fn unposted(work: &Work) -> Safe {
    let contract = &work.thought.contract;
    let overlay = work.code.as_ref().and_then(|(_, overlay)| overlay.as_ref());
    let diff = overlay
        .and_then(|overlay| overlay.diff().ok())
        .map(|diff| Safe::block("diff", &text::cut(&secrets::redact(&diff), 150_000)));
    let answer = [
        safe!("#### The answer that was not posted"),
        Safe::markdown(&contract.comment_markdown, 200_000),
        checklist(&contract.plan),
    ];
    Safe::paragraphs(answer.into_iter().chain(diff))
}
