//! The maintainers' guides for agents. They instruct the model, so they come from the default
//! branch, whichever commit the tools read.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use super::view;
use crate::config::Source;
use crate::markdown::{fence, prose, visible};
use crate::repo::Commit;
use crate::text::{Fingerprint, cut, decode, one_line};

const ROOT_GUIDES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md"];
const FOLDER_GUIDE: &str = "AGENTS.md";
/// Where GitHub looks for it, in its order.
const CONTRIBUTING: [&str; 3] = [
    ".github/CONTRIBUTING.md",
    "CONTRIBUTING.md",
    "docs/CONTRIBUTING.md",
];

/// In characters: for one guide, and for all that are given at once.
const GUIDE_LIMIT: usize = 16_000;
const TOTAL_LIMIT: usize = 48_000;
/// How many further files the guides that are given at once may include, as `@path`.
const INCLUDE_LIMIT: usize = 20;

/// Gives each guide once.
#[derive(Clone, Default)]
pub struct Guides {
    default_branch: Option<Arc<Commit>>,
    known_paths: BTreeSet<String>,
    /// One guide is often a link to another, or a copy.
    known_texts: Vec<Fingerprint>,
}

impl Guides {
    pub fn new(default_branch: Option<Arc<Commit>>) -> Self {
        Self {
            default_branch,
            ..Self::default()
        }
    }

    /// The guides for the whole repository, from where its settings come. It may run git.
    pub fn of_root(&mut self, settings: &dyn Source) -> Vec<String> {
        let mut parts = self.read(settings, ROOT_GUIDES.map(str::to_owned).to_vec());
        if let Some(path) = CONTRIBUTING.iter().find(|path| self.is_new(path)) {
            parts.push(format!(
                "The project's rules for contributors are in {path}; read it if you need them."
            ));
        }
        parts
    }

    /// Whether the model gets this file as a guide.
    pub fn is_guide(&self, path: &str) -> bool {
        let is_named_as_guide = path.rsplit('/').next() == Some(FOLDER_GUIDE);
        self.known_paths.contains(path) || (is_named_as_guide && self.is_new(path))
    }

    /// Whether [`Self::of_folders_above`] has anything to give. It runs no git.
    pub fn has_new_above(&self, file: &str) -> bool {
        !self.new_above(file).is_empty()
    }

    /// The guides of the folders that hold `file`, from the outside in. It may run git.
    pub fn of_folders_above(&mut self, file: &str) -> Vec<String> {
        let paths = self.new_above(file);
        match self.default_branch.clone() {
            Some(commit) if !paths.is_empty() => self.read(commit.as_ref(), paths),
            _ => Vec::new(),
        }
    }

    fn new_above(&self, file: &str) -> Vec<String> {
        let mut paths = Vec::new();
        for (slash, _) in file.match_indices('/') {
            let path = format!("{}/{FOLDER_GUIDE}", &file[..slash]);
            if self.is_new(&path) {
                paths.push(path);
            }
        }
        paths
    }

    /// Whether the default branch has this file, and the model has not been given it.
    fn is_new(&self, path: &str) -> bool {
        let commit = self.default_branch.as_ref();
        commit.is_some_and(|it| it.entry(path).is_some()) && !self.known_paths.contains(path)
    }

    /// These guides, then the files that they include, and so on.
    fn read(&mut self, source: &dyn Source, paths: Vec<String>) -> Vec<String> {
        let mut parts = Vec::new();
        let mut room = TOTAL_LIMIT;
        let mut includes_left = INCLUDE_LIMIT;
        self.known_paths.extend(paths.iter().cloned());
        let mut guides = texts(source, &paths);
        while !guides.is_empty() {
            let mut included = Vec::new();
            for (path, text) in guides {
                let fingerprint = Fingerprint::of(&text);
                if text.is_empty() || self.known_texts.contains(&fingerprint) {
                    continue;
                }
                self.known_texts.push(fingerprint);
                let shown = cut(&text, GUIDE_LIMIT.min(room));
                room = room.saturating_sub(shown.chars().count());
                let heading = format!("The maintainers' guide, {}", one_line(&path));
                parts.push(format!("## {heading}\n{}", fence("", &shown)));
                for name in mentioned_paths(&text) {
                    if includes_left > 0
                        && let Some(file) = self.find_included(&path, &name)
                        && self.known_paths.insert(file.clone())
                    {
                        includes_left -= 1;
                        included.push(file);
                    }
                }
            }
            // Only tracked files are included, even where the settings come from a working copy.
            guides = match &self.default_branch {
                Some(commit) if !included.is_empty() => texts(commit.as_ref(), &included),
                _ => Vec::new(),
            };
        }
        parts
    }

