//! Where a commit's objects are: in a clone, or in a temporary repository that fetches them when
//! they are needed. No working tree is ever read, so nothing untracked can be reached.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Sha;
use super::fetch::{self, Remote};
use super::git::{self, GitError};
use super::leftovers::Scratch;

/// Git would otherwise map whole packs, keep 96 MB of older versions, and hold a blob of any size
/// in memory.
const MEMORY_LIMITS: [&str; 4] = [
    "core.bigFileThreshold=2m",
    "core.deltaBaseCacheLimit=4m",
    "core.packedGitLimit=16m",
    "core.packedGitWindowSize=2m",
];

pub struct Store {
    folder: PathBuf,
    kind: Kind,
}

/// Each lock also keeps two fetches from running at once.
enum Kind {
    WholeClone,
    /// A clone made with `--filter`. Left to itself, git would make a request for each blob that
    /// it lacks. Which those are is asked when it first matters.
    PartialClone {
        lacking: Mutex<Option<BTreeSet<String>>>,
    },
    /// A clone of either kind that must not use the network, and so does without what it lacks.
    Offline {
        lacking: BTreeSet<String>,
    },
    Temporary {
        remote: Remote,
        /// Those that came from the server, which does not know a merge that was made here.
        commits: Vec<String>,
        has_small_blobs: Mutex<bool>,
        /// The blobs that [`Store::fetch_many`] has still to ask for. It has a lock of its own, so
        /// that reading one file does not wait for thousands.
        lacking: Mutex<Option<BTreeSet<String>>>,
        _scratch: Scratch,
    },
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn holds_promisor_pack(packs: &Path) -> bool {
    let Ok(files) = packs.read_dir() else {
        return false;
    };
    files
        .flatten()
        .any(|file| file.path().extension().is_some_and(|end| end == "promisor"))
}

impl Store {
    /// The clone that `folder` is in. If it is in none, every command fails.
    pub fn clone_at(folder: &Path) -> Self {
        let mut store = Self {
            folder: folder.to_owned(),
            kind: Kind::WholeClone,
        };
        if store.has_promisor_pack() {
            store.kind = Kind::PartialClone {
                lacking: Mutex::new(None),
            };
        }
        store
    }

    /// The clone that `folder` is in, bare or not, for reading without the network. It also names
    /// the commit that `revision` stands for, if there is one.
    pub fn offline(folder: &Path, revision: &str) -> Result<(Self, Option<Sha>), GitError> {
        let mut store = Self {
            folder: folder.to_owned(),
            kind: Kind::Offline {
                lacking: BTreeSet::new(),
            },
        };
        let packs = folder.join(store.line(&["rev-parse", "--git-path", "objects/pack"])?);
        let commit = format!("{revision}^{{commit}}");
        let commit = store.line(&["rev-parse", "--verify", "--end-of-options", &commit]);
        let commit = commit.ok().map(Sha::new);
        if let Some(commit) = &commit
            && holds_promisor_pack(&packs)
        {
            store.kind = Kind::Offline {
                lacking: store.lacking_objects(commit)?,
            };
        }
        Ok((store, commit))
    }

    fn has_promisor_pack(&self) -> bool {
        let mut packs = self.folder.join(".git/objects/pack");
        // A linked worktree, a submodule and a bare clone keep them elsewhere.
        if !packs.is_dir()
            && (self.folder.join(".git").is_file() || self.folder.join("objects").is_dir())
            && let Ok(place) = self.line(&["rev-parse", "--git-path", "objects/pack"])
        {
            packs = self.folder.join(place);
        }
        holds_promisor_pack(&packs)
    }

    pub fn is_partial_clone(&self) -> bool {
        matches!(self.kind, Kind::PartialClone { .. })
    }

    pub fn is_temporary(&self) -> bool {
        matches!(self.kind, Kind::Temporary { .. })
    }

