//! Why a model gave no usable answer, in words that say what to do about it.

use super::Answer;
use crate::secrets;
use crate::text::{cut, one_line};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// Another provider may do better.
    Unavailable,
    /// The request or the answer is the trouble, so asking elsewhere would only hide it.
    Unanswered,
    /// The tokens or money.
    BudgetSpent,
    /// The run's minutes. The next run has its own.
    OutOfTime,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    message: String,
    /// The last valid answer, if the inspector sent one back and no better one came.
    pub sent_back: Option<Box<Answer>>,
}

impl Failure {
    /// The message may quote a server, so it is made fit to be posted.
    pub(super) fn new(kind: FailureKind, message: impl AsRef<str>) -> Self {
        let message = secrets::redact(message.as_ref());
        Self {
            kind,
            message: one_line(&cut(&message, 1_000)),
            sent_back: None,
        }
    }

    pub(super) fn unavailable(message: impl AsRef<str>) -> Self {
        Self::new(FailureKind::Unavailable, message)
    }

    pub(super) fn unanswered(message: impl AsRef<str>) -> Self {
        Self::new(FailureKind::Unanswered, message)
    }

    pub(super) fn unset(variables: &[String]) -> Self {
        let verb = if variables.len() == 1 { "is" } else { "are" };
        let names = variables.join(" and ");
        Self::unavailable(format!("{names} {verb} not set, or {verb} empty"))
    }

    /// A fault of the tools or the inspector, such as a git server that went away.
    pub(super) fn of_tools(error: anyhow::Error) -> Self {
        Self::unanswered(format!("{error:#}"))
    }

    pub(super) fn refusal(reason: &str) -> Self {
        Self::unanswered(format!(
            "the model refused to answer, or a safety filter blocked it ({reason})"
        ))
    }

    pub(super) fn too_long(detail: &str) -> Self {
        Self::unanswered(format!(
            "the prompt is too long for this model; give it a larger context window, or lower \
             the `context` limits ({detail})"
        ))
    }
}
