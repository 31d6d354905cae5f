//! Where the issue's branch stands, read before a token is spent.

use anyhow::{Context, Result, bail};

use super::describe::Trailers;
use crate::agent::record::ThreadRecord;
use crate::config::Settings;
use crate::github::trigger::{Command, Trigger};
use crate::github::{GitHub, IssueRef, Pull};

pub struct Branch {
    pub name: String,
    /// The default branch.
    pub base: String,
    pub exists: bool,
    /// The commit to build on, and its tree.
    pub parent: String,
    pub tree: String,
    pub pull: Option<Pull>,
    /// The commit that an earlier run of this very command made.
    pub committed: Option<Trailers>,
}

impl Branch {
    pub async fn read(
        github: &GitHub,
        issue: &IssueRef,
        base: &str,
        trigger: &Trigger,
        record: &ThreadRecord,
        settings: &Settings,
    ) -> Result<Self> {
        let (repo, name) = (
            &issue.repo,
            format!(
                "{}{}",
                settings.cody.pull_request.branch_prefix, issue.number
            ),
        );
        let (base_head, head, pulls) = tokio::try_join!(
            github.branch_head(repo, base),
            github.branch_head(repo, &name),
            github.pulls_from_branch(repo, &name)
        )?;
        let base_head =
            base_head.with_context(|| format!("the default branch {base} has no commit"))?;
        let parent = head.clone().unwrap_or_else(|| base_head.clone());
        let commits = async {
            if head.is_some() {
                github.commits_between(repo, &base_head, &parent).await
            } else {
                Ok(Vec::new())
            }
        };
        let (tree, commits) = tokio::try_join!(github.tree_of(repo, &parent), commits)?;
        let own: Vec<Trailers> = commits
            .iter()
            .filter_map(|(_, message)| Trailers::read(message))
            .filter(|found| found.issue == issue.number)
            .collect();

        let pull = pulls.iter().find(|pull| pull.state == "open").cloned();
        let is_on_branch = |id: &String| {
            head.as_ref() == Some(id) || commits.iter().any(|(commit, _)| commit == id)
        };
        if let Some(closed) = pulls
            .iter()
            .find(|closed| pull.is_none() && is_on_branch(&closed.head.sha))
        {
            bail!(
                "the pull request #{} from {name} is closed; reopen it to go on there, or delete the branch to start afresh",
                closed.number
            );
        }
        if head.is_some() && own.is_empty() {
            bail!(
                "the branch {name} exists and skflow did not start it, so it is left alone; rename or delete it"
            );
        }
        // A retry takes up the failed command's commit, or any that never got its pull request.
        let failed = record
            .open
            .as_ref()
            .filter(|_| trigger.command == Command::Retry);
        let is_by = |found: &Trailers, command: &Option<String>| {
            command.is_some() && found.command == *command
        };
        let is_resumed = |found: &Trailers| {
            is_by(found, &trigger.key())
                || failed.is_some_and(|open| pull.is_none() || is_by(found, &open.trigger))
        };
        let committed = own.into_iter().rfind(is_resumed);
        Ok(Self {
            name,
            base: base.to_owned(),
            exists: head.is_some(),
            parent,
            tree,
            pull,
            committed,
        })
    }
}

/// The issue behind one of skflow's pull requests. Only a branch of the repository itself counts: a fork may name its own anything.
pub async fn issue_of_pull(
    github: &GitHub,
    pull: &IssueRef,
    settings: &Settings,
) -> Result<Option<IssueRef>> {
    let found = github.pull(pull).await?;
    let is_here = found
        .head
        .repo
        .is_some_and(|repo| repo.full_name.parse().as_ref() == Ok(&pull.repo));
    let number = found
        .head
        .name
        .strip_prefix(&settings.cody.pull_request.branch_prefix)
        .and_then(|number| number.parse().ok());
    Ok(number
        .filter(|_| is_here)
        .map(|number| pull.repo.issue(number)))
}
