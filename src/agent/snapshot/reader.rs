//! What every reading of GitHub needs.

use super::Snapshot;
use crate::agent::situation::Situation;
use crate::config::Settings;
use crate::github::trigger::Trigger;
use crate::github::{GitHub, IssueRef};

/// Reads one issue on behalf of one trigger.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub github: &'a GitHub,
    pub settings: &'a Settings,
    pub trigger: &'a Trigger,
    pub issue: &'a IssueRef,
    /// An event that was trimmed by hand may not name it.
    pub default_branch: Option<&'a str>,
}

impl<'a> Reader<'a> {
    pub fn situation(&self, snapshot: &'a Snapshot) -> Situation<'a> {
        Situation {
            settings: self.settings,
            trigger: self.trigger,
            snapshot,
        }
    }
}
