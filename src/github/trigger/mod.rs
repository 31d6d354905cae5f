//! Which events call the agent, and what they ask for. Nothing here makes a request.

mod events;
mod id;
mod labels;

pub use events::{Reading, issue_of_branch};
pub use id::TriggerId;
pub use labels::{all_labels, lasting_labels, meaning_of};

use super::{Command, Issue, Login, Timestamp, User};
use crate::config::State;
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
