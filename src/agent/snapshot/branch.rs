//! The branch that coding commits to, and the pull requests from it. That is the issue's own, or
//! the head of somebody else's pull request.

use super::Page;
use crate::agent::record::{Approval, Trailers};
use crate::github::Pull;
use crate::repo::Sha;

#[derive(Clone, Debug, Default)]
pub struct Branch {
    pub name: String,
    /// The default branch, or the base of somebody else's pull request.
    pub base: String,
    /// Absent in an empty repository.
    pub base_head: Option<Sha>,
    /// Absent until the first commit.
    pub head: Option<Sha>,
    /// The newest commit that the branch and its base both have.
    pub merge_base: Option<Sha>,
    /// Those that the base lacks, oldest first.
    pub commits: Vec<BranchCommit>,
    /// Open and closed ones. The branch may have been deleted and started afresh.
    pub pulls: Vec<PullPage>,
    /// Git cannot have both `cody` and `cody/issue-7`. This is such a branch, if there is one.
    pub in_the_way: Option<String>,
    /// Read only for somebody else's branch, as is `is_a_base`.
    pub is_protected: bool,
    pub is_a_base: bool,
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

    /// Whether any commit is part of the work that `approval` is for.
    pub fn has_work_under(&self, approval: &Approval) -> bool {
        let mut trailers = self.commits.iter().filter_map(|it| it.trailers.as_ref());
        trailers.any(|it| it.is_under(approval))
    }

    pub fn has_commit(&self, sha: &Sha) -> bool {
        self.head.as_ref() == Some(sha) || self.commits.iter().any(|commit| commit.sha == *sha)
    }
}
