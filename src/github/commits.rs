//! Branches, commits and new pull requests, through the Git Data API. No branch is ever moved by force.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::sticky::Body;
use super::{GitHub, Pull, RepoName, segment};

#[derive(Clone, Debug, Deserialize)]
struct Object {
    sha: String,
}

#[derive(Deserialize)]
struct Reference {
    object: Object,
}

#[derive(Deserialize)]
struct CommitData {
    tree: Object,
}

#[derive(Deserialize)]
struct Comparison {
    commits: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    sha: String,
    commit: Message,
}

#[derive(Deserialize)]
struct Message {
    message: String,
}

#[derive(Serialize)]
pub struct TreeEntry<'a> {
    pub path: &'a str,
    pub mode: &'static str,
    #[serde(flatten)]
    pub blob: Blob<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Blob<'a> {
    /// Inline, so that a hundred files cost one request.
    Content(&'a str),
    /// `None` deletes the file.
    Sha(Option<&'a str>),
}

/// A branch's name as part of a URL's path.
pub fn branch_path(branch: &str) -> String {
    branch.split('/').map(segment).collect::<Vec<_>>().join("/")
}

impl GitHub {
    pub async fn branch_head(&self, repo: &RepoName, branch: &str) -> Result<Option<String>> {
        let found: Option<Reference> = self
            .find(&format!(
                "/repos/{repo}/git/ref/heads/{}",
                branch_path(branch)
            ))
            .await?;
        Ok(found.map(|reference| reference.object.sha))
    }

    pub async fn tree_of(&self, repo: &RepoName, commit: &str) -> Result<String> {
        Ok(self
            .get::<CommitData>(&format!("/repos/{repo}/git/commits/{}", segment(commit)))
            .await?
            .tree
            .sha)
    }

    /// The id and message of each commit that `head` has and `base` lacks, oldest first.
    pub async fn commits_between(
        &self,
        repo: &RepoName,
        base: &str,
        head: &str,
    ) -> Result<Vec<(String, String)>> {
        let comparison: Comparison = self
            .get(&format!(
                "/repos/{repo}/compare/{}...{}",
                segment(base),
                segment(head)
            ))
            .await?;
        Ok(comparison
            .commits
            .into_iter()
            .map(|listed| (listed.sha, listed.commit.message))
            .collect())
    }

    /// A commit that no branch points to yet. It names no author, so that GitHub signs it.
    pub async fn commit(
        &self,
        repo: &RepoName,
        parent: &str,
        base_tree: &str,
        entries: &[TreeEntry<'_>],
        message: &str,
    ) -> Result<String> {
        let mut tree = serde_json::to_value(entries)?;
        tree.as_array_mut()
            .into_iter()
            .flatten()
            .for_each(|entry| entry["type"] = "blob".into());
        let tree: Object = self
            .post(
                &format!("/repos/{repo}/git/trees"),
                &json!({ "base_tree": base_tree, "tree": tree }),
            )
            .await?;
        let commit = json!({ "message": message, "tree": tree.sha, "parents": [parent] });
        Ok(self
            .post::<Object>(&format!("/repos/{repo}/git/commits"), &commit)
            .await?
            .sha)
    }

    pub async fn create_branch(&self, repo: &RepoName, branch: &str, commit: &str) -> Result<()> {
        let look = async || {
            Ok(self
                .branch_head(repo, branch)
                .await?
                .filter(|head| head == commit)
                .map(Value::from))
        };
        let reference = json!({ "ref": format!("refs/heads/{branch}"), "sha": commit });
        self.create(&format!("/repos/{repo}/git/refs"), &reference, look)
            .await
            .map(drop)
    }

    pub async fn fast_forward(&self, repo: &RepoName, branch: &str, commit: &str) -> Result<()> {
        let route = format!("/repos/{repo}/git/refs/heads/{}", branch_path(branch));
        self.patch::<Value>(&route, &json!({ "sha": commit, "force": false }))
            .await
            .map(drop)
    }

    /// Open and closed pull requests from a branch of the repository itself.
    pub async fn pulls_from_branch(&self, repo: &RepoName, branch: &str) -> Result<Vec<Pull>> {
        self.list(&format!(
            "/repos/{repo}/pulls?state=all&head={}",
            segment(&format!("{}:{branch}", repo.owner()))
        ))
        .await
    }

    pub async fn open_pull(
        &self,
        repo: &RepoName,
        branch: &str,
        base: &str,
        title: &str,
        body: &Body,
        draft: bool,
    ) -> Result<Pull> {
        let look = async || {
            Ok(self
                .open_pulls_from(repo, repo.owner(), branch)
                .await?
                .pop())
        };
        let pull = json!({ "title": title, "body": body.as_str(), "head": branch, "base": base, "draft": draft });
        self.create(&format!("/repos/{repo}/pulls"), &pull, look)
            .await
    }

    pub async fn describe_pull(&self, repo: &RepoName, number: u64, body: &str) -> Result<()> {
        self.patch::<Value>(
            &format!("/repos/{repo}/pulls/{number}"),
            &json!({ "body": body }),
        )
        .await
        .map(drop)
    }
}
