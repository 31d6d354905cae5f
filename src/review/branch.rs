//! The commits that a clone has checked out, beyond some base. All of it runs git, and so blocks.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::diff::Diff;
use crate::error::invalid;
use crate::repo::{Commit, Project, git};

/// The first of these that exists is the base, unless one is named.
const USUAL_BASES: [&str; 5] = [
    "origin/HEAD",
    "origin/main",
    "origin/master",
    "main",
    "master",
];

pub struct LocalBranch {
    pub base_name: String,
    pub base: Arc<Commit>,
    pub head: Arc<Commit>,
    /// From the newest commit that both have, as in a pull request.
    pub diff: Diff,
    /// The commits' messages, oldest first.
    pub messages: String,
    pub has_uncommitted_changes: bool,
}

impl LocalBranch {
    /// `limit` is how much of the diff the model may see.
    pub fn read(base: Option<&str>, limit: usize) -> Result<Self> {
        let Some(head) = Project::offline(None)? else {
            return Err(invalid!("this clone has no commit to review yet"));
        };
        let base_name = match base {
            Some(name) => name,
            None => usual_base()?,
        };
        let Some(base) = Project::offline(Some(base_name))? else {
            return Err(invalid!("this clone has no commit `{base_name}`"));
        };
        let start = run(&["merge-base", &base.id, &head.id]).map_err(|_| {
            invalid!(
                "HEAD and `{base_name}` have no commit in common; if the clone is shallow, run \
                 `git fetch --unshallow`"
            )
        })?;
        let start = start.trim();
        // Unlike `git diff`, this takes no prefix, colour or program from the user's settings.
        let patch = run(&[
            "-c",
            "core.bigFileThreshold=2m",
            "diff-tree",
            "--patch",
            "--find-renames",
            start,
            &head.id,
            // The whole tree, from whichever folder.
            "--",
            ":/",
        ])?;
        let commits = format!("{start}..{}", head.id);
        let messages = run(&[
            "rev-list",
            "--reverse",
            "--no-merges",
            "--format=%B",
            &commits,
            "--",
        ])?;
        let status = run(&["--no-optional-locks", "status", "--porcelain", "-uno"]);
        Ok(Self {
            base_name: base_name.to_owned(),
            base,
            head,
            diff: Diff::of_git(&patch, limit)?,
            messages,
            // A bare clone has no status.
            has_uncommitted_changes: status.is_ok_and(|files| !files.is_empty()),
        })
    }
}

fn usual_base() -> Result<&'static str> {
    for name in USUAL_BASES {
        if run(&["rev-parse", "--verify", "--quiet", name]).is_ok() {
            return Ok(name);
        }
    }
    Err(invalid!(
        "name the base, as in `skflow review develop`: this clone has none of {}",
        USUAL_BASES.join(", ")
    ))
}

fn run(arguments: &[&str]) -> Result<String> {
    let output = git::run_as_user(Path::new("."), arguments)?;
    Ok(String::from_utf8_lossy(&output).into_owned())
}
