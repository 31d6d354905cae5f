//! Comparing paths: with patterns, and as file systems do.

use std::sync::LazyLock;

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use unicode_normalization::UnicodeNormalization;

use crate::markdown::without_invisible_characters;

/// Patterns as `.gitignore` reads them: one without a slash matches at any depth, and a folder
/// stands for all that it holds. A pattern can only add paths, so `!` and `#` mean themselves.
pub struct Patterns(Gitignore);

impl Patterns {
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            let pattern = pattern.as_ref().trim().trim_end_matches('/');
            let line = match pattern {
                "" | "." => "*".to_owned(),
                _ if pattern.starts_with("./") => pattern[1..].to_owned(),
                _ if pattern.starts_with(['!', '#']) => format!("\\{pattern}"),
                _ => pattern.to_owned(),
            };
            builder.add_line(None, &line)?;
        }
        Ok(Self(builder.build()?))
    }

    /// The files in which package managers record what they resolved.
    pub fn lock_files() -> &'static Self {
        static LOCK_FILES: LazyLock<Patterns> = LazyLock::new(|| {
            let names = "*.lock *.lockb *.lockfile *-lock.json *-lock.yaml *.lock.json \
                         npm-shrinkwrap.json pylock*.toml go.sum go.work.sum Package.resolved";
            Patterns::new(names.split_whitespace()).expect("the patterns are valid")
        });
        &LOCK_FILES
    }

    pub fn matches(&self, path: &str) -> bool {
        let is_named = |path: &str| self.0.matched(path, false).is_ignore();
        is_named(path) || folders_of(path).any(is_named)
    }
}

/// `a` and `a/b`, for `a/b/c`.
pub fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// Text in one case and one Unicode form.
pub fn without_case(text: &str) -> String {
    let composed: String = text.nfkc().collect();
    // By way of upper case, so that `ß` and `ss` come out alike.
    composed.to_uppercase().to_lowercase()
}

/// A path as the most forgiving file system would see it. macOS skips some invisible characters.
/// Windows takes `\` for `/`, and drops a name's `:stream` and its last dots and spaces.
pub fn folded(path: &str) -> String {
    let mut visible = without_invisible_characters(path).to_string();
    visible.retain(|c| !matches!(c, '\u{200c}' | '\u{200d}' | '\u{fe0e}' | '\u{fe0f}'));
    let plain = without_case(&visible);
    let mut names = Vec::new();
    for part in plain.split(['/', '\\']) {
        let name = part.split(':').next().unwrap_or_default();
        names.push(name.trim_end_matches(['.', ' ']));
    }
    names.join("/")
}

#[cfg(test)]
mod tests {
    use super::Patterns;

    #[test]
    fn a_pattern_matches_as_in_gitignore_but_never_takes_a_path_away() {
        for (pattern, path, expected) in [
            ("*.lock", "web/yarn.lock", true),
            ("deploy/", "a/deploy/b/c", true),
            ("deploy/", "deploy", true),
            ("./deploy", "a/deploy/b", false),
            ("./deploy", "deploy/b", true),
            ("src/*.rs", "src/a/b.rs", false),
            ("src/**/*.{rs,py}", "src/a/b.rs", true),
            (".", "a/b", true),
            ("#notes", "a/#notes", true),
            ("!keep", "keep", false),
            ("!keep", "!keep", true),
        ] {
            let patterns = Patterns::new([pattern]).unwrap();
            assert_eq!(patterns.matches(path), expected, "{pattern} on {path}");
        }
        assert!(Patterns::new(["*", "!keep"]).unwrap().matches("keep"));
    }
}
