//! Which events call the agent, and what they ask for. Nothing here makes a request.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Command, Event, Issue, Login, Timestamp, User, find_command, runner, sticky};
use crate::config::{Settings, State, same_name};
use crate::env;
use crate::error::invalid;
use crate::repo::Sha;
use crate::text::Fingerprint;

/// What called the agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Comment {
        id: u64,
    },
    Review {
        id: u64,
    },
    /// A workflow run on this commit of a pull request has ended. No person asked for anything.
    Checks {
        run: u64,
        attempt: u64,
        head: Sha,
    },
    /// A pull request was opened, marked as ready or pushed to, and the workflow wants that reviewed.
    PullChanged,
    /// A switch, a state's label or a provider's label was added.
    Label(String),
    /// A label that gives a command, and comes off once that is handled.
    Button(String),
    /// A `workflow_dispatch`. Replayed from a file, it has no run.
    ManualRun {
        id: Option<u64>,
    },
    /// `skflow agent --issue`.
    Terminal,
}

#[derive(Clone, Debug)]
pub struct Trigger {
    /// The issue or pull request on whose page it happened. For checks it is the issue,
    /// until that is read and shows its pull request.
    pub number: u64,
    pub cause: Cause,
    pub command: Command,
    /// The comment that called the agent, as it was written.
    pub words: Option<String>,
    /// Absent for checks, and on a terminal, where the token's owner acts.
    pub actor: Option<User>,
    /// When the actor acted. A manual run and checks have no time.
    pub at: Option<Timestamp>,
    /// The issue as the event shows it, which is as the actor saw it.
    pub issue: Option<Issue>,
    /// The pull request's branch, where the event names it.
    pub branch: Option<String>,
    /// Overrides the issue's state.
    pub state: Option<State>,
    /// Overrides labels and settings.
    pub provider: Option<String>,
    /// The page of the workflow run that it started.
    pub run_url: Option<String>,
}

pub enum Reading {
    Trigger(Box<Trigger>),
    /// With the reason.
    Skip(String),
}

/// Names one trigger, the same on every re-run. Records and commits store it as text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum TriggerId {
    Comment(u64),
    Review(u64),
    Run(u64),
    Checks {
        run: u64,
        attempt: u64,
    },
    /// All automatic reviews of this pull request, so that their failures share one reply.
    Pull(u64),
    /// Events do not number labels, so this is made of the name and the time.
    Label(Fingerprint),
}

impl Trigger {
    /// A plain call with nothing known of who made it.
    pub fn new(number: u64, cause: Cause) -> Self {
        Self {
            number,
            cause,
            command: Command::Plain,
            words: None,
            actor: None,
            at: None,
            issue: None,
            branch: None,
            state: None,
            provider: None,
            run_url: None,
        }
    }

    pub fn read(event: &Event, settings: &Settings) -> Result<Reading> {
        let found = match (event.name.as_str(), event.action.as_str(), &event.issue) {
            ("issue_comment", "created", Some(issue)) => from_comment(event, issue, settings),
            ("issues" | "pull_request" | "pull_request_target", "labeled", Some(issue)) => {
                from_label(event, issue, settings)
            }
            ("pull_request", "opened" | "ready_for_review" | "synchronize", Some(issue)) => {
                from_change(event, issue)
            }
            ("pull_request_review", "submitted", Some(issue)) => from_review(event, issue),
            ("workflow_run", "completed", _) => from_checks(event, settings),
            ("workflow_dispatch", ..) => Ok(from_inputs(event)?),
            (name, "", _) => Err(format!("the event `{name}` is not a trigger")),
            (name, action, _) => Err(format!("the event `{name}` ({action}) is not a trigger")),
        };
        let sender = &event.sender;
        Ok(match found {
            Err(reason) => Reading::Skip(reason),
            // The sender is whoever pushed, which is usually skflow. What may be done about the
            // checks rests on a stored approval.
            Ok(trigger) if trigger.is_checks() => Reading::Trigger(Box::new(Trigger {
                run_url: runner::run_url(),
                ..trigger
            })),
            Ok(_) if sender.is_bot() && !is_allowed_bot(&sender.login, settings) => {
                Reading::Skip(format!("the bot {} is not in allowed_bots", sender.login))
            }
            Ok(trigger) => Reading::Trigger(Box::new(Trigger {
                actor: Some(sender.clone()),
                run_url: runner::run_url(),
                ..trigger
            })),
        })
    }

    /// The label whose adding this is.
    pub fn label(&self) -> Option<&str> {
        match &self.cause {
            Cause::Label(name) | Cause::Button(name) => Some(name),
            _ => None,
        }
    }

    pub fn is_checks(&self) -> bool {
        matches!(self.cause, Cause::Checks { .. })
    }

    /// Whether it asks for a review that nobody gave a command for.
    pub fn is_automatic(&self) -> bool {
        self.cause == Cause::PullChanged
    }

