//! Branches and commits, through the Git Data API. No branch is ever moved by force.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{GitHub, RepoName, segment};
use crate::repo::{Mode, Sha};

#[derive(Deserialize)]
struct Object {
    sha: Sha,
}

#[derive(Deserialize)]
struct Commit {
    message: String,
    tree: Object,
}

/// A commit, as far as a list of them tells.
pub struct ListedCommit {
    pub sha: Sha,
    pub message: String,
}

/// How a head differs from a base.
pub struct Comparison {
    /// The newest commit that both have.
    pub merge_base: Sha,
    /// Those that the base lacks, oldest first. GitHub lists 250 at most.
    pub commits: Vec<ListedCommit>,
}

#[derive(Serialize)]
pub struct TreeEntry<'a> {
    path: &'a str,
    mode: &'static str,
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(flatten)]
    blob: Blob<'a>,
}

impl<'a> TreeEntry<'a> {
    pub fn new(path: &'a str, mode: Mode, blob: Blob<'a>) -> Self {
        Self {
            path,
            mode: mode.octal(),
            kind: if mode == Mode::Submodule {
                "commit"
            } else {
                "blob"
            },
            blob,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Blob<'a> {
    /// Inline, so that a hundred files cost one request.
    Content(&'a str),
    /// `None` deletes the file.
    Sha(Option<Sha>),
}

/// A branch's name as part of a URL's path.
pub fn branch_path(branch: &str) -> String {
    branch.split('/').map(segment).collect::<Vec<_>>().join("/")
}

impl GitHub {
    /// `None` if there is no such branch.
    pub async fn branch_head(&self, repo: &RepoName, branch: &str) -> Result<Option<Sha>> {
        #[derive(Deserialize)]
        struct Reference {
            object: Object,
        }
        let route = format!("/repos/{repo}/git/ref/heads/{}", branch_path(branch));
        let found: Option<Reference> = self.find(&route).await?;
        Ok(found.map(|reference| reference.object.sha))
    }

    /// By a protection rule or by a ruleset.
    pub async fn is_protected(&self, repo: &RepoName, branch: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Branch {
            protected: bool,
        }
        let route = format!("/repos/{repo}/branches/{}", branch_path(branch));
        Ok(self.get::<Branch>(&route).await?.protected)
    }

    async fn commit(&self, repo: &RepoName, id: &Sha) -> Result<Commit> {
        self.get(&format!("/repos/{repo}/git/commits/{}", segment(id)))
            .await
    }

    pub async fn tree_of(&self, repo: &RepoName, commit: &Sha) -> Result<Sha> {
        Ok(self.commit(repo, commit).await?.tree.sha)
    }

    pub async fn message_of(&self, repo: &RepoName, commit: &Sha) -> Result<String> {
        Ok(self.commit(repo, commit).await?.message)
    }

    pub async fn compare(&self, repo: &RepoName, base: &Sha, head: &Sha) -> Result<Comparison> {
        #[derive(Deserialize)]
        struct Reply {
            merge_base_commit: Object,
            commits: Vec<Entry>,
        }
        #[derive(Deserialize)]
        struct Entry {
            sha: Sha,
            commit: Commit,
        }
        let range = format!("{}...{}", segment(base.as_str()), segment(head.as_str()));
        let reply: Reply = self.get(&format!("/repos/{repo}/compare/{range}")).await?;
        let listed = |entry: Entry| ListedCommit {
            sha: entry.sha,
            message: entry.commit.message,
        };
        Ok(Comparison {
            merge_base: reply.merge_base_commit.sha,
            commits: reply.commits.into_iter().map(listed).collect(),
        })
    }

    /// For content that is no text, or too large to go inline.
    pub async fn create_blob(&self, repo: &RepoName, content: &[u8]) -> Result<Sha> {
        let blob = json!({ "content": BASE64_STANDARD.encode(content), "encoding": "base64" });
        let created: Object = self
            .post(&format!("/repos/{repo}/git/blobs"), &blob)
            .await?;
        Ok(created.sha)
    }

    /// `base` with these entries laid over it.
    pub async fn create_tree(
        &self,
        repo: &RepoName,
        base: &Sha,
        entries: &[TreeEntry<'_>],
    ) -> Result<Sha> {
        // GitHub refuses an empty list.
        if entries.is_empty() {
            return Ok(base.clone());
        }
        let tree = json!({ "base_tree": base, "tree": entries });
        let created: Object = self
            .post(&format!("/repos/{repo}/git/trees"), &tree)
            .await?;
        Ok(created.sha)
    }

    /// A commit that no branch points to yet. It names no author, so that GitHub signs it.
    pub async fn create_commit(
        &self,
        repo: &RepoName,
        parents: &[&Sha],
        tree: &Sha,
        message: &str,
    ) -> Result<Sha> {
        let commit = json!({ "message": message, "tree": tree, "parents": parents });
        let created: Object = self
            .post(&format!("/repos/{repo}/git/commits"), &commit)
            .await?;
        Ok(created.sha)
    }

    pub async fn create_branch(&self, repo: &RepoName, branch: &str, commit: &Sha) -> Result<()> {
        let look = async || match self.branch_head(repo, branch).await? {
            Some(head) if head == *commit => Ok(Some(IgnoredAny)),
            _ => Ok(None),
        };
        let reference = json!({ "ref": format!("refs/heads/{branch}"), "sha": commit });
        self.create(&format!("/repos/{repo}/git/refs"), &reference, look)
            .await?;
        Ok(())
    }

    pub async fn fast_forward(&self, repo: &RepoName, branch: &str, commit: &Sha) -> Result<()> {
        let route = format!("/repos/{repo}/git/refs/heads/{}", branch_path(branch));
        self.patch::<IgnoredAny>(&route, &json!({ "sha": commit, "force": false }))
            .await?;
        Ok(())
    }
}
