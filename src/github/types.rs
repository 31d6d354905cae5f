//! The parts of GitHub's objects that skflow reads. They take trimmed payloads and deleted users in their stride.

use std::fmt;
use std::str::FromStr;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::Labels;
use crate::config::{or_default, same_name};
use crate::repo::Origin;

/// A moment by GitHub's clock. Never compare one with this machine's.
pub type Timestamp = chrono::DateTime<chrono::Utc>;

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub login: String,
    #[serde(default, rename = "type")]
    kind: String,
}

impl User {
    pub fn is(&self, login: &str) -> bool {
        same_name(&self.login, login)
    }

    pub fn is_bot(&self) -> bool {
        self.kind == "Bot" || self.login.ends_with("[bot]")
    }
}

/// GitHub shows a deleted account as `ghost`.
impl Default for User {
    fn default() -> Self {
        Self {
            login: "ghost".into(),
            kind: "User".into(),
        }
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
    pub labels: Labels,
    pub html_url: String,
    pub updated_at: Option<Timestamp>,
    pull_request: Option<IgnoredAny>,
    head: Option<IgnoredAny>,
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
    pub state: String,
    pub draft: bool,
    #[serde(deserialize_with = "or_default")]
    pub body: String,
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    pub labels: Labels,
    pub html_url: String,
    pub head: Branch,
    pub base: Branch,
}

/// One side of a pull request.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Branch {
    #[serde(rename = "ref")]
    pub name: String,
    pub sha: String,
    /// Absent once a fork is deleted.
    pub repo: Option<Repository>,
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
            server_url: super::server_url(),
            name: name.to_string(),
            default_branch: self.default_branch.clone(),
        }
    }
}

/// `OWNER/NAME`, safe to put in a URL. It compares without case.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RepoName(String);

impl RepoName {
    pub fn owner(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    pub fn issue(&self, number: u64) -> IssueRef {
        IssueRef {
            repo: self.clone(),
            number,
        }
    }
}

impl PartialEq for RepoName {
    fn eq(&self, other: &Self) -> bool {
        same_name(&self.0, &other.0)
    }
}

impl FromStr for RepoName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let is_part = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        match name.split_once('/') {
            Some((owner, repo)) if is_part(owner) && is_part(repo) && name.len() <= 140 => {
                Ok(Self(name.to_owned()))
            }
            _ => Err(format!("`{name}` is not a repository; expected OWNER/NAME")),
        }
    }
}

impl TryFrom<String> for RepoName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// `OWNER/NAME#N`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IssueRef {
    pub repo: RepoName,
    pub number: u64,
}

impl IssueRef {
    pub fn route(&self) -> String {
        format!("/repos/{}/issues/{}", self.repo, self.number)
    }
}

impl FromStr for IssueRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = text.split_once('#').and_then(|(repo, number)| {
            Some(repo.parse::<RepoName>().ok()?.issue(number.parse().ok()?))
        });
        parsed.ok_or_else(|| format!("`{text}` is not an issue; expected OWNER/REPO#NUMBER"))
    }
}

impl fmt::Display for IssueRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}#{}", self.repo, self.number)
    }
}