    /// Whether it was written out, in a comment, in a review or on a terminal.
    pub fn is_written(&self) -> bool {
        matches!(self.cause, Cause::Comment { .. } | Cause::Review { .. }) || self.words.is_some()
    }

    pub fn login(&self) -> Option<&Login> {
        self.actor.as_ref().map(|actor| &actor.login)
    }

    pub fn is_by_bot(&self) -> bool {
        self.actor.as_ref().is_some_and(User::is_bot)
    }

    /// `None` for what cannot be re-run.
    pub fn id(&self) -> Option<TriggerId> {
        match &self.cause {
            Cause::Comment { id } => Some(TriggerId::Comment(*id)),
            Cause::Review { id } => Some(TriggerId::Review(*id)),
            Cause::Checks { run, attempt, .. } => Some(TriggerId::Checks {
                run: *run,
                attempt: *attempt,
            }),
            Cause::PullChanged => Some(TriggerId::Pull(self.number)),
            Cause::ManualRun { id } => id.map(TriggerId::Run),
            Cause::Label(name) | Cause::Button(name) => {
                // Stored ids were made from exactly this text.
                let name_and_time = format!("{} {:?}", name.to_lowercase(), self.at);
                Some(TriggerId::Label(Fingerprint::of(&name_and_time)))
            }
            Cause::Terminal => None,
        }
    }

    /// Whether a stored id names this trigger.
    pub fn is(&self, id: Option<&TriggerId>) -> bool {
        id.is_some() && id == self.id().as_ref()
    }
}

/// The labels whose adding runs a turn and which then stay on: switches, providers and states.
pub fn lasting_labels(settings: &Settings) -> Vec<&str> {
    let agent = &settings.agent;
    let mut labels = vec![
        agent.labels.agent_on.as_str(),
        &settings.cody.labels.enabled,
    ];
    labels.extend(agent.provider_labels.iter().map(String::as_str));
    labels.extend(State::ALL.map(|state| agent.state_labels.of(state)));
    labels
}

/// Every label whose adding is a trigger, once each.
pub fn all_labels(settings: &Settings) -> Vec<&str> {
    let mut labels: Vec<&str> = Vec::new();
    for label in [lasting_labels(settings), settings.cody.buttons()].concat() {
        if !is_among(label, &labels) {
            labels.push(label);
        }
    }
    labels
}

fn is_among(label: &str, labels: &[&str]) -> bool {
    labels.iter().any(|other| same_name(other, label))
}

/// What adding this label means, if anything.
pub fn meaning_of(label: &str, settings: &Settings) -> Option<(Cause, Command)> {
    let buttons = &settings.cody.labels.triggers;
    let command = if same_name(label, &buttons.ask) {
        Command::Ask
    } else if same_name(label, &buttons.clarify) {
        Command::Clarify
    } else if same_name(label, &buttons.code) {
        Command::Code
    } else if is_among(label, &settings.cody.retry_labels()) {
        Command::Retry
    } else {
        Command::Plain
    };
    if is_among(label, &settings.cody.buttons()) {
        Some((Cause::Button(label.to_owned()), command))
    } else if is_among(label, &lasting_labels(settings)) {
        Some((Cause::Label(label.to_owned()), command))
    } else {
        None
    }
}

fn is_allowed_bot(login: &Login, settings: &Settings) -> bool {
    let bot = Login::of_bot(login.as_str());
    let allowed = &settings.agent.allowed_bots;
    allowed.iter().any(|name| Login::of_bot(name) == bot)
}

/// The error is the reason to skip.
fn from_comment(event: &Event, issue: &Issue, settings: &Settings) -> Result<Trigger, String> {
    let Some(comment) = &event.comment else {
        return Err("the event has no comment".into());
    };
    if sticky::is_marked(&comment.body, &settings.markers()) {
        return Err("the comment carries skflow's marker".into());
    }
    let may_be_answer =
        settings.agent.conversation.resume && !issue.is_pull_request() && !event.sender.is_bot();
    let (command, words) = match find_command(&comment.body, &settings.agent.trigger_phrases) {
        Some(command) => (command, Some(comment.body.clone())),
        None if may_be_answer => (Command::Answer, None),
        None => return Err("the comment has no trigger phrase".into()),
    };
    Ok(Trigger {
        command,
        words,
        at: comment.created_at,
        issue: Some(issue.clone()),
        ..Trigger::new(issue.number, Cause::Comment { id: comment.id })
    })
}

/// The error is the reason to skip.
fn from_label(event: &Event, issue: &Issue, settings: &Settings) -> Result<Trigger, String> {
    let Some(label) = &event.label else {
        return Err("the event has no label".into());
    };
    let Some((cause, command)) = meaning_of(label, settings) else {
        return Err(format!("the label `{label}` is not a trigger"));
    };
    Ok(Trigger {
        command,
        at: issue.updated_at,
        issue: Some(issue.clone()),
        ..Trigger::new(issue.number, cause)
    })
}

