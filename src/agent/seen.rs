//! The issue as a writer could have seen it. A stranger's text reaches the model only then, or it
//! could be slipped in between a maintainer's command and the run.

use std::rc::Rc;

use anyhow::Result;

use super::record::{SeenMark, ThreadRecord};
use super::snapshot::{Reader, Snapshot};
use crate::github::sticky::{Parts, Record};
use crate::github::trigger::Cause;
use crate::github::{ChangedFile, Command, Comment, Issue, Login, Pull, Timestamp};
use crate::repo::Sha;
use crate::text::Fingerprint;

pub const NO_DIFF: &str = "GitHub cannot give this pull request's diff";
const UNSEEN_BODY: &str = "[left out: it was edited after a maintainer last acted on it]";

pub struct Seen {
    /// With stand-ins for a title or a body that no writer saw.
    pub issue: Issue,
    /// All of the first snapshot's, and which of them were seen.
    comments: Rc<Vec<Comment>>,
    seen_indices: Vec<usize>,
    pub diff: Diff,
    /// The pull request's head, which the tools read in place of the default branch.
    pub head: Option<Sha>,
    /// Up to when a writer could have seen what strangers wrote.
    pub horizon: Horizon,
    /// For the record.
    pub mark: SeenMark,
    /// What was left out that the maintainer may have meant to be read, and why.
    pub notes: Vec<String>,
}

pub enum Diff {
    /// The issue is no pull request, or is being reviewed.
    None,
    Files(Vec<ChangedFile>),
    /// With the reason.
    LeftOut(&'static str),
}

/// Which of the issue's title and body are as a writer could have seen them.
struct SeenText {
    has_title: bool,
    has_body: bool,
}

/// Up to when a writer could have seen a page.
#[derive(Clone, Copy)]
pub enum Horizon {
    /// They are running skflow themselves.
    Now,
    At(Timestamp),
    /// No writer is known to have acted on it.
    Never,
}

impl Horizon {
    /// A payload that was trimmed by hand may have no time.
    pub fn of_trigger(at: Option<Timestamp>) -> Self {
        at.map_or(Self::Now, Self::At)
    }

    /// GitHub's times are whole seconds. An edit within the trigger's second may have followed it.
    pub fn covers(self, created_at: Option<Timestamp>, edited_at: Option<Timestamp>) -> bool {
        match self {
            Self::Now => true,
            Self::At(at) => created_at <= Some(at) && edited_at < Some(at),
            Self::Never => false,
        }
    }

    fn covers_comment(self, comment: &Comment) -> bool {
        let edited_at = comment
            .updated_at
            .filter(|at| Some(*at) != comment.created_at);
        self.covers(comment.created_at, edited_at)
    }
}

impl Seen {
    /// For a comment or a label on the issue itself, this makes no request.
    pub async fn read(reader: Reader<'_>, snapshot: &Snapshot) -> Result<Self> {
        let trigger = reader.trigger;
        let mut seen = Self {
            issue: snapshot.issue.clone(),
            comments: snapshot.page.comments.clone(),
            seen_indices: Vec::new(),
            diff: Diff::None,
            head: None,
            horizon: Horizon::Never,
            mark: snapshot.thread.record.seen.clone(),
            notes: Vec::new(),
        };
        // Whose comments count whenever they were written.
        let mut trusted = Vec::from_iter(trigger.login().cloned());
        let horizon = seen.read_issue(reader, snapshot, &mut trusted).await?;
        seen.mark.at = match horizon {
            Horizon::Now => seen.mark.at.max(snapshot.issue.updated_at),
            Horizon::At(at) => seen.mark.at.max(Some(at)),
            Horizon::Never => seen.mark.at,
        };
        for (index, comment) in snapshot.page.comments.iter().enumerate() {
            let is_seen = horizon.covers_comment(comment) || trusted.contains(&comment.user.login);
            // skflow's answers to questions were made from text that a writer had seen.
            let mut replies = snapshot.page.replies.iter();
            let is_reply = replies.any(|it| it.comment.id == comment.id);
            if (is_seen || is_reply) && !is_outdated(comment, snapshot) {
                seen.seen_indices.push(index);
            }
        }
        seen.horizon = horizon;
        // A review reads the patches for itself, uncut.
        if trigger.command != Command::Review {
            seen.diff = diff(horizon, snapshot);
        }
        seen.head = head(horizon, reader, snapshot);
        if let Diff::LeftOut(reason) = seen.diff {
            seen.notes
                .push(format!("The model did not get the diff: {reason}."));
        }
        Ok(seen)
    }

