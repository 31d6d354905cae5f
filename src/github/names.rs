//! How GitHub names people, repositories and issues. It compares all of them without case.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::config::same_name;
use crate::env;

/// A moment by GitHub's clock. Never compare one with this machine's.
pub type Timestamp = chrono::DateTime<chrono::Utc>;

/// The web address of this GitHub, without a trailing slash.
pub fn server_url() -> String {
    match env::var("GITHUB_SERVER_URL") {
        Some(url) => url.trim_end_matches('/').to_owned(),
        None => "https://github.com".to_owned(),
    }
}

/// The name of an account. A bot's ends in `[bot]`.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub struct Login(String);

impl Login {
    pub fn new(login: impl Into<String>) -> Self {
        Self(login.into())
    }

    /// What GitHub shows for a deleted account.
    pub fn ghost() -> Self {
        Self::new("ghost")
    }

    /// The login of a bot whose name a person may have typed without the suffix.
    pub fn of_bot(name: &str) -> Self {
        Self(format!("{}[bot]", name.trim_end_matches("[bot]")))
    }

    pub fn is_bot(&self) -> bool {
        self.0.ends_with("[bot]")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl PartialEq for Login {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl fmt::Display for Login {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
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

    pub fn name(&self) -> &str {
        self.0.split('/').nth(1).unwrap_or_default()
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
        if let Some((repo, number)) = text.split_once('#')
            && let Ok(repo) = repo.parse()
            && let Ok(number) = number.parse()
        {
            return Ok(Self { repo, number });
        }
        Err(format!(
            "`{text}` is not an issue; expected OWNER/REPO#NUMBER"
        ))
    }
}

impl fmt::Display for IssueRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}#{}", self.repo, self.number)
    }
}
