//! Issue 1, its branch and its pull request 2, as plain values.

use std::rc::Rc;

use crate::agent::own_workflow::Subscriptions;
use crate::agent::record::{Progress, Trailers};
use crate::agent::snapshot::{
    Activity, Branch, BranchCommit, Note, OwnReview, Page, PullPage, Reply, Snapshot,
};
use crate::agent::thread::Thread;
use crate::agent::turn::{CommentChange, NoteChange, ReviewChange};
use crate::checks::{Ci, CiCheck, CiSource, CiState};
use crate::github::{
    Comment, Issue, IssueHistory, LabelChange, Labelling, LineComment, Login, OwnLogins, Pull,
    PullSide, Review, ReviewState, Timestamp, User,
};
use crate::repo::Sha;

pub const ISSUE: u64 = 1;
pub const PULL: u64 = 2;
pub const REPORTER: &str = "reporter";
/// skflow writes with this person's token, so that its labels start runs.
pub const TOKENS_OWNER: &str = "owner";

pub struct FakeGitHub {
    /// Always as a perfect reader would find it.
    pub now: Snapshot,
    /// Every change takes a second, which is also the id of what it makes.
    clock: u64,
}

pub fn time(clock: u64) -> Option<Timestamp> {
    Timestamp::from_timestamp(clock as i64, 0)
}

