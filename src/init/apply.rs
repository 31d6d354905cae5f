//! Makes a plan's changes: all of them, or none.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::plan::Change;
use crate::files::{self, Draft};

/// A change that has been made, and can be taken back.
enum Made {
    Moved { from: PathBuf, to: PathBuf },
    Created(PathBuf),
}

pub fn apply(root: &Path, changes: &[Change]) -> Result<()> {
    let mut made = Vec::new();
    let Err(cause) = make(root, changes, &mut made) else {
        return Ok(());
    };
    for change in made.into_iter().rev() {
        let undone = match change {
            Made::Moved { from, to } => rename(&to, &from),
            Made::Created(path) => files::remove(&path),
        };
        if let Err(error) = undone {
            bail!("{cause:#}. Some changes remain, which `git status` shows: {error:#}");
        }
    }
    Err(cause.context("nothing was changed"))
}

fn make(root: &Path, changes: &[Change], made: &mut Vec<Made>) -> Result<()> {
    let mut replacements = Vec::new();
    for change in changes {
        let path = root.join(change.path());
        match change {
            Change::SetAside { to, .. } => {
                let to = root.join(to);
                rename(&path, &to)?;
                made.push(Made::Moved { from: path, to });
            }
            Change::Create { content, .. } => {
                let folder = path.parent().unwrap_or(root);
                fs::create_dir_all(folder).with_context(|| files::cannot_write(&path))?;
                if !Draft::new(&path, content)?.create()? {
                    bail!("{} exists", change.path());
                }
                made.push(Made::Created(path));
            }
            Change::EditSettings { content, .. } => replacements.push(Draft::new(&path, content)?),
        }
    }
    // A replacement cannot be taken back, so it comes last.
    for draft in replacements {
        draft.replace()?;
    }
    Ok(())
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).with_context(|| format!("cannot move {}", from.display()))
}
