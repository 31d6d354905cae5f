//! Where coding starts on the issue's branch. This is settled before a token is spent.

use anyhow::{Context, Result, bail};

use crate::agent::record::{Approval, Progress};
use crate::agent::situation::Situation;
use crate::agent::snapshot::BranchCommit;
use crate::repo::Sha;

#[derive(Debug)]
pub enum Start<'a> {
    /// The model works on top of this commit.
    From(&'a Sha),
    /// An earlier run has made the commit, so only the pull request and the answer are left.
    Committed(&'a BranchCommit),
}

pub fn start_of_coding<'a>(approval: &Approval, situation: Situation<'a>) -> Result<Start<'a>> {
    let snapshot = situation.snapshot;
    let branch = snapshot.branch.as_ref().context(
        "the default branch is unknown: the event must name it, and without GITHUB_TOKEN this \
             folder must be a clone that has it",
    )?;
    let name = &branch.name;
    if situation.is_on_own_pull()
        && branch
            .pull(situation.trigger.number)
            .is_none_or(|it| !it.pull.is_open())
    {
        bail!(
            "the pull request #{} from {name} is closed; reopen it to go on there, or delete the \
             branch and start afresh from the issue",
            situation.trigger.number
        );
    }
    let Some(head) = &branch.head else {
        if let Some(other) = &branch.in_the_way {
            bail!(
                "git cannot have a branch {name} beside the branch {other}; rename that, or change \
                 pull_request.branch_prefix"
            );
        }
        let base_head = branch.base_head.as_ref();
        return base_head
            .map(Start::From)
            .with_context(|| format!("the default branch {} has no commit", branch.base));
    };
    if branch.open_pull().is_none()
        && let Some(closed) = branch
            .pulls
            .iter()
            .find(|it| branch.has_commit(&it.pull.head.sha))
    {
        bail!(
            "the pull request #{} from {name} is closed; reopen it to go on there, or delete the \
             branch to start afresh",
            closed.pull.number
        );
    }
    if !snapshot.issue.is_pull_request() && !snapshot.has_own_branch() {
        bail!(
            "the branch {name} exists and skflow did not start it, so it is left alone; rename or \
             delete it"
        );
    }
    for commit in branch.commits.iter().rev() {
        let Some(trailers) = &commit.trailers else {
            continue;
        };
        let is_this_work = match trailers.progress {
            Progress::Finished => trailers.is_under(approval),
            // A retry goes on from unfinished work. Only a re-run of the same trigger has its
            // answer.
            Progress::Unfinished => situation.trigger.is(trailers.command.as_ref()),
            Progress::Stopped => false,
        };
        if is_this_work {
            return Ok(Start::Committed(commit));
        }
    }
    Ok(Start::From(head))
}
