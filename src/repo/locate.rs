//! Finding the commit that may be trusted: the default branch's, whatever the workspace holds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::Commit;
use super::git::Git;
use crate::config::{Folder, Source, WORKFLOW_PATH};
use crate::{env, secrets};

/// What nearly every event reads, by the start of its path.
const STEERING_FILES: [&str; 4] = [".github/ai/", WORKFLOW_PATH, "AGENTS.md", "CLAUDE.md"];

/// A repository on GitHub.
#[derive(Clone)]
pub struct Origin {
    pub server_url: String,
    /// `OWNER/NAME`.
    pub name: String,
    pub default_branch: Option<String>,
}

/// Where a run's settings and code come from.
#[derive(Clone)]
pub struct Project {
    origin: Origin,
    /// Outside Actions, settings are read from the working copy, so that an edit can be tried before it is pushed.
    files: Arc<dyn Source>,
    commit: Option<Arc<Commit>>,
}

fn workspace() -> PathBuf {
    env::var("GITHUB_WORKSPACE").map_or_else(|| Folder::current().0, Into::into)
}

impl Origin {
    /// The trees of one branch or commit, without history and with only the steering files' contents.
    fn fetch(&self, revision: &str) -> Result<Commit> {
        let git = Git::for_remote(
            format!("{}/{}.git", self.server_url, self.name),
            secrets::from_env("GITHUB_TOKEN"),
        )?;
        git.fetch(&["--depth=1", "--filter=blob:none"], &[revision])?;
        let id = git
            .line(&["rev-parse", "FETCH_HEAD"])
            .context("the fetch brought no commit")?;
        let commit = Commit::open(Arc::new(git), id)?;
        commit.prefetch(&STEERING_FILES)?;
        Ok(commit)
    }

    /// One commit by its id: from the workspace if that has it, and fetched if not.
    pub fn commit(&self, id: &str) -> Result<Commit> {
        // An id names its content, so it does not matter whose clone this is.
        let present = Git::whole_clone_at(&workspace())
            .and_then(|git| Commit::open(Arc::new(git), id.to_owned()).ok());
        present.map_or_else(|| self.fetch(id), Ok)
    }

    /// The default branch's commit, where the runner tells it.
    fn announced_commit(&self) -> Option<String> {
        let on_default_branch =
            env::var("GITHUB_REF")?.strip_prefix("refs/heads/")? == self.default_branch.as_ref()?;
        env::var("GITHUB_SHA")
            .filter(|id| on_default_branch && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }

    /// The default branch in a clone of this repository. A fork's clone, or another project's, does not count.
    fn in_clone(&self, folder: &Path) -> Option<Commit> {
        let git = Git::whole_clone_at(folder)?;
        let branch = self.default_branch.as_deref().unwrap_or("HEAD");
        let reference = match git.line(&["config", "--get", "remote.origin.url"]) {
            Some(url) => {
                let path = url.to_lowercase().replace(':', "/");
                let is_ours = path
                    .trim_end_matches('/')
                    .trim_end_matches(".git")
                    .ends_with(&format!("/{}", self.name.to_lowercase()));
                is_ours.then(|| format!("refs/remotes/origin/{branch}"))?
            }
            None => format!("refs/heads/{branch}"),
        };
        let id = git.line(&["rev-parse", "--verify", "--quiet", &reference])?;
        Commit::open(Arc::new(git), id).ok()
    }

    /// A re-run keeps its first attempt's commit, while the usual reason for one is that the settings were mended since.
    fn for_re_run(&self) -> Option<Commit> {
        env::var("GITHUB_RUN_ATTEMPT").filter(|attempt| attempt != "1")?;
        self.fetch_default_branch()
            .inspect_err(|error| tracing::warn!("using the first attempt's files: {error:#}"))
            .ok()
    }

    fn fetch_default_branch(&self) -> Result<Commit> {
        self.fetch(
            &self
                .default_branch
                .as_ref()
                .map_or("HEAD".into(), |branch| format!("refs/heads/{branch}")),
        )
    }
}

impl Project {
    /// For work on an issue or a pull request of `origin`.
    pub fn open(origin: &Origin) -> Result<Self> {
        if env::in_actions() {
            let commit = match (origin.for_re_run(), origin.announced_commit()) {
                (Some(current), _) => current,
                (None, Some(id)) => origin.commit(&id)?,
                (None, None) => origin
                    .in_clone(&workspace())
                    .map_or_else(|| origin.fetch_default_branch(), Ok)?,
            };
            let commit = Arc::new(commit);
            return Ok(Self {
                origin: origin.clone(),
                files: commit.clone(),
                commit: Some(commit),
            });
        }
        let here = Folder::current();
        if let Some(commit) = origin.in_clone(&here.0) {
            return Ok(Self {
                origin: origin.clone(),
                files: Arc::new(here),
                commit: Some(Arc::new(commit)),
            });
        }
        let fetched = secrets::from_env("GITHUB_TOKEN").and_then(|_| {
            origin
                .fetch_default_branch()
                .inspect_err(|error| tracing::warn!("the model will not see the code: {error:#}"))
                .ok()
        });
        let commit = fetched.map(Arc::new);
        let files: Arc<dyn Source> = match &commit {
            Some(commit) if !here.0.join(".github/ai").exists() => commit.clone(),
            _ => Arc::new(here),
        };
        Ok(Self {
            origin: origin.clone(),
            files,
            commit,
        })
    }

    /// What is checked out in the working directory, if that is a repository with a commit.
    pub fn checked_out() -> Option<Arc<Commit>> {
        let git = Git::at(&Folder::current().0);
        let id = git.line(&["rev-parse", "--verify", "--quiet", "HEAD"])?;
        Commit::open(Arc::new(git), id).ok().map(Arc::new)
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    pub fn files(&self) -> &dyn Source {
        self.files.as_ref()
    }

    pub fn commit(&self) -> Option<&Arc<Commit>> {
        self.commit.as_ref()
    }
}
