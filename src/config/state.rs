//! The states that an issue moves through, and the steps that a model can be asked to take.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    #[default]
    Understanding,
    Planning,
    ReadyToCode,
}

/// A state's own turn, a free-form answer, coding, or a review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Step {
    Understanding,
    Planning,
    ReadyToCode,
    Code,
    Ask,
    Review,
}

impl State {
    pub const ALL: [Self; 3] = [Self::Understanding, Self::Planning, Self::ReadyToCode];

    pub fn step(self) -> Step {
        match self {
            Self::Understanding => Step::Understanding,
            Self::Planning => Step::Planning,
            Self::ReadyToCode => Step::ReadyToCode,
        }
    }

    pub fn name(self) -> &'static str {
        self.step().name()
    }
}

impl Step {
    pub const ALL: [Self; 6] = [
        Self::Understanding,
        Self::Planning,
        Self::ReadyToCode,
        Self::Code,
        Self::Ask,
        Self::Review,
    ];

    pub fn state(self) -> Option<State> {
        State::ALL.into_iter().find(|state| state.step() == self)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Understanding => "UNDERSTANDING",
            Self::Planning => "PLANNING",
            Self::ReadyToCode => "READY_TO_CODE",
            Self::Code => "CODE",
            Self::Ask => "ASK",
            Self::Review => "REVIEW",
        }
    }
}

/// Read as a string, so that an error in a map by step can name its key.
impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let name = String::deserialize(input)?;
        match Self::ALL.into_iter().find(|step| step.name() == name) {
            Some(step) => Ok(step),
            None => Err(serde::de::Error::custom(format!(
                "unknown variant `{name}`, expected one of `{}`",
                Self::ALL.map(Self::name).join("`, `")
            ))),
        }
    }
}

impl FromStr for State {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        for state in Self::ALL {
            if state.name().eq_ignore_ascii_case(name.trim()) {
                return Ok(state);
            }
        }
        Err(format!(
            "unknown state `{name}`; expected UNDERSTANDING, PLANNING or READY_TO_CODE"
        ))
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
