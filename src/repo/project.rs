//! Which commit and which settings a run may trust: those of the repository that it works for,
//! whatever else the workspace holds.

use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::origin::{fetch_settings, in_workspace};
use super::store::Store;
use super::{Commit, Origin, Sha};
use crate::config::{Folder, Source};
use crate::error::invalid;
use crate::{env, secrets};

/// Where a run's settings and code come from.
#[derive(Clone)]
pub struct Project {
    origin: Origin,
    files: Arc<dyn Source>,
    /// The default branch. Only a local run without a token may have none.
    commit: Option<Arc<Commit>>,
}

impl Project {
    /// For work on an issue or a pull request of `origin`.
    pub fn open(origin: &Origin) -> Result<Self> {
        let project = Self::open_trees(origin)?;
        project.fetch_settings()?;
        Ok(project)
    }

    /// What [`Self::open`] gives, if this is a job whose workspace holds that.
    pub fn in_workspace(origin: &Origin) -> Option<Self> {
        if !env::in_actions() || is_re_run() {
            return None;
        }
        Some(Self::at(origin, in_workspace(&announced_commit(origin)?)?))
    }

    /// The first half of [`Self::open`], which learns the files' names.
    pub fn open_trees(origin: &Origin) -> Result<Self> {
        if env::in_actions() {
            Ok(Self::at(origin, default_branch_in_actions(origin)?))
        } else {
            Self::open_locally(origin)
        }
    }

    /// The second half. Without it, each file of settings would take a request of its own.
    pub fn fetch_settings(&self) -> Result<()> {
        match &self.commit {
            Some(commit) => Ok(fetch_settings(commit)?),
            None => Ok(()),
        }
    }

    fn at(origin: &Origin, commit: Commit) -> Self {
        let commit = Arc::new(commit);
        Self {
            origin: origin.clone(),
            files: commit.clone(),
            commit: Some(commit),
        }
    }

    /// In a clone of `origin`, settings come from the working copy, so that an edit can be tried
    /// before it is pushed. Anywhere else, they come from the server.
    fn open_locally(origin: &Origin) -> Result<Self> {
        let here = Folder::current();
        let store = Store::clone_at(&here.0);
        let clone = CloneSettings::read(&store);
        let has_token = secrets::from_env("GITHUB_TOKEN").is_some();
        let branch = origin.default_branch.as_deref().unwrap_or("HEAD");

        let reference = match clone.remotes.iter().find(|it| origin.is_at(&it.url)) {
            Some(remote) => format!("refs/remotes/{}/{branch}", remote.name),
            None if has_token => return Ok(Self::at(origin, origin.fetch_default_branch()?)),
            // Without a token nothing can be written, and this folder claims no other repository.
            None if clone.remotes.is_empty() => format!("refs/heads/{branch}"),
            None => {
                tracing::info!(
                    "this is no clone of {} and GITHUB_TOKEN is not set, so the default settings \
                     apply and the model sees no code",
                    origin.name
                );
                return Ok(Self {
                    origin: origin.clone(),
                    files: Arc::new(NoFiles),
                    commit: None,
                });
            }
        };
        let commit = match find_commit(&store, &reference) {
            Some(id) if !(store.is_partial_clone() && has_token) => Some(Commit::open(store, id)?),
            _ if has_token => Some(origin.fetch_default_branch()?),
            _ => None,
        };
        match commit {
            // A sparse working copy may lack the very file that protects a path.
            Some(commit) if clone.is_sparse => Ok(Self::at(origin, commit)),
            commit => Ok(Self {
                origin: origin.clone(),
                files: Arc::new(here),
                commit: commit.map(Arc::new),
            }),
        }
    }

    /// What is checked out in the working directory, if that is a repository with a commit.
    pub fn checked_out() -> Result<Option<Arc<Commit>>> {
        let store = Store::clone_at(&Folder::current().0);
        match find_commit(&store, "HEAD") {
            Some(id) => Ok(Some(Arc::new(Commit::open(store, id)?))),
            None => Ok(None),
        }
    }

    /// A commit of the clone that the working directory is in, read without the network. `None` if
    /// no revision is named and the clone has no commit yet.
    pub fn offline(revision: Option<&str>) -> Result<Option<Arc<Commit>>> {
        let (store, id) = Store::offline(Path::new("."), revision.unwrap_or("HEAD"))
            .map_err(|error| invalid!("run this in a clone of the repository: {error}"))?;
        match (id, revision) {
            (Some(id), _) => Ok(Some(Arc::new(Commit::open(store, id)?))),
            (None, Some(revision)) => Err(invalid!("this clone has no commit `{revision}`")),
            (None, None) => Ok(None),
        }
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

/// The workspace's branches are never asked: on a self-hosted runner they may be months old.
fn default_branch_in_actions(origin: &Origin) -> Result<Commit> {
    let Some(id) = announced_commit(origin) else {
        return origin.fetch_default_branch();
    };
    // A re-run is announced with its first attempt's commit, while the usual reason for one is
    // that the settings were mended since.
    if is_re_run() {
        match origin.fetch_default_branch() {
            Ok(commit) => return Ok(commit),
            Err(error) => tracing::warn!("using the first attempt's files: {error:#}"),
        }
    }
    origin.trees(&id)
}

fn is_re_run() -> bool {
    env::var("GITHUB_RUN_ATTEMPT").is_some_and(|attempt| attempt != "1")
}

/// The commit that the runner names, if this job runs on the default branch of `origin`.
fn announced_commit(origin: &Origin) -> Option<Sha> {
    let default_branch = format!("refs/heads/{}", origin.default_branch.as_ref()?);
    let id = env::var("GITHUB_SHA")?;
    if env::var("GITHUB_REPOSITORY")?.eq_ignore_ascii_case(&origin.name)
        && env::var("GITHUB_REF")? == default_branch
        && id.bytes().all(|byte| byte.is_ascii_hexdigit())
    {
        return Some(Sha::new(id));
    }
    None
}

fn find_commit(store: &Store, reference: &str) -> Option<Sha> {
    let id = store.line(&["rev-parse", "--verify", "--quiet", reference]);
    id.ok().map(Sha::new)
}

/// What a clone's git settings say of it. A folder that is no clone has none.
#[derive(Default)]
struct CloneSettings {
    remotes: Vec<NamedRemote>,
    is_sparse: bool,
}

struct NamedRemote {
    name: String,
    url: String,
}

impl CloneSettings {
    fn read(store: &Store) -> Self {
        let keys = r"^(remote\..*\.url|core\.sparsecheckout)$";
        let listing = store.line(&["config", "--get-regexp", keys]);
        let mut settings = Self::default();
        for line in listing.unwrap_or_default().lines() {
            let (key, value) = line.split_once(' ').unwrap_or((line, "true"));
            match key.strip_prefix("remote.") {
                Some(rest) => settings.remotes.push(NamedRemote {
                    name: rest.trim_end_matches(".url").to_owned(),
                    url: value.to_owned(),
                }),
                None => settings.is_sparse = value == "true",
            }
        }
        settings
    }
}

/// Leaves every setting at its default.
struct NoFiles;

impl Source for NoFiles {
    fn contents(&self, paths: &[&str]) -> Result<Vec<io::Result<Vec<u8>>>> {
        let absent = |_| Err(io::ErrorKind::NotFound.into());
        Ok(paths.iter().map(absent).collect())
    }

    fn file_names(&self, _folder: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
