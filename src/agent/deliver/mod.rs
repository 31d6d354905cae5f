//! A coding turn's edits as a commit, that commit as a pull request, and the replies in its
//! threads.

mod body;
mod commit;
mod describe;
mod inert;
mod parts;
mod pending;
mod pull_request;
mod replies;
mod template;

use anyhow::{Context, Result};

use self::body::{PullBody, Tests};
use self::describe::Description;
use self::pending::Pending;
use self::pull_request::PullWriter;
use self::replies::Replier;
use super::decide::{Start, Turn, start_of_coding};
use super::record::{Approval, Progress, Scope, Trailers};
use super::snapshot::Branch;
use super::task::Edits;
use super::turn::{Answer, Delivery, PullLink};
use crate::github::{GitHub, Issue, RepoName};
use crate::markdown::without_invisible_characters;
use crate::repo::{Project, Sha};
use crate::text::{one_line, without_patch_headers};
use crate::{console, secrets};

/// In characters. It leaves room for a template's own words within GitHub's limit.
const TITLE_LIMIT: usize = 200;

pub struct Work<'a> {
    pub approval: &'a Approval,
    /// As a writer saw it.
    pub issue: &'a Issue,
    /// Absent if the turn ended early.
    pub answer: Option<&'a Answer>,
    pub edits: Option<&'a Edits>,
    pub project: &'a Project,
    /// The review comments that the model was shown.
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
    let open = branch.open_pull().map(|it| &it.pull);
    let is_own = !turn.after.issue.is_pull_request();

    // The trigger that the model answered, which is another when a retry takes up its commit.
    let mut answered = turn.before.trigger.id();
    let pending = match start_of_coding(work.approval, turn.before)? {
        Start::Committed(commit) => {
            delivery.commit = Some(commit.sha.clone());
            answered = commit.trailers.as_ref().and_then(|it| it.command.clone());
            Pending::read(&github.message_of(repo, &commit.sha).await?)
        }
        Start::From(_) => pending_in(&work, open.is_none(), delivery),
    };
    let title = title_in(&work).or(pending.title.clone());
    let description = describe(turn, &work, title.as_deref());
    let writer = PullWriter {
        github,
        repo,
        branch,
    };

    // The commit that has the work. A dry run makes none, so it has no id to show.
    let mut with_work = delivery.commit.clone();
    if let Some(edits) = work.edits {
        let changes = commit::changes(edits).await?;
        if is_own && let Some(pull) = open {
            writer.make_draft(pull, &mut delivery.notes).await;
        }
        let message = description.commit_message() + &pending.trailers();
        if github.is_dry_run() {
            commit::print(branch, edits, &message).await?;
            with_work = Some(Sha::new("(new)"));
        } else {
            let pushed = commit::push(github, repo, branch, edits, &changes, &message).await?;
            delivery.commit = Some(pushed.clone());
            with_work = Some(pushed);
        }
    }

    let body = PullBody {
        description: &description,
        plan: match work.approval.scope {
            Scope::FollowUp | Scope::Repair(_) if open.is_some() => None,
            _ => turn.after.thread.plan_of(work.approval),
        },
        is_follow_up: work.approval.scope != Scope::Plan,
        tests: tests(turn, &work, branch, with_work.as_ref()),
    };
    let Some(pull) = open else {
        let opened = writer.open(&body, work.project, &mut delivery.notes).await;
        delivery.pull = Some(opened?);
        return Ok(());
    };
    if github.is_dry_run()
        && let Tests::Ran(evidence) = &body.tests
    {
        console::print(&format!("\n{}", without_patch_headers(evidence.as_str())));
    }
    // A turn that only answers says nothing about whether the work is finished.
    if work.edits.is_some() || branch.has_work_under(work.approval) {
        if is_own {
            // The run that opened it may have died before it added the labels.
            if work.edits.is_none() && delivery.commit.is_some() && branch.commits.len() == 1 {
                writer
                    .add_labels(pull, &description, &mut delivery.notes)
                    .await;
            }
            writer.update(pull, &body, &mut delivery.notes).await?;
        }
        let url = pull.html_url.clone();
        delivery.pull = Some(PullLink::Open { url });
    }
    if !pending.replies.is_empty() {
        let is_committed = work.edits.is_some() || delivery.commit.is_some();
        let replier = Replier {
            github,
            pull: repo.issue(pull.number),
            own: &turn.after.own,
            trigger: answered,
            may_resolve: is_committed && description.is_finished(),
        };
        delivery
            .notes
            .extend(replier.post_all(&pending.replies).await);
    }
    Ok(())
}

/// The model's title, if it has any words.
fn title_in(work: &Work<'_>) -> Option<String> {
    let title = work.answer?.contract.title.as_deref()?;
    let title = one_line(&secrets::redact(&without_invisible_characters(title)));
    if title.is_empty() {
        return None;
    }
    Some(title.chars().take(TITLE_LIMIT).collect())
}

fn pending_in(work: &Work<'_>, opens_pull: bool, delivery: &mut Delivery) -> Pending {
    let mut pending = Pending::default();
    if opens_pull {
        pending.title = title_in(work);
    } else if let Some(answer) = work.answer {
        let replies = &answer.contract.replies;
        pending.replies = replies::admitted(replies, work.shown_comments, &mut delivery.notes);
    }
    pending
}

fn describe<'a>(turn: Turn<'a>, work: &Work<'a>, title: Option<&'a str>) -> Description<'a> {
    let settings = turn.before.settings;
    let progress = match work.answer {
        None => Progress::Stopped,
        Some(answer) if answer.contract.asks_for_a_person(settings) => Progress::Unfinished,
        Some(_) => Progress::Finished,
    };
    Description {
        config: &settings.cody.pull_request,
        issue_title: &work.issue.title,
        title,
        trailers: Trailers::new(
            work.issue.number,
            turn.before.trigger.id(),
            work.approval,
            progress,
        ),
        summary: work.answer.map(|answer| &*answer.contract.comment_markdown),
    }
}

/// `commit` is the one that has the work, if there is one.
fn tests(turn: Turn<'_>, work: &Work<'_>, branch: &Branch, commit: Option<&Sha>) -> Tests {
    let evidence = work.answer.and_then(|answer| answer.evidence.as_ref());
    // A retry that finds nothing left to do has tested the head.
    if let (Some(evidence), Some(tested)) = (evidence, commit.or(branch.head.as_ref())) {
        return Tests::Ran(evidence.show(tested));
    }
    match commit {
        _ if turn.before.settings.agent.sandbox.is_none() => Tests::NeverRun,
        Some(commit) => Tests::NoResultsFor(commit.clone()),
        None => Tests::AsBefore,
    }
}
