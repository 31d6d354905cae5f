//! Merging the base into a branch that conflicts with it. Git does the merge in a temporary
//! repository, and the conflicts that it marks in files are left for a model to resolve.

pub mod markers;
mod trees;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, ensure};

pub use self::trees::Sides;
use self::trees::{Change, Conflict, Conflicted};
use super::origin::settings_files;
use super::store::Store;
use super::{
    Commit, Content, File, GitError, Mode, Origin, Overlay, Protection, Sha, TEXT_FILE_LIMIT,
    check_filters,
};
use crate::text::cut;

/// For all files that both sides changed, since their merged contents have to be uploaded.
const UPLOAD_LIMIT: usize = 30 << 20;

pub enum Merged {
    /// Nothing conflicts, so nothing is merged. This is the head.
    Needless(Commit),
    Conflicted(Merge),
}

/// Why a merge is left to a person.
#[derive(Debug, thiserror::Error)]
#[error(
    "the base cannot be merged into the branch, because {0}; merge it by hand, and then ask again"
)]
pub struct CannotMerge(String);

impl CannotMerge {
    fn of_file(path: &str, reason: &str) -> anyhow::Error {
        Self(format!("`{}` conflicts, and {reason}", cut(path, 200))).into()
    }
}

pub struct Merge {
    /// It exists only here, and its files hold the conflict markers.
    pub commit: Arc<Commit>,
    pub base: Sha,
    pub base_tree: Sha,
    /// The files with markers, and their text.
    marked: BTreeMap<String, String>,
    /// How `commit` differs from `base`. Only what the server has already is `Content::Stored`.
    from_base: BTreeMap<String, Option<File>>,
    /// Those of its paths that `base` lacks.
    added: BTreeSet<String>,
    /// The contents of the blobs that the merge has made.
    new_blobs: BTreeMap<Sha, Content>,
}

impl Origin {
    /// It fetches once, and a second time if both sides have changed one file. The error is a
    /// [`CannotMerge`] if only a person can go on.
    pub fn merge(&self, sides: &Sides) -> Result<Merged> {
        let others = [sides.base.as_str(), sides.merge_base.as_str()];
        let (store, _) = Store::fetch(self.remote()?, &sides.head, &others)?;
        merge_in(store, sides)
    }
}

fn merge_in(store: Store, sides: &Sides) -> Result<Merged> {
    let ours = trees::changes(&store, &sides.merge_base, &sides.head)?;
    let theirs = trees::changes(&store, &sides.merge_base, &sides.base)?;
    let mut outcome = None;
    if trees::may_conflict(&ours, &theirs) {
        store.fetch_blobs(&sides.head, &trees::blobs_to_merge(&ours, &theirs))?;
        let merged = trees::merge(&store, sides);
        if merged.is_err()
            && let Err(too_old) = trees::check_version()
        {
            return Err(CannotMerge(too_old.to_string()).into());
        }
        outcome = merged?;
    }
    let Some(Conflicted {
        commit: id,
        conflicts,
    }) = outcome
    else {
        let head = Commit::open(store, sides.head.clone())?;
        fetch_settings(&head)?;
        return Ok(Merged::Needless(head));
    };

    let base_tree = Sha::new(store.line(&["rev-parse", &format!("{}^{{tree}}", sides.base)])?);
    let from_base = trees::changes(&store, &sides.base, &id)?;
    let commit = Commit::open(store, id)?;
    fetch_settings(&commit)?;
    let mut merge = Merge {
        marked: marked_files(&commit, &conflicts)?,
        commit: Arc::new(commit),
        base: sides.base.clone(),
        base_tree,
        from_base: BTreeMap::new(),
        added: BTreeSet::new(),
        new_blobs: BTreeMap::new(),
    };
    merge.record(&from_base, &ours)?;
    Ok(Merged::Conflicted(merge))
}

/// The server would refuse a request for a blob that the merge made. Reading asks it only for those
/// that are not here.
fn fetch_settings(commit: &Commit) -> Result<()> {
    commit.read_all(&settings_files(commit), 0)?;
    Ok(())
}

fn marked_files(
    commit: &Commit,
    conflicts: &BTreeMap<String, Conflict>,
) -> Result<BTreeMap<String, String>> {
    if conflicts.is_empty() {
        return Err(CannotMerge("they conflict in a way that no file shows".into()).into());
    }
    let mut marked = BTreeMap::new();
    for (path, conflict) in conflicts {
        let refuse = |reason| Err(CannotMerge::of_file(path, reason));
        match (conflict.ours, conflict.theirs) {
            (Some(ours), Some(theirs)) if !ours.is_file() || !theirs.is_file() => {
                return refuse("it is a link or a submodule");
            }
            (Some(ours), Some(theirs)) if ours != theirs && !conflict.has_ancestor => {
                return refuse("only one side made it executable");
            }
            (Some(_), Some(_)) => {}
            _ => return refuse("one side has deleted, moved or replaced it"),
        }
        let Some(entry) = commit.entry(path) else {
            return refuse("its name is not UTF-8");
        };
        let bytes = commit.read(&entry.blob(), TEXT_FILE_LIMIT + 1)?;
        if bytes.len() as u64 > TEXT_FILE_LIMIT {
            return refuse("it is larger than 1 MB");
        }
        let text = match String::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => text,
            _ => return refuse("it is binary, or not UTF-8"),
        };
        if !markers::has_own(&text) {
            return refuse("git could not mark the conflict in it");
        }
        marked.insert(path.clone(), text);
    }
    Ok(marked)
}

