//! The keys and tokens of this process, and keeping them out of text.

use std::borrow::Cow;
use std::ffi::OsString;
use std::sync::LazyLock;

use secrecy::SecretString;

use crate::env::var;

/// Shorter values are placeholders such as `ollama`; masking them would mangle ordinary words.
const SHORTEST_SECRET: usize = 8;

/// Whoever can write to these can command the runner, so no check and no coder is told where they are.
pub const RUNNER_FILES: [&str; 5] = [
    "GITHUB_OUTPUT",
    "GITHUB_ENV",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
];

const GITHUB_PREFIXES: [&str; 6] = ["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"];
/// Real ones have 40 characters or more; a branch named `ghs_fix` is none.
const SHORTEST_GITHUB_TOKEN: usize = 24;

static SECRETS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut values: Vec<String> = secret_names().filter_map(|name| var(&name)).collect();
    for (_, value) in std::env::vars_os() {
        values.extend(github_tokens(&value.to_string_lossy()).map(String::from));
    }
    values.retain(|value| value.len() >= SHORTEST_SECRET);
    // One secret may contain another, so the longest is masked first.
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    values
});

pub fn from_env(name: &str) -> Option<SecretString> {
    var(name).map(SecretString::from)
}

/// The variables that hold a key or a token, judged by their names. `action/launch.sh` has the same list.
/// Passwords are left out: a job's `POSTGRES_PASSWORD=postgres` is for its tests, and masking it would mangle text.
pub fn secret_names() -> impl Iterator<Item = String> {
    std::env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .filter(|name| {
            let name = format!("_{}", name.to_ascii_uppercase());
            [
                "_API_KEY",
                "_ACCESS_KEY",
                "_PRIVATE_KEY",
                "_SECRET_KEY",
                "_TOKEN",
                "_PAT",
            ]
            .iter()
            .any(|suffix| name.ends_with(suffix))
        })
}

/// The words that look like a GitHub token, whatever their variable is called. `action/launch.sh` has the same rule.
pub fn github_tokens(value: &str) -> impl Iterator<Item = &str> {
    let words = value.split(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c));
    words.filter(|word| {
        word.len() >= SHORTEST_GITHUB_TOKEN && GITHUB_PREFIXES.iter().any(|it| word.starts_with(it))
    })
}

/// The variables whose value passes a test.
pub fn names_where(test: impl Fn(&str) -> bool) -> impl Iterator<Item = OsString> {
    std::env::vars_os()
        .filter(move |(_, value)| test(&value.to_string_lossy()))
        .map(|(name, _)| name)
}

pub fn holds_secret(text: &str) -> bool {
    SECRETS.iter().any(|secret| text.contains(secret))
}

/// Masks every key and token of this process. Call it before cutting text: half a key would slip through.
pub fn redact(text: &str) -> Cow<'_, str> {
    let found = SECRETS.iter().filter(|secret| text.contains(*secret));
    found.fold(Cow::Borrowed(text), |text, secret| {
        text.replace(secret, "***").into()
    })
}
