//! The branch, and the pull requests from it.

use super::Page;
use crate::agent::record::Trailers;
use crate::github::Pull;
use crate::repo::Sha;

#[derive(Clone, Debug, Default)]
pub struct Branch {
    pub name: String,
    /// The default branch.
    pub base: String,
    /// Absent in an empty repository.
    pub base_head: Option<Sha>,
    /// Absent until the first commit.
    pub head: Option<Sha>,
    /// Those that the base lacks, oldest first.
    pub commits: Vec<BranchCommit>,
    /// Open and closed ones. The branch may have been deleted and started afresh.
    pub pulls: Vec<PullPage>,
    /// Git cannot have both `cody` and `cody/issue-7`. This is such a branch, if there is one.
    pub in_the_way: Option<String>,
}

#[derive(Clone, Debug)]
pub struct BranchCommit {
    pub sha: Sha,
    /// Present if skflow made it for this issue.
    pub trailers: Option<Trailers>,
    /// The model's words in its message.
    pub summary: String,
}

#[derive(Clone, Debug)]
pub struct PullPage {
    pub pull: Pull,
    pub page: Page,
}

impl Branch {
    pub fn open_pull(&self) -> Option<&PullPage> {
        self.pulls.iter().find(|it| it.pull.is_open())
    }

    pub fn pull(&self, number: u64) -> Option<&PullPage> {
        self.pulls.iter().find(|it| it.pull.number == number)
    }

    /// Of skflow's latest commit.
    pub fn last_trailers(&self) -> Option<&Trailers> {
        self.commits
            .iter()
            .rev()
            .find_map(|it| it.trailers.as_ref())
    }

    pub fn has_commit(&self, sha: &Sha) -> bool {
        self.head.as_ref() == Some(sha) || self.commits.iter().any(|commit| commit.sha == *sha)
    }
}
