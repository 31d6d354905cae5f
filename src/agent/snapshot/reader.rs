//! What every reading of GitHub needs.

use anyhow::Result;

use super::Snapshot;
use crate::agent::situation::Situation;
use crate::config::Settings;
use crate::github::trigger::Trigger;
use crate::github::{ApiError, ChangedFile, GitHub, IssueRef, Pull};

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

    /// `None` if GitHub cannot work the diff out, as for a very large one.
    pub async fn changed_files(&self, pull: u64) -> Result<Option<Vec<ChangedFile>>> {
        let pull = self.issue.repo.issue(pull);
        match self.github.changed_files(&pull).await {
            Err(error) if ApiError::status_of(&error) == Some(422) => Ok(None),
            files => files.map(Some),
        }
    }

    /// A branch may have several open pull requests, such as a backport, and a turn is about the
    /// first. So the trigger's own comes first, and then the one into `base`.
    pub(super) fn put_in_order(&self, pulls: &mut [Pull], base: &str) {
        pulls.sort_by_key(|pull| (pull.number != self.trigger.number, pull.base.name != base));
    }
}
