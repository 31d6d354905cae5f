//! What a model may never write, however it spells the path.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;

use super::paths::{Patterns, folded, without_case};
use super::{Commit, Mode};
use crate::config::WORKFLOW_PATH;
use crate::markdown::without_invisible_characters;
use crate::secrets;

/// The `~1` forms are Windows' short names for the same folders.
const ALWAYS: [&str; 9] = [
    ".git",
    "git~1",
    ".gitmodules",
    ".github",
    "github~1",
    "codeowners",
    "agents.md",
    "claude.md",
    WORKFLOW_PATH,
];

const NAME_LIMIT: usize = 255;
const PATH_LIMIT: usize = 1_000;

pub struct Protection(Patterns);

impl Protection {
    pub fn new(commit: &Commit, recipes_dir: &str, configured: &[String]) -> Result<Self> {
        let mut patterns = configured.to_vec();
        patterns.extend(ALWAYS.map(str::to_owned));
        if let Some(folder) = commit.follow(recipes_dir)? {
            let folder = exactly(&folder);
            patterns.push(format!("{}/*.{{yaml,yml}}", folder.trim_end_matches('/')));
        }
        let by_name = Self::compile(&patterns)?;

        // A protected link would steer skflow through its target, so that is protected too.
        let mut steering = vec![WORKFLOW_PATH, ".github/ai"];
        for entry in commit.entries("") {
            if entry.mode == Mode::Link && by_name.covers(entry.path) {
                steering.push(entry.path);
            }
        }
        for path in steering {
            if let Some(target) = commit.follow(path)?
                && !target.is_empty()
            {
                patterns.push(exactly(&target));
            }
        }
        Self::compile(&patterns)
    }

    fn compile(patterns: &[String]) -> Result<Self> {
        let patterns = patterns.iter().map(|pattern| without_case(pattern));
        Ok(Self(Patterns::new(patterns)?))
    }

    fn covers(&self, path: &str) -> bool {
        self.0.matches(&without_case(path)) || self.0.matches(&folded(path))
    }

    /// The path to write to, if that is allowed.
    pub fn admit(&self, commit: &Commit, path: &str) -> Result<String> {
        let resolved = commit.resolve(path)?;
        if self.covers(path) || self.covers(&resolved) {
            bail!(
                "`{path}` is protected; leave it alone, and say in your answer what a person \
                 should change there"
            );
        }
        let mut names: Vec<&str> = path.split('/').collect();
        names.retain(|name| !matches!(*name, "" | "."));
        ensure!(
            names.join("/") == resolved,
            "`{path}` goes through a link or `..`; name the file as `{resolved}`"
        );
        let is_usable = commit.entry(&resolved).is_some() || is_portable(&resolved);
        ensure!(
            is_usable && !secrets::holds_secret(path),
            "that is not a usable path; use plain names with `/` between them"
        );
        Ok(resolved)
    }
}

/// The pattern for one path from the root.
fn exactly(path: &str) -> String {
    format!("/{}", globset::escape(&path.replace('\\', "\\\\")))
}

/// Whether a new file could be checked out under this path on any system.
fn is_portable(path: &str) -> bool {
    let is_plain_name = |name: &str| name.len() <= NAME_LIMIT && !name.ends_with(['.', ' ']);
    (1..=PATH_LIMIT).contains(&path.len())
        && !path.contains(|c: char| c == '\\' || c.is_control())
        && without_invisible_characters(path) == path
        && path.split('/').all(is_plain_name)
}

/// Refuses to add one of this job's secrets to a file, or anything in the shape of a well-known
/// key. What the file holds already may stay: a key such as `lm-studio` is also an ordinary word.
pub fn refuse_new_keys(before: &str, after: &str) -> Result<()> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        let shapes = [
            r"gh[pousr]_[A-Za-z0-9]{36}",
            r"github_pat_[A-Za-z0-9_]{60}",
            r"sk-(?:ant|proj|svcacct)-[A-Za-z0-9_-]{40}",
            r"AIza[A-Za-z0-9_-]{35}",
            r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\r\n]+[A-Za-z0-9+/]{60}",
        ];
        Regex::new(&shapes.join("|")).expect("the pattern is valid")
    });
    let mut keys = KEY.find_iter(after);
    if keys.any(|key| !before.contains(key.as_str())) || secret_count(after) > secret_count(before)
    {
        bail!("the content holds a key or a token; read it from the environment instead");
    }
    Ok(())
}

fn secret_count(text: &str) -> usize {
    if !secrets::holds_secret(text) {
        return 0;
    }
    // Each secret becomes `***`. The text's own stars are kept out of the count.
    let masks = |piece| secrets::redact(piece).matches(secrets::STARS).count();
    text.split(secrets::STARS).map(masks).sum::<usize>().max(1)
}
