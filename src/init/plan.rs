//! What `init` is asked for, and the changes that it decides on.

use super::login::Login;
use crate::config::AGENT_PATH;

pub struct Options {
    pub migrate: bool,
    pub labels: bool,
    pub dispatch: bool,
    pub dev_checks: bool,
    pub app: bool,
    pub login: Option<Login>,
    pub dry_run: bool,
}

pub enum Change {
    /// Renames a workflow so that GitHub no longer runs it.
    SetAside {
        path: String,
        to: String,
    },
    Create {
        path: &'static str,
        content: String,
    },
    /// The one file that is changed in place.
    EditSettings {
        content: String,
        /// The new keys.
        added: Vec<String>,
        models: Vec<ModelUpdate>,
    },
}

pub struct ModelUpdate {
    pub provider: String,
    pub from: &'static str,
    pub to: &'static str,
}

impl Change {
    pub fn path(&self) -> &str {
        match self {
            Self::SetAside { path, .. } => path,
            Self::Create { path, .. } => path,
            Self::EditSettings { .. } => AGENT_PATH,
        }
    }
}

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// What a person should look at afterwards.
    pub notes: Vec<String>,
    pub has_new_sandbox: bool,
    /// Whether the repository's own settings keep a command from starting the agent.
    pub needs_a_switch: bool,
}

impl Plan {
    pub fn creates(&self, wanted: &str) -> bool {
        self.changes
            .iter()
            .any(|change| matches!(change, Change::Create { path, .. } if *path == wanted))
    }

    pub fn sets_aside(&self, wanted: &str) -> bool {
        self.changes
            .iter()
            .any(|change| matches!(change, Change::SetAside { path, .. } if path == wanted))
    }

    pub fn create(&mut self, path: &'static str, content: impl Into<String>) {
        self.changes.push(Change::Create {
            path,
            content: content.into(),
        });
    }
}