    /// Fetches the trees of a branch or a commit, without history or blobs, and names the commit.
    /// `others` are the ids of further commits, which come in the same request.
    pub fn fetch(remote: Remote, revision: &str, others: &[&str]) -> Result<(Self, Sha), GitError> {
        let start = |hash: &str| -> Result<Scratch, GitError> {
            let scratch = scratch_repository(&["--bare", &format!("--object-format={hash}")])?;
            let options = ["--depth=1", "--filter=blob:none"];
            remote.fetch(scratch.path(), &options, &[&[revision], others].concat())?;
            Ok(scratch)
        };
        let is_id =
            matches!(revision.len(), 40 | 64) && revision.bytes().all(|it| it.is_ascii_hexdigit());
        // Both sides must use the same hash, and only an id or the server's refusal tells which.
        let is_sha256_id = is_id && revision.len() == 64;
        let scratch = match start(if is_sha256_id { "sha256" } else { "sha1" }) {
            Err(error) if error.0.contains("server sha256") => start("sha256")?,
            started => started?,
        };
        let commit = if is_id {
            revision.to_ascii_lowercase()
        } else {
            let mut name_it = git::command(scratch.path());
            git::line(
                name_it.args(["--git-dir=.", "rev-parse", "FETCH_HEAD"]),
                b"",
            )?
        };
        let mut commits = vec![commit.clone()];
        commits.extend(others.iter().map(|id| (*id).to_owned()));
        let store = Self {
            folder: scratch.path().to_owned(),
            kind: Kind::Temporary {
                remote,
                commits,
                has_small_blobs: Mutex::new(false),
                lacking: Mutex::new(None),
                _scratch: scratch,
            },
        };
        Ok((store, Sha::new(commit)))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = git::command(&self.folder);
        match self.kind {
            // With `safe.bareRepository=explicit`, git opens a bare repository only by name.
            Kind::Temporary { .. } => command.arg("--git-dir=."),
            // In a container the workspace belongs to another user. Reading objects runs none of
            // its hooks.
            _ => command.args(["-c", "safe.directory=*"]),
        };
        if let Kind::Offline { .. } = self.kind {
            // The user has chosen this folder, and no transport may run for it.
            command.args(["-c", "safe.bareRepository=all"]);
            command.env("GIT_ALLOW_PROTOCOL", "");
        }
        for setting in MEMORY_LIMITS {
            command.args(["-c", setting]);
        }
        command.arg("--no-replace-objects").args(arguments);
        command
    }

    pub fn line(&self, arguments: &[&str]) -> Result<String, GitError> {
        git::line(&mut self.command(arguments), b"")
    }

    /// Brings these blobs of `commit` here, in one request at most.
    pub fn fetch_blobs(&self, commit: &Sha, blobs: &[&str]) -> Result<(), GitError> {
        if blobs.is_empty() {
            return Ok(());
        }
        match &self.kind {
            Kind::WholeClone | Kind::Offline { .. } => Ok(()),
            Kind::PartialClone { .. } => self.fetch_many(commit, blobs),
            Kind::Temporary {
                remote,
                has_small_blobs,
                ..
            } => {
                let _one_at_a_time = lock(has_small_blobs);
                remote.fetch(&self.folder, &fetch::BY_ID, blobs)
            }
        }
    }

    /// As [`Self::fetch_blobs`], for many blobs of which some may be here already.
    pub fn fetch_many(&self, commit: &Sha, blobs: &[&str]) -> Result<(), GitError> {
        let (Kind::PartialClone { lacking } | Kind::Temporary { lacking, .. }) = &self.kind else {
            return Ok(());
        };
        let mut known = lock(lacking);
        let lacking = match &mut *known {
            Some(lacking) => lacking,
            None => known.insert(self.lacking_objects(commit)?),
        };
        let mut wanted = blobs.to_vec();
        wanted.retain(|blob| lacking.contains(*blob));
        if wanted.is_empty() {
            return Ok(());
        }
        match &self.kind {
            Kind::Temporary { remote, .. } => remote.fetch(&self.folder, &fetch::BY_ID, &wanted)?,
            _ => fetch::fill_clone(&self.folder, &wanted)?,
        }
        for blob in wanted {
            lacking.remove(blob);
        }
        Ok(())
    }

