//! Files that git stores through a filter, such as Git LFS or git-crypt.
//!
//! Their blobs are pointers or ciphertext, which only that filter can make, and skflow runs none.
//! So such a file can be deleted, or moved within its filter, but never written.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use anyhow::{Result, bail};

use super::git::{self, GitError};
use super::paths::folders_of;
use super::store::scratch_repository;
use super::{Content, Overlay, TEXT_FILE_LIMIT};

const ATTRIBUTES: &str = ".gitattributes";

/// Fails if the latest change, which was to the paths in `touched`, leaves a file with content
/// that does not fit its filter.
pub fn check_filters(overlay: &Overlay, touched: &[String]) -> Result<()> {
    let is_attributes = |path: &String| path.rsplit('/').next() == Some(ATTRIBUTES);
    let paths = if touched.iter().any(is_attributes) {
        overlay.paths("")
    } else {
        touched.iter().map(String::as_str).collect()
    };

    let mut written = Vec::new();
    let mut stored = Vec::new();
    let mut sources = Vec::new();
    for path in paths {
        let Some(file) = overlay.get(path) else {
            continue;
        };
        match (file.content, overlay.source(path)) {
            (Content::Stored(_), Some(source)) => {
                stored.push(path);
                sources.push(source.path);
            }
            _ => written.push(path),
        }
    }

    for (path, filter) in written.iter().zip(filters(overlay, &written)?) {
        if let Some(filter) = filter {
            bail!(
                "git stores `{path}` through the filter `{filter}`, which cannot run here; say in \
                 your answer what a person should write there"
            );
        }
    }
    let before = filters(&Overlay::new(overlay.base.clone()), &sources)?;
    let after = filters(overlay, &stored)?;
    for (index, path) in stored.iter().enumerate() {
        if before[index] != after[index]
            && let Some(filter) = before[index].as_ref().or(after[index].as_ref())
        {
            bail!(
                "that would take `{path}` into or out of git's filter `{filter}`, which cannot \
                 run here; say in your answer what a person should do"
            );
        }
    }
    Ok(())
}

/// The filter of each path.
fn filters(overlay: &Overlay, paths: &[&str]) -> Result<Vec<Option<String>>, GitError> {
    let mut filters = Vec::new();
    for value in overlay.attribute("filter", paths)? {
        filters.push(match value.as_str() {
            "unspecified" | "unset" | "set" | "" => None,
            _ => Some(value),
        });
    }
    Ok(filters)
}

impl Overlay {
    /// The value of a git attribute for each path: `set`, `unset`, `unspecified` or a word.
    ///
    /// Git is asked, in a scratch repository that holds only the attribute files, since their
    /// patterns and macros have rules of their own.
    pub fn attribute(&self, name: &str, paths: &[&str]) -> Result<Vec<String>, GitError> {
        let files = attribute_files(self, paths)?;
        let names_it = |bytes: &[u8]| memchr::memmem::find(bytes, name.as_bytes()).is_some();
        if !files.iter().any(|(_, bytes)| names_it(bytes)) {
            return Ok(vec!["unspecified".to_owned(); paths.len()]);
        }

        let scratch = scratch_repository(&[])?;
        for (path, bytes) in files {
            let file = scratch.path().join(path);
            std::fs::create_dir_all(file.parent().unwrap_or(scratch.path()))?;
            std::fs::write(file, bytes)?;
        }
        let mut command = git::command(scratch.path());
        // Only the repository's own attributes count, not this machine's.
        command.env("GIT_ATTR_NOSYSTEM", "1");
        command.args(["-c", "core.attributesFile=/dev/null"]);
        command.args(["check-attr", "--stdin", "-z", name]);
        let output = git::run(&mut command, (paths.join("\0") + "\0").as_bytes())?;

        // Each answer has three fields: the path, the attribute and its value.
        let output = String::from_utf8_lossy(&output);
        let values = output.split('\0').skip(2).step_by(3);
        let values: Vec<String> = values.map(str::to_owned).collect();
        if values.len() != paths.len() {
            return Err(GitError(format!("git did not name every file's {name}")));
        }
        Ok(values)
    }
}

/// The attribute files that can apply to `paths`, each with its content.
fn attribute_files(overlay: &Overlay, paths: &[&str]) -> Result<Vec<(String, Vec<u8>)>, GitError> {
    let mut folders = BTreeSet::new();
    for path in paths {
        folders.insert("");
        folders.extend(folders_of(path));
    }
    let mut files = Vec::new();
    for folder in folders {
        // A crafted tree must not lead the write out of the scratch folder.
        let mut parts = Path::new(folder).components();
        if !parts.all(|part| matches!(part, Component::Normal(_))) {
            continue;
        }
        let path = match folder {
            "" => ATTRIBUTES.to_owned(),
            _ => format!("{folder}/{ATTRIBUTES}"),
        };
        if let Some(file) = overlay.get(&path)
            && file.mode.is_file()
        {
            files.push((path, overlay.bytes(&file, TEXT_FILE_LIMIT)?));
        }
    }
    Ok(files)
}
