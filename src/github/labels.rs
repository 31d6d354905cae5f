//! An issue's labels, and a change to them.

use serde::Deserialize;

use crate::config::{is_label_name, same_name};

/// Label names as GitHub spells them, compared without case.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Vec<Label>")]
pub struct Labels(Vec<String>);

/// GitHub sends objects, and the kit's context files have names.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a label, or its name")]
pub(super) enum Label {
    Object { name: String },
    Name(String),
}

impl Label {
    pub(super) fn name(self) -> String {
        match self {
            Self::Object { name } | Self::Name(name) => name,
        }
    }
}

impl From<Vec<Label>> for Labels {
    fn from(labels: Vec<Label>) -> Self {
        labels.into_iter().map(Label::name).collect()
    }
}

impl<Name: Into<String>> FromIterator<Name> for Labels {
    fn from_iter<I: IntoIterator<Item = Name>>(names: I) -> Self {
        Self(names.into_iter().map(Into::into).collect())
    }
}

impl Labels {
    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|label| same_name(label, name))
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Starts a change to these labels.
    pub fn change(&self) -> LabelChange {
        LabelChange {
            before: self.clone(),
            after: self.clone(),
        }
    }
}

/// The labels that are present and those that are wanted. Only the difference is written, so that
/// nobody else's change is lost.
#[derive(Clone, Debug)]
pub struct LabelChange {
    before: Labels,
    after: Labels,
}

impl LabelChange {
    /// Says whether a label should be present. A name that GitHub could not store or address is
    /// left alone.
    pub fn set(&mut self, name: &str, is_wanted: bool) -> &mut Self {
        if !is_label_name(name) {
            return self;
        }
        if !is_wanted {
            self.after.0.retain(|label| !same_name(label, name));
        } else if !self.after.has(name) {
            self.after.0.push(name.to_owned());
        }
        self
    }

    pub fn after(&self) -> &Labels {
        &self.after
    }

    pub fn added(&self) -> Vec<&str> {
        self.after
            .iter()
            .filter(|label| !self.before.has(label))
            .collect()
    }

    pub fn removed(&self) -> Vec<&str> {
        self.before
            .iter()
            .filter(|label| !self.after.has(label))
            .collect()
    }
}