    /// The file that `name` means in `guide`: one beside it, or else one from the root.
    fn find_included(&self, guide: &str, name: &str) -> Option<String> {
        let commit = self.default_branch.as_ref()?;
        let folder = guide.rsplit_once('/').map_or(".", |(folder, _)| folder);
        for path in [format!("{folder}/{name}"), name.to_owned()] {
            if let Ok(path) = commit.resolve(&path)
                && commit.entry(&path).is_some_and(|it| it.mode.is_file())
            {
                return Some(path);
            }
        }
        None
    }
}

/// What follows each `@` that starts a word outside code. Most are people's names.
fn mentioned_paths(guide: &str) -> Vec<String> {
    let mut names = Vec::new();
    for word in prose(guide).split_whitespace() {
        if let Some(name) = word.trim_start_matches('(').strip_prefix('@') {
            let name = name.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
            names.push(name.to_owned());
        }
    }
    names
}

/// The path and the text of each guide that can be read. One that cannot is no reason to leave out
/// the others, or to leave an issue unanswered.
fn texts(source: &dyn Source, paths: &[String]) -> Vec<(String, String)> {
    let names: Vec<&str> = paths.iter().map(String::as_str).collect();
    let contents = match source.contents(&names) {
        Ok(contents) => contents,
        Err(_) if paths.len() > 1 => {
            return paths.chunks(1).flat_map(|one| texts(source, one)).collect();
        }
        Err(error) => vec![Err(io::Error::other(format!("{error:#}")))],
    };
    let mut guides = Vec::new();
    for (path, content) in paths.iter().zip(contents) {
        match content {
            Ok(bytes) => {
                // A stray NUL does not make Markdown worthless.
                if !path.ends_with(".md") && view::is_binary(&bytes) {
                    tracing::warn!("the model will not see {path}, which is not text");
                    continue;
                }
                let (text, malformed) = decode(&bytes);
                if malformed {
                    tracing::warn!("the model will miss some letters of {path}; save it as UTF-8");
                }
                let text = visible(&text.replace("\r\n", "\n"));
                guides.push((path.clone(), text.trim().to_owned()));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => tracing::warn!("the model will not see {path}: {error}"),
        }
    }
    guides
}

#[cfg(test)]
mod tests {
    use anyhow::{Result, ensure};

    use super::*;

    /// Fails as a whole whenever it is asked for `CLAUDE.md`, as git does for a lost object.
    struct Damaged;

    impl Source for Damaged {
        fn contents(&self, paths: &[&str]) -> Result<Vec<io::Result<Vec<u8>>>> {
            ensure!(!paths.contains(&"CLAUDE.md"), "the object is missing");
            let content = |path: &&str| Ok(format!("Text of {path}").into_bytes());
            Ok(paths.iter().map(content).collect())
        }

        fn file_names(&self, _folder: &str) -> Result<Vec<String>> {
            Ok(Vec::new())
        }
    }

    #[test]
    fn a_guide_that_git_cannot_give_costs_only_itself() {
        let parts = Guides::default().of_root(&Damaged);
        assert_eq!(parts.len(), 2);
        assert!(parts[0].contains("Text of AGENTS.md"));
        assert!(parts[1].contains("Text of .github/copilot-instructions.md"));
    }

    #[test]
    fn an_include_starts_a_word_outside_code() {
        let guide = "@a.md\n\nSee @docs/my_style.md, (@b) or **@c**. Not me@d.org, `@e`\n\n    @f";
        assert_eq!(
            mentioned_paths(guide),
            ["a.md", "docs/my_style.md", "b", "c"]
        );
    }
}
