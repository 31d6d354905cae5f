//! The values that pass from one stage of a turn to the next.

use std::rc::Rc;

use anyhow::Result;

use super::contract::Contract;
use super::record::{Approval, Grant, NoteRecord, ReplyRecord, Request, ReviewRecord};
use super::thread::Thread;
use crate::config::{State, Step};
use crate::evidence::Evidence;
use crate::github::runner::Outcome;
use crate::github::{Comment, LabelChange, Labels, Login};
use crate::markdown::Safe;
use crate::repo::Sha;
use crate::review::{Draft, Review};

#[derive(Clone, Debug, PartialEq)]
pub enum Task {
    State(State),
    Ask,
    Code(Approval),
    Review,
}

impl Task {
    pub fn step(&self) -> Step {
        match self {
            Self::State(state) => state.step(),
            Self::Ask => Step::Ask,
            Self::Code(_) => Step::Code,
            Self::Review => Step::Review,
        }
    }

    pub fn approval(&self) -> Option<&Approval> {
        match self {
            Self::Code(approval) => Some(approval),
            Self::State(_) | Self::Ask | Self::Review => None,
        }
    }

    /// Whether it mends a commit's failing checks.
    pub fn is_repair(&self) -> bool {
        self.approval().is_some_and(|it| it.repair_of().is_some())
    }
}

/// A task, with what it was asked and the budget that it runs on.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub task: Task,
    /// What a retry of this task would carry on.
    pub request: Request,
    /// For a retry: first the request that it carries on, then its own comment.
    pub words: Vec<Words>,
    pub grant: Grant,
    /// For a repair that nobody asked for: which one in a row it is. Otherwise 0.
    pub repairs: u32,
}

impl Assignment {
    /// Whether this comment is among the words.
    pub fn has_words_in(&self, comment: u64) -> bool {
        self.words
            .iter()
            .any(|words| words.comment_id == Some(comment))
    }
}

/// A maintainer's comment that calls the agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Words {
    /// Absent for a review, and on a terminal.
    pub comment_id: Option<u64>,
    pub author: Option<Login>,
    pub text: String,
}

impl Words {
    /// Who wrote them, for the prompt.
    pub fn author_name(&self) -> &str {
        self.author.as_ref().map_or("the maintainer", Login::as_str)
    }
}

/// Why a trigger starts no turn.
#[derive(Clone, Debug, PartialEq)]
pub enum Decline {
    NoAccess,
    Closed,
    SwitchedOff,
    LabelGone,
    /// A person is needed, and the trigger is none of those that resume.
    Waiting,
    BotApproval,
    CodingDisabled,
    /// On somebody else's pull request.
    MayNotCommit(Obstacle),
    /// Only the side writes the thread comment, and so only that side plans.
    PlanningOnPull,
    /// A stored approval by label is confirmed in the history, which lacks this one.
    CodeButtonOnPull,
    /// A bare call on skflow's pull request, which only `conversation.follow_up` gives a meaning.
    NoRequest,
    NothingOpen,
    NothingToRetry,
    Lapsed(Lapse),
    /// A review without the phrase that asks for no changes, or a comment that answers no question.
    NotACall,
    /// The author is no writer, and has resumed it as often as is allowed.
    AnswersUsedUp,
    /// The checks were not for skflow's latest commit on its open pull request.
    NotOwnHead,
    Unfinished,
    /// This commit's checks have been reported on, or another run has repaired them.
    HeadHandled,
    NotAPull,
    /// An event is replayed without a token, and does not hold all of its pull request.
    PullUnread,
    PullClosed,
    /// The fork was pushed to after the command, so no maintainer has seen its head.
    PushedSince,
    /// The head has a review, at this address.
    Reviewed(String),
    /// These two stop only an automatic review.
    Draft,
    AuthorIsNoWriter,
}

/// Why skflow does not commit to somebody else's pull request.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error("this pull request is from a fork")]
    Fork,
    #[error("this pull request's author has no write access")]
    AuthorIsNoWriter,
    #[error("this pull request's branch is protected, or is the default branch")]
    Protected,
    #[error("this pull request's branch is the base of another")]
    IsABase,
    #[error("the command does not say what to change")]
    NoWords,
}

/// Why failing checks go to a person without a repair.
#[derive(Clone, Debug, PartialEq)]
pub enum NoRepair {
    FailsOnBase,
    NoneLeft,
    Lapsed(Lapse),
}

/// Why an approval does not stand.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Lapse {
    #[error("GitHub no longer shows the approving comment, review or label as it was given")]
    Withdrawn,
    #[error("{0}, who approved, has no write access")]
    NoAccess(Login),
    #[error("the plan was written or changed after the approval")]
    PlanIsNewer,
    #[error("the plan was changed while it was being coded")]
    PlanChanged,
}

/// A checked answer.
#[derive(Clone, Debug)]
pub struct Answer {
    /// For `ask`, only its comment means anything, and for a review nothing does.
    pub contract: Contract,
    pub author: Author,
    /// What was run on a coding turn's change. Absent without `sandbox` in the settings.
    pub evidence: Option<Evidence>,
    pub review: Option<Rc<Draft>>,
}

