//! Reading what has changed since a turn's first snapshot.

use std::rc::Rc;

use anyhow::Result;
use futures_util::future::try_join_all;

use super::{Activity, Branch, OwnReview, Page, PullPage, Reader, Snapshot};
use crate::agent::record::Approval;
use crate::agent::thread::Thread;
use crate::agent::turn::Task;
use crate::github::trigger::TriggerId;
use crate::github::{Comment, IssueRef, OwnLogins};

impl Reader<'_> {
    /// The second snapshot of a turn, in one round trip. For coding, it also covers all
    /// that a commit depends on.
    pub async fn read_again(&self, before: &Snapshot, task: &Task) -> Result<Snapshot> {
        // A dry run has written nothing that GitHub could show.
        if self.github.is_dry_run() {
            return Ok(before.clone());
        }
        let approval = task.approval();
        let mut must_exist = Vec::from_iter(before.thread.comment.as_ref().map(|it| it.id));
        let mut approver = None;
        if let Some(Approval { request, .. }) = approval {
            if let Some(TriggerId::Comment(id)) = request.trigger {
                must_exist.push(id);
            }
            approver = request
                .by
                .as_ref()
                .or(before.author_of(request, self.settings));
        }
        let branch = async {
            match &before.branch {
                Some(branch) if approval.is_some() => Ok(Some(
                    self.branch_again(branch, &must_exist, &before.own).await?,
                )),
                branch => Ok(branch.clone()),
            }
        };
        let history = async {
            if self.situation(before).may_start_unswitched() {
                self.github.history(self.issue).await
            } else {
                Ok(before.history.clone())
            }
        };
        let (issue, comments, branch, activity, history, own_reviews, approvers) = tokio::try_join!(
            self.github.issue(self.issue),
            self.changed_comments(self.issue, &before.page, &must_exist),
            branch,
            self.activity_again(before, approval),
            history,
            self.own_reviews_again(before, task),
            self.github.writers_among(&self.issue.repo, approver),
        )?;

        let mut now = Snapshot {
            issue,
            branch,
            activity,
            history,
            own_reviews,
            ..before.clone()
        };
        now.writers.retain(|writer| Some(writer) != approver);
        now.writers.extend(approvers);
        if let Some(comments) = comments {
            now.thread = Thread::find(&comments, &now.own, &self.settings.markers())?;
            now.page = Page::of(comments, &now.own)?;
            // A box that was ticked meanwhile moves the comment's time, but not the plan's.
            if now.thread.record.plan_hash() == before.thread.record.plan_hash() {
                now.thread.record.plan = before.thread.record.plan.clone();
            }
        }
        Ok(now)
    }

    /// The reviews are read again if one of them is the approval, which may have been withdrawn.
    async fn activity_again(
        &self,
        before: &Snapshot,
        approval: Option<&Approval>,
    ) -> Result<Rc<Activity>> {
        let request = approval.and_then(|it| it.request.trigger.as_ref());
        let (Some(TriggerId::Review(_)), Some(open)) = (request, before.open_pull()) else {
            return Ok(before.activity.clone());
        };
        let pull = self.issue.repo.issue(open.pull.number);
        Ok(Rc::new(Activity {
            reviews: self.github.reviews(&pull).await?,
            ..Activity::clone(&before.activity)
        }))
    }

    /// A review must not repeat the findings of one that was posted meanwhile.
    async fn own_reviews_again(&self, before: &Snapshot, task: &Task) -> Result<Vec<OwnReview>> {
        let mut reviews = before.own_reviews.clone();
        if *task == Task::Review {
            let pull = self.trigger.number;
            reviews.retain(|it| it.pull != pull);
            reviews.extend(self.own_reviews([pull].into_iter(), &before.own).await?);
        }
        Ok(reviews)
    }

    async fn branch_again(
        &self,
        before: &Branch,
        must_exist: &[u64],
        own: &OwnLogins,
    ) -> Result<Branch> {
        let repo = &self.issue.repo;
        let pages = before.pulls.iter().map(async |it| {
            let pull = repo.issue(it.pull.number);
            let page = match self.changed_comments(&pull, &it.page, must_exist).await? {
                Some(comments) => Page::of(comments, own)?,
                None => it.page.clone(),
            };
            anyhow::Ok((pull.number, page))
        });
        let (head, mut pulls, mut pages) = tokio::try_join!(
            self.github.branch_head(repo, &before.name),
            self.github.pulls_from_branch(repo, &before.name),
            try_join_all(pages),
        )?;
        let mut branch = Branch {
            head,
            pulls: Vec::new(),
            ..before.clone()
        };
        self.put_in_order(&mut pulls, &before.base);
        for pull in pulls {
            let page = match pages.iter().position(|(number, _)| *number == pull.number) {
                Some(index) => pages.swap_remove(index).1,
                None => Page::default(),
            };
            branch.pulls.push(PullPage { pull, page });
        }
        Ok(branch)
    }

    /// All the comments of a page, or `None` if they are as before.
    ///
    /// Only what is new or edited is fetched. That list does not show deletions, so the comments
    /// that `must_exist` are asked for by id.
    async fn changed_comments(
        &self,
        issue: &IssueRef,
        before: &Page,
        must_exist: &[u64],
    ) -> Result<Option<Vec<Comment>>> {
        let Some(latest) = before.comments.iter().filter_map(Comment::changed_at).max() else {
            return Ok(Some(self.github.comments(issue).await?));
        };
        let mut asked = must_exist.to_vec();
        asked.retain(|id| before.comment(*id).is_some());
        let (changed, found) = tokio::try_join!(
            self.github.comments_since(issue, latest),
            try_join_all(asked.iter().map(|id| self.github.comment(&issue.repo, *id))),
        )?;
        let mut comments: Vec<Comment> = found.into_iter().flatten().collect();
        let is_as_before = |now: &Comment| {
            let earlier = before.comment(now.id);
            earlier.is_some_and(|it| it.body == now.body && it.updated_at == now.updated_at)
        };
        if comments.len() == asked.len() && comments.iter().chain(&changed).all(is_as_before) {
            return Ok(None);
        }
        let others = changed.into_iter().chain(before.comments.iter().cloned());
        comments.extend(others.filter(|comment| !asked.contains(&comment.id)));
        // Of two copies of one comment the fresher stands first, and stays.
        comments.sort_by_key(|comment| comment.id);
        comments.dedup_by_key(|comment| comment.id);
        Ok(Some(comments))
    }
}
