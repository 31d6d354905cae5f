//! What a model may never write, however it spells the path.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use globset::GlobSet;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::{Commit, Mode, glob};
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

pub struct Protection(Vec<GlobSet>);

/// A path as the most forgiving file system would see it.
pub(super) fn folded(path: &str) -> String {
    let plain: String = without_invisible_characters(path)
        .nfkc()
        .filter(|c| !matches!(c, '\u{200c}' | '\u{200d}' | '\u{fe0e}' | '\u{fe0f}'))
        .collect();
    let plain = plain.to_uppercase().to_lowercase();
    let parts = plain.split(['/', '\\']).map(|part| {
        part.split(':')
            .next()
            .unwrap_or_default()
            .trim_end_matches(['.', ' '])
    });
    parts.collect::<Vec<_>>().join("/")
}

impl Protection {
    pub fn new(commit: &Commit, recipes_dir: &str, configured: &[String]) -> Result<Self> {
        let recipes = globset::escape(&commit.resolve(recipes_dir)?);
        let own = ALWAYS
            .map(str::to_owned)
            .into_iter()
            .chain([format!("/{recipes}/*.{{yaml,yml}}")]);
        let compile = |pattern: String| glob(&pattern.nfkc().collect::<String>().to_lowercase());
        let mut protection = Self(
            own.chain(configured.iter().cloned())
                .map(compile)
                .collect::<Result<_>>()?,
        );
        // A protected link would steer skflow through its target, so that is protected too.
        let links = commit
            .entries("")
            .filter(|entry| entry.mode == Mode::Link && protection.covers(entry.path));
        let steering: Vec<&str> = links.map(|link| link.path).chain([WORKFLOW_PATH]).collect();
        for target in steering
            .into_iter()
            .filter_map(|path| commit.resolve(path).ok())
            .filter(|target| !target.is_empty())
        {
            protection
                .0
                .push(compile(format!("/{}", globset::escape(&target)))?);
        }
        Ok(protection)
    }

    fn covers(&self, path: &str) -> bool {
        let path = folded(path);
        self.0.iter().any(|glob| glob.is_match(&path))
    }

    /// The path to write to, if that is allowed.
    pub fn admit(&self, commit: &Commit, path: &str) -> Result<String> {
        let resolved = commit.resolve(path)?;
        if self.covers(path) || self.covers(&resolved) {
            bail!(
                "`{path}` is protected; leave it alone, and say in your answer what a person should change there"
            );
        }
        let plain: Vec<&str> = path
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .collect();
        ensure!(
            plain.join("/") == resolved,
            "`{path}` goes through a link or `..`; name the file as `{resolved}`"
        );
        let is_portable = !resolved.contains(|c: char| c == '\\' || c.is_control())
            && without_invisible_characters(&resolved) == resolved
            && plain
                .iter()
                .all(|part| part.len() <= 255 && !part.ends_with(['.', ' ']));
        let is_usable = commit.entry(&resolved).is_some()
            || (is_portable && (1..=1_000).contains(&resolved.len()));
        ensure!(
            is_usable && !secrets::holds_secret(path),
            "that is not a usable path; use plain names with `/` between them"
        );
        Ok(resolved)
    }
}

/// Refuses one of this job's own secrets, and anything new that has the shape of a well-known key.
pub(super) fn refuse_keys(before: &str, after: &str) -> Result<()> {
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
    let has_new_key = KEY
        .find_iter(after)
        .any(|key| !before.contains(key.as_str()));
    ensure!(
        !has_new_key && !secrets::holds_secret(after),
        "the content holds a key or a token; read it from the environment instead"
    );
    Ok(())
}