/// The error is the reason to skip.
fn from_review(event: &Event, issue: &Issue) -> Result<Trigger, String> {
    let (Some(review), Some(pull)) = (&event.review, &event.pull_request) else {
        return Err("the event has no review".into());
    };
    if pull.is_from_fork() {
        return Err(
            "a review of a fork's pull request comes without secrets; comment instead".into(),
        );
    }
    Ok(Trigger {
        at: review.submitted_at,
        issue: Some(issue.clone()),
        branch: Some(pull.head.name.clone()),
        ..Trigger::new(issue.number, Cause::Review { id: review.id })
    })
}

/// The error is the reason to skip.
fn from_change(event: &Event, issue: &Issue) -> Result<Trigger, String> {
    let Some(pull) = &event.pull_request else {
        return Err("the event has no pull request".into());
    };
    if pull.is_from_fork() {
        return Err("a fork's pull request comes without secrets; comment instead".into());
    }
    if pull.draft {
        return Err("the pull request is a draft".into());
    }
    if event.sender.is_bot() {
        return Err("a bot starts no automatic review".into());
    }
    Ok(Trigger {
        command: Command::Review,
        at: issue.updated_at,
        issue: Some(issue.clone()),
        branch: Some(pull.head.name.clone()),
        ..Trigger::new(issue.number, Cause::PullChanged)
    })
}

/// The error is the reason to skip.
fn from_checks(event: &Event, settings: &Settings) -> Result<Trigger, String> {
    let Some(run) = &event.workflow_run else {
        return Err("the event has no workflow run".into());
    };
    let here = event.repository.id;
    let is_from_here = run.head_repository.as_ref().is_some_and(|it| it.id == here);
    let branch = run.head_branch.as_deref().unwrap_or_default();
    // The event's list of pull requests may be empty, so the issue's branch will tell.
    let issue = match issue_of_branch(branch, settings) {
        Some(issue) if is_from_here => issue,
        _ => return Err("the run was not on a branch of skflow's".into()),
    };
    let cause = Cause::Checks {
        run: run.id,
        attempt: run.run_attempt.unwrap_or(1),
        head: run.head_sha.clone(),
    };
    Ok(Trigger::new(issue, cause))
}

/// The issue that skflow would give a branch of this name.
pub fn issue_of_branch(branch: &str, settings: &Settings) -> Option<u64> {
    let prefix = &settings.cody.pull_request.branch_prefix;
    branch.strip_prefix(prefix)?.parse().ok()
}

fn from_inputs(event: &Event) -> Result<Trigger> {
    let input = |name: &str| {
        let value = event.inputs.get(name);
        value.filter(|value| !value.eq_ignore_ascii_case("auto"))
    };
    let number = input("target_number").map(|number| number.trim_start_matches('#').parse());
    let Some(Ok(number)) = number else {
        return Err(invalid!(
            "the input target_number must be the number of an issue or a pull request"
        ));
    };
    let state = match input("force_state") {
        Some(name) => Some(
            name.parse()
                .map_err(|fault| invalid!("force_state: {fault}"))?,
        ),
        None => None,
    };
    let id = env::var("GITHUB_RUN_ID").and_then(|id| id.parse().ok());
    Ok(Trigger {
        state,
        provider: input("force_provider").cloned(),
        ..Trigger::new(number, Cause::ManualRun { id })
    })
}

impl fmt::Display for TriggerId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Comment(id) => write!(formatter, "comment-{id}"),
            Self::Review(id) => write!(formatter, "review-{id}"),
            Self::Checks { run, attempt } => write!(formatter, "checks-{run}-{attempt}"),
            Self::Pull(number) => write!(formatter, "pull-{number}"),
            Self::Run(id) => write!(formatter, "run-{id}"),
            Self::Label(fingerprint) => write!(formatter, "label-{fingerprint}"),
        }
    }
}

impl From<TriggerId> for String {
    fn from(id: TriggerId) -> Self {
        id.to_string()
    }
}

fn checks_id(text: &str) -> Option<TriggerId> {
    let (run, attempt) = text.split_once('-')?;
    Some(TriggerId::Checks {
        run: run.parse().ok()?,
        attempt: attempt.parse().ok()?,
    })
}

impl TryFrom<String> for TriggerId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let id = match text.split_once('-') {
            Some(("comment", id)) => id.parse().ok().map(Self::Comment),
            Some(("review", id)) => id.parse().ok().map(Self::Review),
            Some(("checks", id)) => checks_id(id),
            Some(("pull", number)) => number.parse().ok().map(Self::Pull),
            Some(("run", id)) => id.parse().ok().map(Self::Run),
            Some(("label", hash)) => Some(Self::Label(Fingerprint::stored(hash))),
            _ => None,
        };
        id.ok_or_else(|| format!("`{text}` names no trigger"))
    }
}