    /// Settles which title and body the model gets, and gives the horizon for the comments.
    /// `trusted` gains the writers who have written past that.
    async fn read_issue(
        &mut self,
        reader: Reader<'_>,
        snapshot: &Snapshot,
        trusted: &mut Vec<Login>,
    ) -> Result<Horizon> {
        let trigger = reader.trigger;
        let horizon = match (&trigger.issue, &trigger.cause) {
            // The issue's author answers a question. Only that person's text is added, and the
            // issue's own is theirs. No writer has seen it, so it is not marked as seen.
            (Some(issue), _) if reader.situation(snapshot).is_by_outsider() => {
                self.issue = issue.clone();
                return Ok(last_action(snapshot));
            }
            (Some(issue), _) if trigger.number == snapshot.issue.number => {
                self.issue = issue.clone();
                self.mark_text();
                return Ok(Horizon::of_trigger(trigger.at));
            }
            (_, Cause::Terminal | Cause::ManualRun { id: None }) => {
                self.mark_text();
                return Ok(Horizon::Now);
            }
            (_, Cause::ManualRun { id: Some(id) }) => {
                self.start_of_run(reader, *id, snapshot).await
            }
            _ => last_action(snapshot),
        };
        // A manual run and an event on the pull request show nothing of the issue.
        let (writers, seen_text) = tokio::join!(
            writers_beyond(horizon, reader, snapshot),
            self.seen_text(horizon, reader)
        );
        trusted.extend(writers?);
        if trusted.contains(&snapshot.issue.user.login) {
            self.mark_text();
        } else {
            self.leave_out_unseen(seen_text);
        }
        Ok(horizon)
    }

    /// Oldest first, without skflow's thread comment.
    pub fn comments(&self) -> impl Iterator<Item = &Comment> {
        self.seen_indices.iter().map(|index| &self.comments[*index])
    }

    fn mark_text(&mut self) {
        self.mark.title = Fingerprint::of(&self.issue.title);
        self.mark.body = Fingerprint::of(&self.issue.body);
    }

    async fn start_of_run(&mut self, reader: Reader<'_>, run: u64, snapshot: &Snapshot) -> Horizon {
        match reader.github.run_started_at(&reader.issue.repo, run).await {
            Ok(at) => Horizon::At(at),
            Err(error) => {
                self.notes.push(format!(
                    "When this run was started is unknown, so the model got others' comments only \
                     up to a maintainer's last command. Give the job `actions: read`. ({error:#})"
                ));
                last_action(snapshot)
            }
        }
    }

    async fn seen_text(&self, horizon: Horizon, reader: Reader<'_>) -> SeenText {
        let is_untouched = horizon.covers(None, self.issue.updated_at);
        let is_seen = |edited_at: Result<Option<Timestamp>>| match edited_at {
            Ok(None) => true,
            Ok(at) => horizon.covers(None, at),
            Err(error) => {
                tracing::warn!("cannot tell when the issue was edited: {error:#}");
                false
            }
        };
        let title = Fingerprint::of(&self.issue.title);
        let body = Fingerprint::of(&self.issue.body);
        let (has_title, has_body) = tokio::join!(
            async {
                is_untouched
                    || title == self.mark.title
                    || is_seen(reader.github.title_edited_at(reader.issue).await)
            },
            async {
                is_untouched
                    || body == self.mark.body
                    || is_seen(reader.github.body_edited_at(reader.issue).await)
            },
        );
        SeenText {
            has_title,
            has_body,
        }
    }