impl FakeGitHub {
    pub fn new(labels: &[&str], writers: &[&str]) -> Self {
        let issue = Issue {
            number: ISSUE,
            user: User::named(Login::new(REPORTER)),
            labels: labels.iter().copied().collect(),
            ..Issue::default()
        };
        let branch = Branch {
            base_head: Some(Sha::new("base")),
            ..Branch::default()
        };
        let mut own = OwnLogins::of_the_job();
        own.token = Login::new(TOKENS_OWNER);
        let now = Snapshot {
            own,
            writer_list: Default::default(),
            activity: Rc::default(),
            subscriptions: Subscriptions::Unknown,
            own_reviews: Vec::new(),
            writers: writers.iter().copied().map(Login::new).collect(),
            issue,
            page: Page::default(),
            thread: Thread::default(),
            history: IssueHistory::default(),
            changes: None,
            branch: Some(branch),
        };
        Self { now, clock: 0 }
    }

    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.now.issue.updated_at = time(self.clock);
        self.clock
    }

    pub fn branch(&mut self) -> &mut Branch {
        self.now.branch.as_mut().unwrap()
    }

    fn page(&mut self, number: u64) -> &mut Page {
        if number == ISSUE {
            &mut self.now.page
        } else {
            &mut self.branch().pulls[0].page
        }
    }

    pub fn comments(&mut self, page: u64) -> &mut Vec<Comment> {
        Rc::make_mut(&mut self.page(page).comments)
    }

    fn new_comment(&mut self, author: &str, body: &str) -> Comment {
        let id = self.tick();
        Comment {
            id,
            body: body.to_owned(),
            user: User::named(Login::new(author)),
            created_at: time(id),
            ..Comment::default()
        }
    }

    pub fn comment(&mut self, page: u64, author: &str, body: &str) -> u64 {
        let comment = self.new_comment(author, body);
        self.comments(page).push(comment);
        self.clock
    }

    pub fn set_label(&mut self, label: &str, is_wanted: bool, actor: &str) -> u64 {
        let at = self.tick();
        let labels = &mut self.now.issue.labels;
        if is_wanted && !labels.has(label) {
            self.now.history.added.push(Labelling {
                label: label.to_owned(),
                by: User::named(Login::new(actor)),
                at: time(at).unwrap(),
            });
        }
        if !is_wanted && labels.has(label) {
            self.now.history.removed.push(Labelling {
                label: label.to_owned(),
                by: User::named(Login::new(actor)),
                at: time(at).unwrap(),
            });
        }
        *labels = labels.change().set(label, is_wanted).after().clone();
        at
    }

    /// Only the difference is written, as with the real one. It gives each added label and its time.
    pub fn change_labels(&mut self, changes: &[(u64, LabelChange)]) -> Vec<(String, u64)> {
        let mut added = Vec::new();
        for (_, change) in changes.iter().filter(|(number, _)| *number == ISSUE) {
            for label in change.added() {
                added.push((label.to_owned(), self.set_label(label, true, TOKENS_OWNER)));
            }
            for label in change.removed() {
                self.set_label(label, false, TOKENS_OWNER);
            }
        }
        added
    }

    pub fn write_notes(&mut self, note: Option<NoteChange>, outdated: &[u64]) {
        let mut pages = vec![ISSUE];
        pages.extend(self.now.pulls().iter().map(|it| it.pull.number));
        for page in pages {
            self.page(page)
                .notes
                .retain(|it| !outdated.contains(&it.comment.id));
        }
        if let Some(change) = note {
            let fresh = self.new_comment(TOKENS_OWNER, "");
            let comment = Comment {
                updated_at: fresh.created_at,
                ..change.existing.unwrap_or(fresh)
            };
            let notes = &mut self.page(change.page).notes;
            notes.retain(|it| it.comment.id != comment.id);
            notes.push(Note {
                comment,
                record: change.record,
            });
        }
    }

    pub fn activity(&mut self) -> &mut Activity {
        Rc::make_mut(&mut self.now.activity)
    }

    /// With one comment on a line. Its id is also its time.
    pub fn review(&mut self, author: &str, state: ReviewState, body: &str) -> u64 {
        let id = self.tick();
        let user = User::named(Login::new(author));
        let reviews = &mut self.activity().reviews;
        reviews.comments.push(LineComment {
            id,
            review_id: Some(id),
            user: user.clone(),
            body: format!("On a line, by {author}"),
            created_at: time(id),
            ..LineComment::default()
        });
        reviews.reviews.push(Review {
            id,
            user,
            state,
            body: body.to_owned(),
            submitted_at: time(id),
            ..Review::default()
        });
        id
    }

    /// Two workflows in these states on the head, and the first in `on_base` on the base.
    pub fn set_checks(&mut self, states: [CiState; 2], on_base: CiState) {
        let check = |(workflow, state)| CiCheck {
            name: String::new(),
            url: String::new(),
            state,
            source: CiSource::Run {
                workflow,
                id: 0,
                attempt: 1,
            },
            details: String::new(),
        };
        self.activity().ci.checks = (0..).zip(states).map(check).collect();
        self.activity().base_ci.checks = vec![check((0, on_base))];
    }

    /// Gives the time of the writing.
    pub fn write(&mut self, change: CommentChange) -> u64 {
        let fresh = self.new_comment(TOKENS_OWNER, "");
        let written = |existing: Option<Comment>| Comment {
            updated_at: fresh.created_at,
            ..existing.unwrap_or(fresh.clone())
        };
        match change {
            CommentChange::Thread { mut thread, .. } => {
                thread.comment = Some(written(thread.comment.take()));
                thread.record.fill_in_time(fresh.created_at, false);
                self.now.thread = *thread;
            }
            CommentChange::Reply {
                page,
                existing,
                record,
                ..
            } => {
                let comment = written(existing);
                let replies = &mut self.page(page).replies;
                replies.retain(|reply| reply.comment.id != comment.id);
                replies.push(Reply {
                    comment,
                    record: *record,
                });
            }
        }
        self.clock
    }

    pub fn post_review(&mut self, change: ReviewChange) {
        let id = self.tick();
        self.now.own_reviews.push(OwnReview {
            pull: change.pull,
            id,
            at: time(id),
            url: String::new(),
            record: change.record,
        });
        if let Some(reply) = change.earlier_failure {
            self.write(reply);
        }
    }

    pub fn push(&mut self, trailers: Option<Trailers>) -> Sha {
        let sha = Sha::new(self.tick().to_string());
        self.branch().commits.push(BranchCommit {
            sha: sha.clone(),
            trailers,
            summary: String::new(),
        });
        self.move_head();
        sha
    }

    pub fn force_last_commit_away(&mut self) {
        self.branch().commits.pop();
        self.move_head();
    }

    fn move_head(&mut self) {
        let branch = self.branch();
        branch.head = branch.commits.last().map(|commit| commit.sha.clone());
        if let Some(it) = branch.pulls.first_mut()
            && it.pull.is_open()
        {
            it.pull.head.sha = branch.head.clone().unwrap_or_default();
        }
        let commit = branch.head.clone().unwrap_or_default();
        self.activity().ci = Ci {
            commit,
            ..Ci::default()
        };
    }

    pub fn open_pull(&mut self) {
        if self.branch().pulls.is_empty() {
            let here = PullSide {
                repo: Some(Default::default()),
                ..PullSide::default()
            };
            let pull = Pull {
                number: PULL,
                user: User::named(Login::new(TOKENS_OWNER)),
                head: here.clone(),
                base: here,
                ..Pull::default()
            };
            self.branch().pulls.push(PullPage {
                pull,
                page: Page::default(),
            });
            self.move_head();
        }
    }

    pub fn finished_commits(&self) -> impl Iterator<Item = &Trailers> {
        let commits = self.now.branch.iter().flat_map(|branch| &branch.commits);
        let trailers = commits.filter_map(|commit| commit.trailers.as_ref());
        trailers.filter(|trailers| trailers.progress == Progress::Finished)
    }
}
