//! Pull requests. Their content arrives as data, so forks are as safe as branches.

use anyhow::Result;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::json;

use super::sticky::Body;
use super::{GitHub, IssueRef, Login, Pull, RepoName, segment};
use crate::{console, secrets, text};

/// Per file, so that 3,000 files stay within a few megabytes and one file cannot crowd out the
/// rest.
const PATCH_LIMIT: usize = 8_000;

#[derive(Clone, Debug, Deserialize)]
pub struct ChangedFile {
    pub filename: String,
    pub previous_filename: Option<String>,
    pub status: String,
    #[serde(default)]
    pub additions: u64,
    #[serde(default)]
    pub deletions: u64,
    /// Absent for binary and very large files.
    #[serde(default, deserialize_with = "bounded_patch")]
    pub patch: Option<String>,
}

fn bounded_patch<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let patch = Option::<String>::deserialize(input)?;
    Ok(patch.map(|patch| text::cut(&secrets::redact(&patch), PATCH_LIMIT).into_owned()))
}

pub struct NewPull<'a> {
    pub head: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a Body,
    pub is_draft: bool,
}

pub(super) fn route(pull: &IssueRef) -> String {
    format!("/repos/{}/pulls/{}", pull.repo, pull.number)
}

impl GitHub {
    pub async fn pull(&self, pull: &IssueRef) -> Result<Pull> {
        self.get(&route(pull)).await
    }

    /// Open and closed pull requests from a branch of the repository itself, newest first.
    pub async fn pulls_from_branch(&self, repo: &RepoName, branch: &str) -> Result<Vec<Pull>> {
        self.pulls_from(repo, "all", repo.owner(), branch).await
    }

    /// The open pull requests from `owner`'s `branch`. This is the only lookup that finds a fork's.
    pub async fn open_pulls_from(
        &self,
        repo: &RepoName,
        owner: &str,
        branch: &str,
    ) -> Result<Vec<Pull>> {
        self.pulls_from(repo, "open", owner, branch).await
    }

    async fn pulls_from(
        &self,
        repo: &RepoName,
        state: &str,
        owner: &str,
        branch: &str,
    ) -> Result<Vec<Pull>> {
        let head = segment(&format!("{owner}:{branch}"));
        self.list(&format!("/repos/{repo}/pulls?state={state}&head={head}"))
            .await
    }

    /// Whether an open pull request would be merged into `branch`.
    pub async fn is_base_of_a_pull(&self, repo: &RepoName, branch: &str) -> Result<bool> {
        let base = segment(branch);
        let route = format!("/repos/{repo}/pulls?state=open&base={base}&per_page=1");
        Ok(!self.get::<Vec<IgnoredAny>>(&route).await?.is_empty())
    }

    pub async fn open_pull(&self, repo: &RepoName, pull: &NewPull<'_>) -> Result<Pull> {
        let look = async || {
            Ok(self
                .open_pulls_from(repo, repo.owner(), pull.head)
                .await?
                .pop())
        };
        let request = json!({
            "title": pull.title,
            "body": pull.body.as_str(),
            "head": pull.head,
            "base": pull.base,
            "draft": pull.is_draft,
        });
        self.create(&format!("/repos/{repo}/pulls"), &request, look)
            .await
    }

    pub async fn describe_pull(&self, pull: &IssueRef, body: &str) -> Result<()> {
        self.patch::<IgnoredAny>(&route(pull), &json!({ "body": body }))
            .await?;
        Ok(())
    }

    /// Ends a draft, which REST cannot. It needs `contents: write`.
    pub async fn mark_ready(&self, pull: &Pull) -> Result<()> {
        const MUTATION: &str = "mutation($id: ID!) { \
            markPullRequestReadyForReview(input: { pullRequestId: $id }) { clientMutationId } }";
        if self.is_dry_run() {
            console::print(&format!("Would mark #{} as ready for review", pull.number));
            return Ok(());
        }
        self.mutate(MUTATION, json!({ "id": pull.node_id })).await
    }

    /// It needs `contents: write`.
    pub async fn convert_to_draft(&self, pull: &Pull) -> Result<()> {
        const MUTATION: &str = "mutation($id: ID!) { \
            convertPullRequestToDraft(input: { pullRequestId: $id }) { clientMutationId } }";
        if self.is_dry_run() {
            console::print(&format!("Would convert #{} to a draft", pull.number));
            return Ok(());
        }
        self.mutate(MUTATION, json!({ "id": pull.node_id })).await
    }

    /// GitHub refuses the pull request's own author, and anybody who is no collaborator.
    pub async fn request_review(&self, pull: &IssueRef, reviewer: &Login) -> Result<()> {
        if self.is_dry_run() {
            console::print(&format!("Would ask {reviewer} to review {pull}"));
            return Ok(());
        }
        let route = format!("{}/requested_reviewers", route(pull));
        self.post::<IgnoredAny>(&route, &json!({ "reviewers": [reviewer] }))
            .await?;
        Ok(())
    }

    /// The diff media type fails past 300 files; this list reaches 3,000.
    pub async fn changed_files(&self, pull: &IssueRef) -> Result<Vec<ChangedFile>> {
        self.list(&format!("{}/files", route(pull))).await
    }
}
