//! The snapshot, and what can be looked up in it.

use std::rc::Rc;

use anyhow::Result;

use super::{Activity, Branch, OwnReview, Page, PullPage, Reply};
use crate::agent::own_workflow::Subscriptions;
use crate::agent::record::{Coding, Grant, Request};
use crate::agent::thread::Thread;
use crate::checks::{CiSource, CiState};
use crate::config::Settings;
use crate::github::sticky::{Parts, PullRecord};
use crate::github::trigger::{Trigger, TriggerId};
use crate::github::{
    ChangedFile, Comment, Issue, IssueHistory, Labels, Login, OwnLogins, Pull, Timestamp,
    WriterList,
};
use crate::model::Spend;
use crate::repo::Sha;
use crate::review::Memory;

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub own: OwnLogins,
    /// The people who were found to have write access: of the trigger's actor, and of those whose
    /// stored requests and remarks a turn could take up.
    pub writers: Vec<Login>,
    /// Who can write, as far as GitHub lists that.
    pub writer_list: WriterList,
    /// As it is now, which the event's copy may not be.
    pub issue: Issue,
    pub page: Page,
    pub thread: Thread,
    /// Empty unless a decision needs it.
    pub history: IssueHistory,
    /// Where the issue is itself a pull request.
    pub changes: Option<Changes>,
    /// Present once coding has been asked for.
    pub branch: Option<Branch>,
    /// Of the branch's open pull request. Empty unless a decision needs it.
    pub activity: Rc<Activity>,
    /// Unknown unless a decision needs them.
    pub subscriptions: Subscriptions,
    /// On the page itself or on the branch's pull requests, each one's oldest first.
    pub own_reviews: Vec<OwnReview>,
}

#[derive(Clone, Debug)]
pub struct Changes {
    pub pull: Pull,
    /// Absent if GitHub cannot work the diff out, and for a review.
    pub files: Option<Vec<ChangedFile>>,
}

/// The issue that a pull request's body says it was opened for. Anybody can write such a body.
pub fn issue_named_in(body: &str) -> Option<u64> {
    let record = Parts::of(body)?.record::<PullRecord>().ok()??;
    Some(record.issue)
}

impl Snapshot {
    /// One that knows only the issue and its comments.
    pub fn new(
        own: OwnLogins,
        issue: Issue,
        comments: Vec<Comment>,
        settings: &Settings,
    ) -> Result<Self> {
        Ok(Self {
            thread: Thread::find(&comments, &own, &settings.markers())?,
            page: Page::of(comments, &own)?,
            own,
            writers: Vec::new(),
            writer_list: WriterList::default(),
            issue,
            history: IssueHistory::default(),
            changes: None,
            branch: None,
            activity: Rc::default(),
            subscriptions: Subscriptions::Unknown,
            own_reviews: Vec::new(),
        })
    }

    /// What GitHub shows once skflow has written the thread comment and these labels.
    pub fn after_writing(
        &self,
        comment: Comment,
        labels: Labels,
        settings: &Settings,
    ) -> Result<Self> {
        let mut next = self.clone();
        let comments = Rc::make_mut(&mut next.page.comments);
        comments.retain(|earlier| earlier.id != comment.id);
        comments.insert(comments.partition_point(|it| it.id < comment.id), comment);
        next.thread = Thread::find(comments, &self.own, &settings.markers())?;
        next.issue.labels = labels;
        Ok(next)
    }

    pub(super) fn set_branch(&mut self, branch: Branch, mut activity: Activity) {
        let report = branch.open_pull().and_then(|it| it.page.checks.as_ref());
        activity.ci = activity.ci.with_report(report);
        self.branch = Some(branch);
        self.activity = Rc::new(activity);
    }

    /// Unlike `writers`, this also goes by GitHub's list, which was not asked about this person.
    pub fn is_known_as_writer(&self, login: &Login) -> bool {
        self.writers.contains(login) || self.writer_list.logins.contains(login)
    }

    /// Whether an earlier run for this trigger has made the branch's latest commit.
    pub fn is_head_by(&self, trigger: &Trigger) -> bool {
        let Some(last) = self.branch.as_ref().and_then(|it| it.commits.last()) else {
            return false;
        };
        let trailers = last.trailers.as_ref();
        trailers.is_some_and(|it| trigger.is(it.command.as_ref()))
    }

    pub fn pulls(&self) -> &[PullPage] {
        match &self.branch {
            Some(branch) => &branch.pulls,
            None => &[],
        }
    }

    /// Somebody else's pull request is the issue itself, and so is not among these.
    fn own_pulls(&self) -> impl Iterator<Item = &PullPage> {
        let pulls = self.pulls().iter();
        pulls.filter(|it| it.pull.number != self.issue.number)
    }

    /// The issue's page, and those of its pull requests.
    fn pages(&self) -> impl Iterator<Item = &Page> {
        let of_pulls = self.own_pulls().map(|it| &it.page);
        [&self.page].into_iter().chain(of_pulls)
    }

    pub fn open_pull(&self) -> Option<&PullPage> {
        self.branch.as_ref()?.open_pull()
    }