impl Merge {
    /// Notes how the merge differs from the base, and reads the blobs that the server lacks.
    fn record(&mut self, from_base: &[Change], ours: &[Change]) -> Result<()> {
        let pushed: BTreeSet<&Sha> = ours.iter().filter_map(Change::new_blob).collect();
        let mut size = 0;
        for change in from_base {
            let Ok(path) = str::from_utf8(&change.path) else {
                return Err(CannotMerge("a changed file's name is not UTF-8".into()).into());
            };
            let Some(entry) = self.commit.entry(path) else {
                self.from_base.insert(path.to_owned(), None);
                continue;
            };
            if change.old.is_none() {
                self.added.insert(path.to_owned());
            }
            let blob = entry.blob();
            if entry.mode != Mode::Submodule && !pushed.contains(&blob) {
                let bytes = self.commit.read(&blob, UPLOAD_LIMIT as u64 + 1)?;
                size += bytes.len();
                if size > UPLOAD_LIMIT {
                    let reason = "the files that both have changed hold more than 30 MB";
                    return Err(CannotMerge(reason.into()).into());
                }
                self.new_blobs.insert(blob, Content::of(&bytes));
            }
            let file = self.uploadable(&entry.into());
            self.from_base.insert(path.to_owned(), Some(file));
        }
        Ok(())
    }

    fn uploadable(&self, file: &File) -> File {
        let mut file = file.clone();
        if let Content::Stored(blob) = &file.content
            && let Some(content) = self.new_blobs.get(blob)
        {
            file.content = content.clone();
        }
        file
    }

    pub fn marked_paths(&self) -> impl Iterator<Item = &str> {
        self.marked.keys().map(String::as_str)
    }

    /// Fails with [`CannotMerge`] unless the rules for writing let a model edit every marked file.
    pub fn check_resolvable(&self, protection: &Protection) -> Result<()> {
        let mut trial = Overlay::new(self.commit.clone());
        for (path, text) in &self.marked {
            if protection.admit(&self.commit, path).is_err() {
                return Err(CannotMerge::of_file(path, "it is protected"));
            }
            if trial.write(path, &format!("{text}\n")).is_err() {
                let reason = "the conflicts are more than one turn may change";
                return Err(CannotMerge::of_file(path, reason));
            }
            match check_filters(&trial, std::slice::from_ref(path)) {
                Ok(()) => {}
                Err(error) if error.is::<GitError>() => return Err(error),
                Err(_) => return Err(CannotMerge::of_file(path, "git stores it through a filter")),
            }
        }
        Ok(())
    }

    /// The files in which a marker is left after the `edits` to [`Self::commit`].
    pub fn unresolved(&self, edits: &Overlay) -> Result<Vec<String>> {
        // A marked file may have been moved or copied.
        let paths: BTreeSet<&String> = self.marked.keys().chain(edits.changes().keys()).collect();
        let mut unresolved = Vec::new();
        for path in paths {
            let Some(file) = edits.get(path) else {
                continue;
            };
            let bytes = edits.bytes(&file, 2 * TEXT_FILE_LIMIT)?;
            let text = String::from_utf8_lossy(&bytes);
            let source = edits.source(path).map_or(path.as_str(), |it| it.path);
            let is_unresolved = match self.marked.get(source) {
                Some(marked) => markers::any_left(marked, &text),
                None => markers::has_own(&text),
            };
            if is_unresolved {
                unresolved.push(path.clone());
            }
        }
        Ok(unresolved)
    }

    /// What turns the base's tree into the merge with the `edits`. Those are few files, however far
    /// the base has moved. It fails while a marker is left.
    pub fn resolved(&self, edits: &Overlay) -> Result<BTreeMap<String, Option<File>>> {
        let unresolved = self.unresolved(edits)?;
        ensure!(
            unresolved.is_empty(),
            "conflict markers are left in `{}`, so nothing was committed",
            cut(&unresolved.join("`, `"), 1_000)
        );
        let mut changes = self.from_base.clone();
        for (path, file) in edits.changes() {
            // GitHub refuses to delete what a tree does not have.
            if file.is_none() && self.added.contains(path) {
                changes.remove(path);
            } else {
                changes.insert(path.clone(), file.as_ref().map(|it| self.uploadable(it)));
            }
        }
        Ok(changes)
    }
}

#[cfg(test)]
mod tests;