    /// Whether this is a blob that is not here and will not be fetched.
    pub fn does_without(&self, blob: &str) -> bool {
        matches!(&self.kind, Kind::Offline { lacking } if lacking.contains(blob))
    }

    fn lacking_objects(&self, commit: &Sha) -> Result<BTreeSet<String>, GitError> {
        let list = ["rev-list", "--objects", "--no-walk", "--missing=print"];
        let listing = git::line(self.command(&list).args(["--quiet", commit.as_str()]), b"")?;
        let ids = listing.lines().filter_map(|line| line.strip_prefix('?'));
        Ok(ids.map(str::to_owned).collect())
    }

    /// Brings at least those of `blobs` here that have `limit` bytes or fewer, in one request at
    /// most. All calls must give the same limit.
    pub fn fetch_small_blobs<'a>(
        &self,
        commit: &Sha,
        blobs: impl Iterator<Item = &'a str>,
        limit: u64,
    ) -> Result<(), GitError> {
        match &self.kind {
            Kind::WholeClone | Kind::Offline { .. } => Ok(()),
            // Asking by size takes `--depth`, which would cut off the user's history.
            Kind::PartialClone { .. } => self.fetch_blobs(commit, &blobs.collect::<Vec<_>>()),
            Kind::Temporary {
                remote,
                commits,
                has_small_blobs,
                ..
            } => {
                let mut has_small_blobs = lock(has_small_blobs);
                if !*has_small_blobs {
                    // With `--depth`, git asks the server even for a commit that it has.
                    let filter = format!("--filter=blob:limit={}", limit + 1);
                    let commits: Vec<&str> = commits.iter().map(String::as_str).collect();
                    remote.fetch(&self.folder, &["--depth=1", &filter], &commits)?;
                    *has_small_blobs = true;
                }
                Ok(())
            }
        }
    }

    /// The first `limit` bytes of each of these blobs of `commit`, fetched if need be.
    pub fn read(&self, commit: &Sha, blobs: &[&str], limit: u64) -> Result<Vec<Vec<u8>>, GitError> {
        if self.is_partial_clone() {
            self.fetch_blobs(commit, blobs)?;
        }
        let mut contents = self.read_present(blobs, limit)?;
        let mut absent = Vec::new();
        for (blob, content) in blobs.iter().zip(&contents) {
            if content.is_none() {
                absent.push(*blob);
            }
        }
        if !absent.is_empty() {
            self.fetch_blobs(commit, &absent)?;
            contents = self.read_present(blobs, limit)?;
        }
        let all: Option<_> = contents.into_iter().collect();
        all.ok_or_else(|| GitError("the git server left out files that it was asked for".into()))
    }

    fn read_present(&self, blobs: &[&str], limit: u64) -> Result<Vec<Option<Vec<u8>>>, GitError> {
        let mut contents = vec![None; blobs.len()];
        self.stream(blobs, |index, _, content| {
            let bytes = contents[index].insert(Vec::new());
            content.take(limit).read_to_end(bytes)?;
            // The rest of the last blob need not be read.
            Ok(index + 1 < blobs.len())
        })?;
        Ok(contents)
    }
}

/// An empty repository in a temporary folder. `options` are those of `git init`.
pub fn scratch_repository(options: &[&str]) -> Result<Scratch, GitError> {
    let scratch = Scratch::new()
        .map_err(|error| GitError(format!("cannot make a temporary folder: {error}")))?;
    let mut command = git::command(scratch.path());
    command.args(["init", "--quiet", "--template="]);
    if let Err(error) = git::run(command.args(options), b"") {
        git::check_version()?;
        return Err(error);
    }
    Ok(scratch)
}
