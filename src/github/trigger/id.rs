//! The name under which a trigger is stored.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::Fingerprint;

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