    fn leave_out_unseen(&mut self, seen: SeenText) {
        if seen.has_title {
            self.mark.title = Fingerprint::of(&self.issue.title);
        } else {
            self.issue.title = format!("Issue {}", self.issue.number);
        }
        if seen.has_body {
            self.mark.body = Fingerprint::of(&self.issue.body);
        } else {
            self.issue.body = UNSEEN_BODY.into();
        }
        if !seen.has_title || !seen.has_body {
            self.notes.push(
                "The model did not get all of the issue's text, which may have been edited since a \
                 maintainer acted on it. A command on the issue shows it whole."
                    .into(),
            );
        }
    }
}

/// When a writer last gave a command on the issue's page.
fn last_action(snapshot: &Snapshot) -> Horizon {
    let record = &snapshot.thread.record;
    // Version 1 stored no such time, but it did store the commands that it had handled.
    let comments = snapshot.page.comments.iter();
    let handled = comments.filter(|comment| {
        record.spent.has_comment(comment.id) && !record.outsiders_answers.contains(&comment.id)
    });
    let last_handled = handled.filter_map(|comment| comment.created_at).max();
    match record.seen.at.or(last_handled) {
        Some(at) => Horizon::At(at),
        None => Horizon::Never,
    }
}

/// The writers among the issue's author and those who commented past the horizon.
async fn writers_beyond(
    horizon: Horizon,
    reader: Reader<'_>,
    snapshot: &Snapshot,
) -> Result<Vec<Login>> {
    // Nobody asked for a repair, so it sees the issue only as it was at the last request.
    if reader.trigger.is_checks() {
        return Ok(Vec::new());
    }
    let newest_first = snapshot.page.comments.iter().rev();
    let unseen = newest_first.filter(|comment| !horizon.covers_comment(comment));
    let mut authors: Vec<&Login> = unseen
        .take(reader.settings.agent.context.max_comments)
        .map(|it| &it.user.login)
        .collect();
    let issue = &snapshot.issue;
    let mark = &snapshot.thread.record.seen;
    if mark.title != Fingerprint::of(&issue.title) || mark.body != Fingerprint::of(&issue.body) {
        authors.push(&issue.user.login);
    }
    reader
        .github
        .writers_among(&reader.issue.repo, authors)
        .await
}

/// The thread comment reaches the model as its earlier answers. A report on the checks of an older
/// commit does not reach it at all, and nor does a note.
fn is_outdated(comment: &Comment, snapshot: &Snapshot) -> bool {
    if let Some(checks) = &snapshot.page.checks
        && let Some(changes) = &snapshot.changes
        && checks.comment_id == comment.id
    {
        return checks.result_of(&changes.pull.head.sha).is_none();
    }
    let thread = snapshot.thread.comment.as_ref();
    let is_thread = thread.is_some_and(|it| it.id == comment.id);
    let is_older_copy = snapshot.own.wrote(comment)
        && Parts::of(&comment.body).is_some_and(|it| it.kind == ThreadRecord::KIND);
    let mut notes = snapshot.page.notes.iter();
    let is_note = notes.any(|it| it.comment.id == comment.id);
    is_thread || is_older_copy || is_note
}

fn diff(horizon: Horizon, snapshot: &Snapshot) -> Diff {
    let Some(changes) = &snapshot.changes else {
        return Diff::None;
    };
    if is_pushed_to_unseen(&changes.pull, horizon) {
        return Diff::LeftOut("the fork was pushed to after the maintainer's command");
    }
    match &changes.files {
        Some(files) => Diff::Files(files.clone()),
        None => Diff::LeftOut(NO_DIFF),
    }
}

fn head(horizon: Horizon, reader: Reader<'_>, snapshot: &Snapshot) -> Option<Sha> {
    if reader.situation(snapshot).is_on_own_pull() {
        let own = snapshot.branch.as_ref()?.pull(reader.trigger.number)?;
        return Some(own.pull.head.sha.clone());
    }
    let pull = &snapshot.changes.as_ref()?.pull;
    if is_pushed_to_unseen(pull, horizon) {
        None
    } else {
        Some(pull.head.sha.clone())
    }
}

/// A commit's date is whatever its author says, but GitHub itself notes when a fork was pushed to.
pub fn is_pushed_to_unseen(pull: &Pull, horizon: Horizon) -> bool {
    let pushed_at = pull.head.repo.as_ref().and_then(|fork| fork.pushed_at);
    let is_untouched = horizon.covers(pull.updated_at, None);
    pull.is_from_fork() && !is_untouched && !horizon.covers(None, pushed_at)
}
