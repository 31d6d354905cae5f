//! A pull request's reviews, their comments on lines, and the threads that those form.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::pulls::route;
use super::sticky::{Body, print_body};
use super::{GitHub, IssueRef, OwnLogins, Timestamp, User, left_out};
use crate::config::or_default;
use crate::console;
use crate::repo::Sha;

/// GraphQL gives 100 threads a round trip, and no page before the one that leads to it.
const THREAD_PAGES: usize = 4;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Review {
    pub id: u64,
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    pub state: ReviewState,
    /// Empty if it has only comments on lines. A reply in a thread is such a review too.
    #[serde(deserialize_with = "or_default")]
    pub body: String,
    pub submitted_at: Option<Timestamp>,
    /// The head that was reviewed.
    #[serde(rename = "commit_id")]
    pub commit: Option<Sha>,
    pub html_url: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub enum ReviewState {
    Approved,
    ChangesRequested,
    #[default]
    Commented,
    Dismissed,
    /// Its author has not submitted it yet.
    Pending,
}

impl From<String> for ReviewState {
    /// The API writes these in upper case, and a webhook in lower case.
    fn from(state: String) -> Self {
        match state.to_lowercase().as_str() {
            "approved" => Self::Approved,
            "changes_requested" => Self::ChangesRequested,
            "dismissed" => Self::Dismissed,
            "pending" => Self::Pending,
            _ => Self::Commented,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct LineComment {
    pub id: u64,
    #[serde(rename = "pull_request_review_id")]
    pub review_id: Option<u64>,
    /// The first comment of its thread.
    #[serde(rename = "in_reply_to_id")]
    pub in_reply_to: Option<u64>,
    pub path: String,
    /// Absent once a commit has changed that line, and for a comment on a whole file.
    pub line: Option<u64>,
    /// The diff that the author saw, which ends in the line that is meant.
    #[serde(rename = "diff_hunk", deserialize_with = "or_default")]
    pub hunk: String,
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    #[serde(deserialize_with = "or_default")]
    pub body: String,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    pub html_url: String,
}

impl LineComment {
    /// The comment that names its thread, and that a reply is addressed to.
    pub fn first_in_thread(&self) -> u64 {
        self.in_reply_to.unwrap_or(self.id)
    }

    pub fn changed_at(&self) -> Option<Timestamp> {
        self.updated_at.max(self.created_at)
    }
}

/// What only GraphQL knows of a thread.
#[derive(Clone, Debug, Default)]
pub struct ReviewThread {
    pub node_id: String,
    pub first_comment: u64,
    pub is_resolved: bool,
}

/// All that was said in the reviews of one pull request.
#[derive(Clone, Debug, Default)]
pub struct Reviews {
    /// Those that are submitted, oldest first.
    pub reviews: Vec<Review>,
    /// Oldest first.
    pub comments: Vec<LineComment>,
    pub threads: Vec<ReviewThread>,
    /// Why `threads` lacks some or all. Those count as open.
    pub note: Option<String>,
}

impl Reviews {
    pub fn comment(&self, id: u64) -> Option<&LineComment> {
        self.comments.iter().find(|comment| comment.id == id)
    }

    pub fn thread_of(&self, comment: &LineComment) -> Option<&ReviewThread> {
        let first = comment.first_in_thread();
        self.threads.iter().find(|it| it.first_comment == first)
    }

    pub fn is_resolved(&self, comment: &LineComment) -> bool {
        self.thread_of(comment).is_some_and(|it| it.is_resolved)
    }
}

/// One page of threads, as GraphQL nests it.
mod page {
    use serde::Deserialize;

    pub const QUERY: &str = "query($owner: String!, $name: String!, $number: Int!, \
        $before: String) { repository(owner: $owner, name: $name) { \
        pullRequest(number: $number) { reviewThreads(last: 100, before: $before) { \
        pageInfo { hasPreviousPage startCursor } \
        nodes { id isResolved comments(first: 1) { nodes { fullDatabaseId } } } } } } }";

    #[derive(Deserialize)]
    pub struct Data {
        pub repository: Repository,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    pub struct Repository {
        pub pull_request: Pull,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    pub struct Pull {
        pub review_threads: Threads,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    pub struct Threads {
        pub page_info: Position,
        pub nodes: Vec<Thread>,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    pub struct Position {
        pub has_previous_page: bool,
        pub start_cursor: Option<String>,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    pub struct Thread {
        pub id: String,
        pub is_resolved: bool,
        pub comments: Comments,
    }

    #[derive(Deserialize)]
    pub struct Comments {
        pub nodes: Vec<Comment>,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    pub struct Comment {
        /// The id that REST uses. It is a `BigInt`, which GraphQL sends as text.
        pub full_database_id: String,
    }
}

impl GitHub {
    /// One round trip for up to 100 each of reviews, comments and threads, and four at most.
    pub async fn reviews(&self, pull: &IssueRef) -> Result<Reviews> {
        let mut threads = Vec::new();
        let (reviews, comments, read_threads) = tokio::join!(
            self.bare_reviews(pull),
            self.line_comments(pull),
            self.read_threads(pull, &mut threads),
        );
        let mut reviews = reviews?;
        let mut comments = comments?;
        // A personal token is also shown the review that its owner is still writing.
        for draft in reviews.extract_if(.., |it| it.state == ReviewState::Pending) {
            comments.retain(|comment| comment.review_id != Some(draft.id));
        }
        comments.sort_by_key(|comment| (comment.created_at, comment.id));
        let note = read_threads.err().map(|error| {
            let what = "Review threads may be taken for open though they are resolved";
            left_out(what, "pull-requests: read", &error)
        });
        Ok(Reviews {
            reviews,
            comments,
            threads,
            note,
        })
    }

    /// Without their comments, oldest first.
    pub async fn bare_reviews(&self, pull: &IssueRef) -> Result<Vec<Review>> {
        self.list(&format!("{}/reviews", route(pull))).await
    }

    async fn line_comments(&self, pull: &IssueRef) -> Result<Vec<LineComment>> {
        self.list(&format!("{}/comments", route(pull))).await
    }

    /// The newest come first, and `threads` keeps those that were read before a failure.
    async fn read_threads(&self, pull: &IssueRef, threads: &mut Vec<ReviewThread>) -> Result<()> {
        let mut before = None;
        for _ in 0..THREAD_PAGES {
            let variables = json!({
                "owner": pull.repo.owner(),
                "name": pull.repo.name(),
                "number": pull.number,
                "before": before,
            });
            let data: page::Data = self.query(page::QUERY, variables).await?;
            let page = data.repository.pull_request.review_threads;
            for thread in page.nodes {
                if let Some(first) = thread.comments.nodes.first() {
                    threads.push(ReviewThread {
                        node_id: thread.id,
                        first_comment: first.full_database_id.parse()?,
                        is_resolved: thread.is_resolved,
                    });
                }
            }
            if !page.page_info.has_previous_page {
                return Ok(());
            }
            before = page.page_info.start_cursor;
        }
        anyhow::bail!("only the newest {} are looked up", THREAD_PAGES * 100)
    }

    /// Answers in the thread that starts with the comment `first`. It never posts twice.
    pub async fn reply_in_thread(
        &self,
        pull: &IssueRef,
        own: &OwnLogins,
        first: u64,
        body: &Body,
    ) -> Result<()> {
        if self.is_dry_run() {
            let heading = format!("Would reply to review comment {first} on {pull}:");
            print_body(&heading, body.as_str());
            return Ok(());
        }
        let look = async || {
            let mut comments = self.line_comments(pull).await?.into_iter();
            Ok(comments.find(|it| {
                it.in_reply_to == Some(first) && own.has(&it.user.login) && body.is(&it.body)
            }))
        };
        let replies = format!("{}/comments/{first}/replies", route(pull));
        self.create(&replies, &json!({ "body": body.as_str() }), look)
            .await?;
        Ok(())
    }

    /// It needs `contents: write`.
    pub async fn resolve_thread(&self, thread: &ReviewThread) -> Result<()> {
        const MUTATION: &str = "mutation($id: ID!) { \
            resolveReviewThread(input: { threadId: $id }) { clientMutationId } }";
        if self.is_dry_run() {
            let first = thread.first_comment;
            console::print(&format!("Would resolve review comment {first}"));
            return Ok(());
        }
        self.mutate(MUTATION, json!({ "id": thread.node_id })).await
    }
}
