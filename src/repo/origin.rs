//! A repository on GitHub, and getting one of its commits.

use std::path::PathBuf;

use anyhow::Result;

use super::fetch::Remote;
use super::store::Store;
use super::{Commit, Entry, GitError, Mode, Sha};
use crate::config::{Folder, WORKFLOW_PATH};
use crate::error::invalid;
use crate::{env, secrets};

/// What nearly every event reads, by the start of its path. It is fetched in one request.
const READ_FIRST: [&str; 6] = [
    ".github/ai/",
    WORKFLOW_PATH,
    "AGENTS.md",
    "CLAUDE.md",
    ".github/copilot-instructions.md",
    ".gitattributes",
];
/// For each of those. Any further file is fetched when it is read.
const READ_FIRST_LIMIT: usize = 100;

#[derive(Clone)]
pub struct Origin {
    pub server_url: String,
    /// `OWNER/NAME`.
    pub name: String,
    pub default_branch: Option<String>,
}

impl Origin {
    /// One commit by its id: from the workspace if that has it, and fetched if not.
    pub fn commit(&self, id: &Sha) -> Result<Commit> {
        let commit = self.trees(id)?;
        fetch_settings(&commit)?;
        Ok(commit)
    }

    /// As [`Self::commit`], without fetching any file yet.
    pub(super) fn trees(&self, id: &Sha) -> Result<Commit> {
        match in_workspace(id) {
            Some(commit) => Ok(commit),
            None => self.fetch(id.as_str()),
        }
    }

    /// The default branch as the server has it now, without any file yet.
    pub(super) fn fetch_default_branch(&self) -> Result<Commit> {
        match &self.default_branch {
            Some(branch) => self.fetch(&format!("refs/heads/{branch}")),
            None => self.fetch("HEAD"),
        }
    }

    pub(super) fn remote(&self) -> Result<Remote> {
        if env::var("GITHUB_SERVER_URL").is_none() {
            check_default_server(&self.server_url, env::var("GITHUB_API_URL").as_deref())?;
        }
        Ok(Remote {
            url: format!("{}/{}.git", self.server_url, self.name),
            token: secrets::from_env("GITHUB_TOKEN"),
        })
    }

    fn fetch(&self, revision: &str) -> Result<Commit> {
        let (store, id) = Store::fetch(self.remote()?, revision, &[])?;
        Ok(Commit::open(store, id)?)
    }

    /// Whether a remote's URL names this repository. Its host says nothing, since ssh lets people
    /// give a host any alias.
    pub(super) fn is_at(&self, url: &str) -> bool {
        let url = url.to_lowercase().replace(':', "/");
        let path = url.trim_end_matches('/').trim_end_matches(".git");
        path.ends_with(&format!("/{}", self.name.to_lowercase()))
    }
}

/// An id names its content, so it does not matter whose clone the workspace is. A partial one is of
/// no use, since it may no longer have the credentials to fetch what it lacks.
pub(super) fn in_workspace(id: &Sha) -> Option<Commit> {
    let workspace = match env::var("GITHUB_WORKSPACE") {
        Some(folder) => PathBuf::from(folder),
        None => Folder::current().0,
    };
    // As in a job without a checkout step, which need not start git to learn that.
    if workspace
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_none())
    {
        return None;
    }
    let clone = Store::clone_at(&workspace);
    if clone.is_partial_clone() {
        return None;
    }
    Commit::open(clone, id.clone()).ok()
}

/// Gives a commit that was fetched the files of [`READ_FIRST`].
pub(super) fn fetch_settings(commit: &Commit) -> Result<(), GitError> {
    if !commit.is_fetched() {
        return Ok(());
    }
    commit.prefetch(&settings_files(commit))
}

/// The files of [`READ_FIRST`] that a commit has.
pub(super) fn settings_files(commit: &Commit) -> Vec<Entry<'_>> {
    let mut files = Vec::new();
    for prefix in READ_FIRST {
        files.extend(commit.entries(prefix).take(READ_FIRST_LIMIT));
    }
    files.retain(|entry| entry.mode != Mode::Submodule);
    files
}

/// A token for another server's API must not be sent to github.com just because that is the
/// default.
fn check_default_server(server_url: &str, api_url: Option<&str>) -> Result<()> {
    if let Some(api_url) = api_url
        && api_url.trim_end_matches('/') != "https://api.github.com"
        && server_url == "https://github.com"
    {
        return Err(invalid!(
            "GITHUB_API_URL names a server of its own; set GITHUB_SERVER_URL too, so that skflow \
             can fetch the repository from there"
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::check_default_server;

    #[test]
    fn an_enterprise_servers_token_is_not_sent_to_the_default_server() {
        let default = "https://github.com";
        assert!(check_default_server(default, Some("https://git.example/api/v3")).is_err());
        assert!(check_default_server(default, Some("https://api.github.com/")).is_ok());
        assert!(check_default_server(default, None).is_ok());
    }
}
