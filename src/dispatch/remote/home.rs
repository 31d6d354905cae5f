//! The repository of the tickets, and what one run there shares between them.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::OnceCell;

use super::rules::Rules;
use crate::github::{GitHub, RepoName};
use crate::process;
use crate::repo::{Origin, Project};

/// GitHub asks for a second between writes when there are many, so only this many issues are opened
/// without a pause.
const UNPACED: usize = 10;
const PACE: Duration = Duration::from_secs(1);

/// Where the default branch's settings are read from.
#[derive(Clone)]
pub enum RulesSource {
    Open(Project),
    /// Most runs open no issue, and then never fetch the default branch.
    OnDemand(Origin),
}

pub struct Home<'a> {
    /// The client with the job's own token.
    pub github: &'a GitHub,
    pub repo: &'a RepoName,
    source: RulesSource,
    rules: OnceCell<Rules>,
    issues_opened: Cell<usize>,
}

impl<'a> Home<'a> {
    pub fn new(github: &'a GitHub, repo: &'a RepoName, source: RulesSource) -> Self {
        Self {
            github,
            repo,
            source,
            rules: OnceCell::new(),
            issues_opened: Cell::new(0),
        }
    }

    pub(super) async fn rules(&self) -> Result<&Rules> {
        let load = || {
            let source = self.source.clone();
            process::in_background(move || match source {
                RulesSource::Open(project) => Rules::load(project.files()),
                RulesSource::OnDemand(origin) => Rules::load(Project::open(&origin)?.files()),
            })
        };
        self.rules.get_or_try_init(load).await
    }

    /// Waits until one more issue may be opened.
    pub(super) async fn pace(&self) {
        let opened = self.issues_opened.get();
        self.issues_opened.set(opened + 1);
        if opened >= UNPACED {
            tokio::time::sleep(PACE).await;
        }
    }
}
