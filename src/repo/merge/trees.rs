//! What git says of two trees and their common ancestor, in a store that has no history and only
//! the blobs that were asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use super::markers::{OURS, THEIRS};
use crate::repo::git::{self, GitError};
use crate::repo::store::Store;
use crate::repo::{Mode, Sha};

/// The first whose `merge-tree` has `--stdin`, with which a conflict is no failure.
const LEAST_VERSION: (u32, u32) = (2, 39);

/// The commits of a merge.
#[derive(Clone, Debug)]
pub struct Sides {
    pub head: Sha,
    pub base: Sha,
    pub merge_base: Sha,
}

/// One path that differs between two trees.
pub struct Change {
    pub path: Vec<u8>,
    pub old: Option<(Mode, Sha)>,
    pub new: Option<(Mode, Sha)>,
}

impl Change {
    pub fn new_blob(&self) -> Option<&Sha> {
        self.new.as_ref().map(|(_, blob)| blob)
    }
}

/// What each side has at a path that conflicts.
#[derive(Default)]
pub struct Conflict {
    pub has_ancestor: bool,
    pub ours: Option<Mode>,
    pub theirs: Option<Mode>,
}

/// A merge that has conflicts.
pub struct Conflicted {
    pub commit: Sha,
    pub conflicts: BTreeMap<String, Conflict>,
}

pub fn check_version() -> Result<(), GitError> {
    git::require_version(LEAST_VERSION)
}

/// `None` for the zeros that stand for no file.
fn mode(octal: &str) -> Option<Mode> {
    let modes = [Mode::File, Mode::Executable, Mode::Link, Mode::Submodule];
    modes.into_iter().find(|mode| mode.octal() == octal)
}

fn unexpected() -> GitError {
    GitError("git's account of the merge cannot be read".into())
}

pub fn changes(store: &Store, from: &Sha, to: &Sha) -> Result<Vec<Change>, GitError> {
    let mut command = store.command(&["diff-tree", "-r", "-z", "--no-renames"]);
    command.args(["--ignore-submodules=none", "--end-of-options", from, to]);
    let output = git::run(&mut command, b"")?;
    // Each change is `:MODE MODE ID ID STATUS`, and then its path.
    let mut fields = output.split(|byte| *byte == 0);
    let mut changes = Vec::new();
    while let (Some(head), Some(path)) = (fields.next(), fields.next()) {
        let head = String::from_utf8_lossy(head);
        let words: Vec<&str> = head.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old, new, _] = words[..] else {
            return Err(unexpected());
        };
        changes.push(Change {
            path: path.to_vec(),
            old: mode(old_mode).map(|mode| (mode, Sha::new(old))),
            new: mode(new_mode).map(|mode| (mode, Sha::new(new))),
        });
    }
    Ok(changes)
}

fn paths(changes: &[Change]) -> BTreeSet<&[u8]> {
    changes.iter().map(|it| it.path.as_slice()).collect()
}

/// Whether both have changed one path, or one has changed a file where the other has a folder.
pub fn may_conflict(ours: &[Change], theirs: &[Change]) -> bool {
    for (one, other) in [(ours, paths(theirs)), (theirs, paths(ours))] {
        for Change { path, .. } in one {
            let mut ends = memchr::memchr_iter(b'/', path).chain([path.len()]);
            if ends.any(|end| other.contains(&path[..end])) {
                return true;
            }
        }
    }
    false
}

/// The blobs that git may read: those of the files that both have changed, and those among which it
/// looks for files that were moved.
pub fn blobs_to_merge<'a>(ours: &'a [Change], theirs: &'a [Change]) -> Vec<&'a str> {
    let mut blobs = BTreeSet::new();
    for (one, other) in [(ours, paths(theirs)), (theirs, paths(ours))] {
        let deletes = one.iter().any(|change| change.new.is_none());
        for change in one {
            let may_be_moved = deletes && (change.old.is_none() || change.new.is_none());
            if !may_be_moved && !other.contains(change.path.as_slice()) {
                continue;
            }
            for (mode, blob) in change.old.iter().chain(&change.new) {
                if *mode != Mode::Submodule {
                    blobs.insert(blob.as_str());
                }
            }
        }
    }
    blobs.into_iter().collect()
}

/// Git with none of this machine's settings, so that no merge driver of its user's runs.
fn command(store: &Store, arguments: &[&str]) -> Command {
    let settings = [
        "user.name=skflow",
        "user.email=skflow@localhost",
        "core.attributesFile=/dev/null",
        // With the ancestor's lines, a reader can tell what each side meant to change.
        "merge.conflictStyle=diff3",
        // A file that is new in a folder that the other side moved stays where it is.
        "merge.directoryRenames=false",
    ];
    let mut command = store.command(&[]);
    command.env("GIT_CONFIG_GLOBAL", "/dev/null");
    command.env("GIT_CONFIG_NOSYSTEM", "1");
    command.env("GIT_ATTR_NOSYSTEM", "1");
    for setting in settings {
        command.args(["-c", setting]);
    }
    command.args(arguments);
    command
}

fn commit(store: &Store, tree: &str, parents: &[&str]) -> Result<String, GitError> {
    let mut command = command(store, &["commit-tree", "-m", "Merge"]);
    for parent in parents {
        command.args(["-p", parent]);
    }
    git::line(command.arg(format!("{tree}^{{tree}}")), b"")
}

/// `None` if nothing conflicts.
pub fn merge(store: &Store, sides: &Sides) -> Result<Option<Conflicted>, GitError> {
    // The history between the three is not here, so git is given the shortest that would do.
    let ancestor = commit(store, &sides.merge_base, &[])?;
    let ours = commit(store, &sides.head, &[&ancestor])?;
    let theirs = commit(store, &sides.base, &[&ancestor])?;
    let branches =
        format!("create refs/heads/{OURS} {ours}\ncreate refs/heads/{THEIRS} {theirs}\n");
    git::run(
        &mut command(store, &["update-ref", "--stdin"]),
        branches.as_bytes(),
    )?;
    let output = git::run(
        &mut command(store, &["merge-tree", "--stdin", "--no-messages"]),
        format!("{OURS} {THEIRS}\n").as_bytes(),
    )?;

    // Whether it is clean, the tree, and `MODE ID STAGE\tPATH` for each side of each conflict.
    let output = String::from_utf8_lossy(&output);
    let mut fields = output.split('\0');
    let tree = match (fields.next(), fields.next()) {
        (Some("1"), _) => return Ok(None),
        (Some("0"), Some(tree)) => tree,
        _ => return Err(unexpected()),
    };
    let mut conflicts: BTreeMap<String, Conflict> = BTreeMap::new();
    for field in fields.take_while(|field| !field.is_empty()) {
        let (head, path) = field.split_once('\t').ok_or_else(unexpected)?;
        let conflict = conflicts.entry(path.to_owned()).or_default();
        match head.split(' ').collect::<Vec<_>>()[..] {
            [_, _, "1"] => conflict.has_ancestor = true,
            [octal, _, "2"] => conflict.ours = mode(octal),
            [octal, _, "3"] => conflict.theirs = mode(octal),
            _ => return Err(unexpected()),
        }
    }
    Ok(Some(Conflicted {
        commit: Sha::new(commit(store, tree, &[])?),
        conflicts,
    }))
}
