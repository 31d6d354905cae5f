//! A coding turn's edits as a commit, and that commit as a pull request.

mod commit;
mod describe;
mod pull_request;

use anyhow::{Context, Result};

use self::describe::Description;
use super::decide::{Start, Turn, start_of_coding};
use super::record::{Approval, Progress, Trailers};
use super::task::Edits;
use super::turn::{Answer, Delivery, PullLink};
use crate::github::{GitHub, Issue, RepoName};
use crate::process::in_background;
use crate::repo::Project;
use crate::{console, text};

pub struct Work<'a> {
    pub approval: &'a Approval,
    /// As a writer saw it.
    pub issue: &'a Issue,
    /// Absent if the turn ended early.
    pub answer: Option<&'a Answer>,
    pub edits: Option<&'a Edits>,
    pub project: &'a Project,
    /// The review threads that the model was shown.
    pub shown_comments: &'a [u64],
}

/// `delivery` tells how far it got, also when it fails.
pub async fn deliver(
    github: &GitHub,
    repo: &RepoName,
    turn: Turn<'_>,
    work: Work<'_>,
    delivery: &mut Delivery,
) -> Result<()> {
    let branch = turn
        .after
        .branch
        .as_ref()
        .context("the branch is unknown")?;
    let description = describe(turn, &work);
    if let Start::Committed(commit) = start_of_coding(work.approval, turn.before)? {
        delivery.commit = Some(commit.sha.clone());
    }
    let open = branch.open_pull().map(|it| &it.pull);

    if github.is_dry_run() {
        if let Some(edits) = work.edits {
            print_commit(&branch.name, &description, edits).await?;
        }
        if open.is_none() {
            console::print(&format!(
                "Would open a draft pull request: {}",
                description.title()
            ));
        }
        let url = open.map(|pull| pull.html_url.clone()).unwrap_or_default();
        delivery.pull = Some(PullLink::Open { url });
        return Ok(());
    }
    if let Some(edits) = work.edits {
        let message = description.commit_message();
        delivery.commit = Some(commit::push(github, repo, branch, edits, &message).await?);
    }
    delivery.pull = Some(match open {
        Some(pull) => pull_request::update(github, repo, pull, &description).await?,
        None => pull_request::open(github, repo, branch, &description).await?,
    });
    Ok(())
}

fn describe<'a>(turn: Turn<'a>, work: &Work<'a>) -> Description<'a> {
    let settings = turn.before.settings;
    let progress = match work.answer {
        None => Progress::Stopped,
        Some(answer) if answer.contract.asks_for_a_person(settings) => Progress::Unfinished,
        Some(_) => Progress::Finished,
    };
    Description {
        config: &settings.cody.pull_request,
        issue_title: &work.issue.title,
        trailers: Trailers::new(
            work.issue.number,
            turn.before.trigger.id(),
            work.approval,
            progress,
        ),
        summary: work.answer.map(|answer| &*answer.contract.comment_markdown),
        plan: turn.after.thread.plan_of(work.approval),
    }
}

async fn print_commit(branch: &str, description: &Description<'_>, edits: &Edits) -> Result<()> {
    let message = text::without_patch_headers(&description.commit_message());
    console::print(&format!("Would commit to {branch}:\n\n{message}\n\n"));
    let overlay = edits.overlay.clone();
    console::print(&in_background(move || overlay.diff()).await?);
    Ok(())
}