impl Answer {
    pub fn new(contract: Contract, author: Author) -> Self {
        Self {
            contract,
            author,
            evidence: None,
            review: None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Author {
    Model {
        provider: String,
        model: String,
        /// Each provider that should have answered, and why it did not.
        passed_over: Vec<String>,
    },
    /// The provider `offline`.
    Recipes,
    /// An earlier run committed the work, and died before it could say so.
    EarlierCommit,
    /// A review had no file to read.
    Nobody,
}

impl Author {
    pub fn provider(&self) -> Option<&str> {
        match self {
            Self::Model { provider, .. } => Some(provider),
            Self::Recipes => Some("offline"),
            Self::EarlierCommit | Self::Nobody => None,
        }
    }
}

/// The job was told to stop.
#[derive(Debug, thiserror::Error)]
#[error("interrupted by {0}")]
pub struct Cancelled(pub &'static str);

/// How far a coding turn's work got on its way to GitHub.
#[derive(Clone, Debug, Default)]
pub struct Delivery {
    /// The commit that has the work, once the branch has it.
    pub commit: Option<Sha>,
    pub pull: Option<PullLink>,
    /// What GitHub refused, each with its cure.
    pub notes: Vec<Safe>,
}

#[derive(Clone, Debug)]
pub enum PullLink {
    Open {
        url: String,
    },
    /// Actions may not open pull requests here, so a person has to.
    ToOpen {
        form_url: String,
    },
}

/// How a turn ended.
#[derive(Debug)]
pub enum Ending {
    Answered(Box<Answer>),
    Failed(anyhow::Error),
    /// A failure that no comment can tell, because that cannot be read or written.
    Unrecorded(anyhow::Error),
    /// The issue was closed or switched off meanwhile. The turn may also have failed.
    SwitchedOff(Decline, Option<anyhow::Error>),
}

impl Ending {
    /// The attempt may have failed, the delivery of its work, or both.
    pub fn after_delivery(attempted: Result<Box<Answer>>, delivered: Result<()>) -> Self {
        match (attempted, delivered) {
            (Ok(answer), Ok(())) => Self::Answered(answer),
            (Err(error), Ok(())) | (Ok(_), Err(error)) => Self::Failed(error),
            (Err(first), Err(then)) => Self::Failed(then.context(format!("{first:#}; then"))),
        }
    }

    /// The ending that follows when this one's comment cannot be written.
    pub fn after_failed_write(self, error: anyhow::Error) -> Self {
        match self {
            Self::Answered(_) => Self::Failed(error),
            Self::Failed(first) | Self::Unrecorded(first) => {
                tracing::warn!("the failure could not be written to the issue: {error:#}");
                Self::Unrecorded(first)
            }
            Self::SwitchedOff(..) => Self::Unrecorded(error),
        }
    }
}

/// What came of asking people to review a pull request whose checks have passed.
#[derive(Debug, Default)]
pub struct Handover {
    pub is_review_requested: bool,
    /// What GitHub refused, each with its cure.
    pub notes: Vec<String>,
}

/// All that is to be written, and what follows. A dry run prints it.
#[derive(Debug)]
pub struct Transition {
    pub writes: Writes,
    /// With Cody, the next state's turn.
    pub next: Option<Assignment>,
    pub outcome: Outcome,
}

#[derive(Debug, Default)]
pub struct Writes {
    pub comment: Option<CommentChange>,
    /// In place of the comment.
    pub review: Option<ReviewChange>,
    pub note: Option<NoteChange>,
    /// The ids of the notes that are deleted.
    pub outdated: Vec<u64>,
    /// By the number of the issue or pull request.
    pub labels: Vec<(u64, LabelChange)>,
}

impl Writes {
    /// The labels that a page has once this is applied.
    pub fn labels_of(&self, page: u64) -> Labels {
        let change = self.labels.iter().find(|(number, _)| *number == page);
        change
            .map(|(_, change)| change.after().clone())
            .unwrap_or_default()
    }
}

#[derive(Debug)]
pub struct ReviewChange {
    pub pull: u64,
    pub review: Review,
    pub record: ReviewRecord,
    /// What follows the review's own text.
    pub footer: Safe,
    /// The edit of a reply that says that this review failed.
    pub earlier_failure: Option<CommentChange>,
}

#[derive(Debug)]
pub struct NoteChange {
    pub page: u64,
    /// The comment to edit in place of posting a new one. An edit notifies nobody.
    pub existing: Option<Comment>,
    pub record: NoteRecord,
    pub text: Safe,
}

#[derive(Debug)]
pub enum CommentChange {
    /// It is posted anew if the thread has no comment.
    Thread { thread: Box<Thread>, is_cody: bool },
    Reply {
        page: u64,
        /// From an earlier run of the same trigger.
        existing: Option<Comment>,
        record: Box<ReplyRecord>,
        text: Safe,
    },
}
