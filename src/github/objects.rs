//! The parts of GitHub's objects that skflow reads. Nearly every field has a default, because
//! payloads may be trimmed and a deleted user is `null`.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Labels, Login, RepoName, Timestamp, server_url};
use crate::config::or_default;
use crate::repo::{Origin, Sha};

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub login: Login,
    #[serde(default, rename = "type")]
    kind: String,
}

impl User {
    pub fn named(login: Login) -> Self {
        Self {
            login,
            kind: String::new(),
        }
    }

    /// Copilot is a bot whose login does not say so.
    pub fn is_bot(&self) -> bool {
        self.kind == "Bot" || self.login.is_bot()
    }
}

impl Default for User {
    fn default() -> Self {
        Self::named(Login::ghost())
    }
}

/// An issue, or a pull request seen as one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    #[serde(deserialize_with = "or_default")]
    pub body: String,
    pub state: Option<String>,
    pub state_reason: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    #[serde(deserialize_with = "or_default")]
    pub author_association: String,
    pub labels: Labels,
    pub html_url: String,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    /// The issues API marks a pull request with this field.
    pub pull_request: Option<IgnoredAny>,
    /// A pull request's own object has this one instead.
    pub head: Option<IgnoredAny>,
}

impl Issue {
    pub fn is_open(&self) -> bool {
        self.state.as_deref() != Some("closed")
    }

    pub fn is_pull_request(&self) -> bool {
        self.pull_request.is_some() || self.head.is_some()
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Comment {
    pub id: u64,
    #[serde(deserialize_with = "or_default")]
    pub body: String,
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    #[serde(deserialize_with = "or_default")]
    pub author_association: String,
    pub html_url: String,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
}

impl Comment {
    pub fn changed_at(&self) -> Option<Timestamp> {
        self.updated_at.max(self.created_at)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Pull {
    pub number: u64,
    /// Its name in GraphQL.
    pub node_id: String,
    pub state: String,
    pub merged_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    pub draft: bool,
    /// Unknown in a list, and for some seconds after each push to either side.
    pub mergeable: Option<bool>,
    #[serde(deserialize_with = "or_default")]
    pub body: String,
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    pub labels: Labels,
    pub html_url: String,
    pub head: PullSide,
    pub base: PullSide,
}

impl Pull {
    /// A merged pull request is a closed one.
    pub fn is_open(&self) -> bool {
        self.state != "closed"
    }

    /// Only people who can write have a branch in the repository itself.
    pub fn is_from_fork(&self) -> bool {
        match (&self.head.repo, &self.base.repo) {
            (Some(head), Some(base)) => head.id != base.id,
            _ => true,
        }
    }
}

/// The head or the base of a pull request.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct PullSide {
    #[serde(rename = "ref")]
    pub name: String,
    pub sha: Sha,
    /// Absent once a fork is deleted.
    pub repo: Option<SideRepository>,
}

/// The repository of a pull request's side. It is no [`Repository`], because in some events that
/// has a number for `pushed_at`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct SideRepository {
    pub id: u64,
    pub default_branch: Option<String>,
    /// The last push to any of its branches.
    pub pushed_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Repository {
    pub id: u64,
    pub full_name: String,
    pub default_branch: Option<String>,
    pub private: Option<bool>,
    pub archived: bool,
    pub has_issues: Option<bool>,
}

impl Repository {
    /// Where git finds it. An event may lack the name, so that is given apart.
    pub fn origin(&self, name: &RepoName) -> Origin {
        Origin {
            server_url: server_url(),
            name: name.to_string(),
            default_branch: self.default_branch.clone(),
        }
    }
}
