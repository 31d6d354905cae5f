//! A coding turn's edits as a commit, that commit as a pull request, and the replies in its
//! threads.

mod body;
mod commit;
mod describe;
pub mod inert;
pub mod parts;
mod pending;
mod pull_request;
mod replies;
pub mod template;

use anyhow::{Context, Result};

use self::body::{PullBody, Tests};
use self::describe::Description;
use self::pending::PendingWrites;
use self::pull_request::PullWriter;
use self::replies::Replier;
use super::decide::{Start, Turn, start_of_coding};
use super::record::{Approval, Progress, Scope, Trailers};
use super::snapshot::Branch;
use super::task::Edits;
use super::turn::{Answer, Delivery, PullLink};
use crate::github::{GitHub, Issue, Pull, RepoName};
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
    let writer = PullWriter {
        github,
        repo,
        branch,
    };

    // The trigger that the model answered, which is another when a retry takes up its commit.
    let mut answered = turn.before.trigger.id();
    let pending = match start_of_coding(work.approval, turn.before)? {
        Start::Committed(commit) => {
            delivery.commit = Some(commit.sha.clone());
            answered = commit.trailers.as_ref().and_then(|it| it.command.clone());
            PendingWrites::read(&github.message_of(repo, &commit.sha).await?)
        }
        Start::From(_) => pending_in(&work, open.is_none(), delivery),
    };
    let title = title_in(&work).or(pending.title.clone());
    let description = describe(turn, &work, title.as_deref());

    // The commit that has the work.
    let mut with_work = delivery.commit.clone();
    if let Some(edits) = work.edits {
        let message = description.commit_message() + &pending.trailers();
        with_work = Some(commit_edits(&writer, turn, edits, &message, delivery).await?);
    }

    let is_follow_up = work.approval.scope != Scope::Plan;
    let body = PullBody {
        description: &description,
        plan: if is_follow_up && open.is_some() {
            None
        } else {
            turn.after.thread.plan_of(work.approval)
        },
        is_follow_up,
        tests: tests(turn, &work, branch, with_work.as_ref()),
    };
    let Some(pull) = open else {
        let opened = writer.open(&body, work.project, &mut delivery.notes).await;
        delivery.pull = Some(opened?);
        return Ok(());
    };
    update_pull(&writer, turn, &work, pull, &body, delivery).await?;
    if !pending.replies.is_empty() {
        let replier = Replier {
            github,
            pull: repo.issue(pull.number),
            own: &turn.after.own,
            trigger: answered,
            may_resolve: with_work.is_some() && description.is_finished(),
        };
        let notes = replier.post_all(&pending.replies).await;
        delivery.notes.extend(notes);
    }
    Ok(())
}

/// Gives the commit's id. A dry run makes no commit, and gives a stand-in to show.
async fn commit_edits(
    writer: &PullWriter<'_>,
    turn: Turn<'_>,
    edits: &Edits,
    message: &str,
    delivery: &mut Delivery,
) -> Result<Sha> {
    let PullWriter {
        github,
        repo,
        branch,
    } = *writer;
    let changes = commit::changes(edits).await?;
    if let Some(open) = branch.open_pull()
        && !turn.after.issue.is_pull_request()
    {
        writer.make_draft(&open.pull, &mut delivery.notes).await;
    }
    if github.is_dry_run() {
        commit::print(branch, edits, message).await?;
        return Ok(Sha::new("(new)"));
    }
    let pushed = commit::push(github, repo, branch, edits, &changes, message).await?;
    delivery.commit = Some(pushed.clone());
    Ok(pushed)
}

/// For a pull request that was open already. Somebody else's keeps its body and its labels.
async fn update_pull(
    writer: &PullWriter<'_>,
    turn: Turn<'_>,
    work: &Work<'_>,
    pull: &Pull,
    body: &PullBody<'_>,
    delivery: &mut Delivery,
) -> Result<()> {
    // On skflow's own pull request, the evidence is printed with the new body.
    if writer.github.is_dry_run()
        && turn.after.issue.is_pull_request()
        && let Tests::Ran(evidence) = &body.tests
    {
        console::print(&format!("\n{}", without_patch_headers(evidence.as_str())));
    }
    // A turn that only answers says nothing about whether the work is finished.
    if work.edits.is_none() && !writer.branch.has_work_under(work.approval) {
        return Ok(());
    }
    if !turn.after.issue.is_pull_request() {
        // The run that opened it may have died before it added the labels.
        let takes_commit_up = work.edits.is_none() && delivery.commit.is_some();
        let notes = &mut delivery.notes;
        if takes_commit_up && writer.branch.commits.len() == 1 {
            writer.add_labels(pull, body.description, notes).await;
        }
        writer.update(pull, body, notes).await?;
    }
    let url = pull.html_url.clone();
    delivery.pull = Some(PullLink::Open { url });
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

fn pending_in(work: &Work<'_>, opens_pull: bool, delivery: &mut Delivery) -> PendingWrites {
    let mut pending = PendingWrites::default();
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
