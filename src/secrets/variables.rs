//! Which environment variables hold a secret.
//!
//! `action/launch.sh` applies the same rule while it builds skflow, and a test holds the two equal.

use std::ffi::OsString;
use std::sync::LazyLock;

/// Passwords are left out: a job's `POSTGRES_PASSWORD=postgres` is for its tests.
const LAST_WORDS: [&str; 8] = [
    "_API_KEY",
    "_APIKEY",
    "_ACCESS_KEY",
    "_PRIVATE_KEY",
    "_SECRET_KEY",
    "_SECRET",
    "_TOKEN",
    "_PAT",
];

const GITHUB_PREFIXES: [&str; 6] = ["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"];
/// Real ones have 40 characters or more; a branch named `ghs_fix` is none.
const SHORTEST_GITHUB_TOKEN: usize = 24;

/// As skflow was started. The variables themselves may be erased later.
pub(super) static ENVIRONMENT: LazyLock<Vec<Variable>> = LazyLock::new(|| {
    let mut variables = Vec::new();
    for (name, value) in std::env::vars_os() {
        variables.push(Variable {
            words: format!("_{}", name.to_string_lossy().to_ascii_uppercase()),
            value: value.to_string_lossy().trim().to_owned(),
            name,
        });
    }
    variables
});

pub(super) struct Variable {
    pub name: OsString,
    pub value: String,
    /// The name in capitals, with a `_` before each word.
    words: String,
}

impl Variable {
    /// Its whole value if its name says so, or else the private key that it holds.
    pub fn secret(&self) -> Option<&str> {
        if LAST_WORDS.iter().any(|word| self.words.ends_with(word))
            || self.words.contains("_BEARER_TOKEN_")
        {
            return Some(&self.value);
        }
        let (_, rest) = self.value.split_once("PRIVATE KEY-----")?;
        let (key, _) = rest.split_once("-----END")?;
        Some(key)
    }

    /// Its secret, if its name says that it opens GitHub or the runner.
    pub fn github_secret(&self) -> Option<&str> {
        let mut words = self.words.split('_');
        if words.any(|word| matches!(word, "GITHUB" | "GH" | "ACTIONS" | "DISPATCH"))
            || self.words.ends_with("_APP_PRIVATE_KEY")
        {
            return self.secret();
        }
        None
    }

    /// The words of its value that look like a GitHub token, whatever the variable is called.
    pub fn github_tokens(&self) -> impl Iterator<Item = &str> {
        let is_separator = |c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c);
        self.value.split(is_separator).filter(|word| {
            word.len() >= SHORTEST_GITHUB_TOKEN
                && GITHUB_PREFIXES.iter().any(|it| word.starts_with(it))
        })
    }
}