    pub fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.pages().flat_map(|page| &page.replies)
    }

    pub fn reply_to(&self, trigger: &Trigger) -> Option<&Reply> {
        self.pages().find_map(|page| page.reply_to(trigger))
    }

    pub fn comment(&self, id: u64) -> Option<&Comment> {
        self.pages().find_map(|page| page.comment(id))
    }

    /// The labels of the issue or of one of its pull requests.
    pub fn labels_of(&self, number: u64) -> &Labels {
        match self.own_pulls().find(|it| it.pull.number == number) {
            Some(found) => &found.pull.labels,
            None => &self.issue.labels,
        }
    }

    /// The coding of both sides.
    pub fn codings(&self) -> impl Iterator<Item = &Coding> {
        let of_replies = self.replies().filter_map(|it| it.record.coding.as_ref());
        self.thread.record.coding.iter().chain(of_replies)
    }

    /// The coding that made this commit, if skflow recorded it as its latest.
    pub fn coding_of(&self, commit: &Sha) -> Option<&Coding> {
        let codings = self.codings().filter(|it| it.heads.last() == Some(commit));
        // A person's retry may have taken up the commit of a repair, and starts the count anew.
        codings.min_by_key(|it| it.repairs)
    }

    /// What writers said on the pull request up to this time has been taken up.
    pub fn heard_until(&self) -> Option<Timestamp> {
        let of_answers = self.replies().map(|it| it.record.heard_until);
        self.codings()
            .map(|it| it.heard_until)
            .chain(of_answers)
            .max()?
    }

    /// Whether one of the head's checks is still running, and its end will start skflow again. The
    /// end of a commit status starts nothing.
    pub fn will_hear_more(&self) -> bool {
        let mut pending = self.activity.ci.in_state(CiState::Pending);
        pending.any(|it| it.source != CiSource::Status && self.subscriptions.may_cover(&it.name))
    }

    /// Whether skflow started the branch. People squash and reword commits, so any one of three
    /// signs will do.
    pub fn has_own_branch(&self) -> bool {
        let Some(branch) = &self.branch else {
            return false;
        };
        let mut heads = self.codings().flat_map(|coding| &coding.heads);
        let has_own_head = heads.any(|head| branch.has_commit(head));
        let has_own_pull = branch
            .open_pull()
            .is_some_and(|it| issue_named_in(&it.pull.body) == Some(self.issue.number));
        branch.last_trailers().is_some() || has_own_head || has_own_pull
    }

    /// The reply to the latest follow-up on the open pull request.
    pub fn last_follow_up(&self) -> Option<&Reply> {
        let replies = self.open_pull()?.page.replies.iter();
        let follow_ups = replies.filter(|reply| reply.record.coding.is_some());
        follow_ups.max_by_key(|reply| (reply.comment.changed_at(), reply.comment.id))
    }

    pub fn reviews_of(&self, pull: u64) -> impl DoubleEndedIterator<Item = &OwnReview> {
        self.own_reviews.iter().filter(move |it| it.pull == pull)
    }

    pub fn review_memories(&self, pull: u64) -> Vec<Memory> {
        let reviews = self.reviews_of(pull);
        reviews.map(|it| it.record.memory.clone()).collect()
    }

    pub fn has_review_for(&self, trigger: &Trigger) -> bool {
        let mut answered = self.own_reviews.iter().flat_map(|it| &it.record.answers);
        answered.any(|id| trigger.is(Some(id)))
    }

    /// The request of the latest review on this page, if that failed.
    pub fn failed_review(&self, number: u64) -> Option<&Request> {
        let page = match self.own_pulls().find(|it| it.pull.number == number) {
            Some(found) => &found.page,
            None => &self.page,
        };
        let failures = page.replies.iter().filter(|it| it.record.review.is_some());
        let latest = failures.max_by_key(|it| (it.comment.changed_at(), it.comment.id))?;
        let failed_at = latest.comment.changed_at();
        if self.reviews_of(number).any(|it| it.at > failed_at) {
            return None;
        }
        latest.record.review.as_ref()
    }

    /// The stored requests that a retry could take up.
    pub fn stored_requests(&self) -> Vec<&Request> {
        let record = &self.thread.record;
        let mut requests = Vec::new();
        if let Some(pending) = &record.pending {
            requests.extend(&pending.request);
            requests.extend(record.coding.iter().map(|it| &it.approval.request));
        }
        if let Some(follow_up) = self.last_follow_up() {
            let coding = follow_up.record.coding.iter();
            requests.extend(coding.map(|it| &it.approval.request));
        }
        requests
    }

    /// Who GitHub says made a stored request.
    pub fn author_of(&self, request: &Request, settings: &Settings) -> Option<&Login> {
        let user = match request.trigger.as_ref()? {
            TriggerId::Comment(id) => &self.comment(*id)?.user,
            TriggerId::Review(id) => &self.activity.review(*id)?.user,
            TriggerId::Label(_) => {
                let button = &settings.cody.labels.triggers.code;
                &self.history.last_added(button, request.by.as_ref())?.by
            }
            TriggerId::Run(_) | TriggerId::Checks { .. } | TriggerId::Pull(_) => return None,
        };
        Some(&user.login)
    }

    /// All that this issue has cost, on both sides and across runs.
    pub fn spend(&self) -> Spend {
        let mut spend = self.thread.record.spend.clone();
        for reply in self.replies() {
            spend.add_all(&reply.record.spend);
        }
        for review in &self.own_reviews {
            spend.add_all(&review.record.spend);
        }
        spend
    }

    /// The latest grant of either side.
    pub fn grant(&self) -> Grant {
        let mut latest = self.thread.record.grant;
        for reply in self.replies() {
            latest = latest.or_later(reply.record.grant);
        }
        for review in &self.own_reviews {
            latest = latest.or_later(review.record.grant);
        }
        latest
    }

    /// Whether the report of `skflow report` has asked for a person.
    pub fn is_held_by_checks(&self) -> bool {
        let checks = self.page.checks.as_ref();
        checks.is_some_and(|checks| checks.wants_a_person)
    }
}
