//! Fetching from a git server, with the one retry policy.

use std::io::IsTerminal;
use std::path::Path;
use std::process::Command;

use backon::BlockingRetryable;
use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};

use super::git::{self, GitError};
use crate::{env, http};

const SETTINGS: [(&str, &str); 5] = [
    // The older protocol hands out no object by its id.
    ("protocol.version", "2"),
    // If the server heard which commits are here, it would take their files to be here too.
    ("fetch.negotiationAlgorithm", "noop"),
    ("maintenance.auto", "false"),
    // A minute of silence ends the request.
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "60"),
];

/// The options for fetching blobs by their ids. Such a fetch only adds a pack, so several can run
/// at once.
pub const BY_ID: [&str; 2] = ["--filter=blob:none", "--no-write-fetch-head"];

/// Words in git's errors for a request that would only be refused again.
const DENIED: [&str; 5] = [
    "' not found",
    "Authentication failed",
    "could not read Username",
    "error: 401",
    "error: 403",
];
/// Words in git's errors for a connection that failed or was cut, and for a server in trouble.
const TRANSIENT: [&str; 9] = [
    "unable to access",
    "RPC failed",
    "early EOF",
    "unexpected disconnect",
    "hung up",
    "expected flush",
    "still expected",
    "timed out",
    "Connection reset",
];

/// A repository on a server. It is configured for each fetch alone, so that the token never
/// reaches the disk, and no other git command can fetch by itself.
pub struct Remote {
    pub url: String,
    pub token: Option<SecretString>,
}

impl Remote {
    /// Fetches refs or object ids into the bare repository in `folder`.
    pub fn fetch(&self, folder: &Path, options: &[&str], wanted: &[&str]) -> Result<(), GitError> {
        let mut command = git::command(folder);
        command.arg("--git-dir=.");
        let mut settings = vec![
            ("remote.origin.url", self.url.clone()),
            ("remote.origin.promisor", "true".into()),
            ("remote.origin.partialclonefilter", "blob:none".into()),
        ];
        // The repository is gone when skflow ends, so nothing need wait for the disk.
        settings.push(("core.fsync", "none".into()));
        if let Some(file) = env::var("SSL_CERT_FILE") {
            settings.push(("http.sslCAInfo", file));
        }
        if let Some(token) = &self.token {
            let login = format!("x-access-token:{}", token.expose_secret());
            let credentials = BASE64_STANDARD.encode(login);
            crate::secrets::learn(&credentials);
            let header = format!("Authorization: Basic {credentials}");
            settings.push(("http.extraHeader", header));
        }
        configure(&mut command, settings);
        lead_a_group(&mut command);

        let Err(error) = fetch(command, "origin", options, wanted) else {
            return Ok(());
        };
        git::check_version()?;
        let advice = if holds_any(&error.0, &DENIED) {
            " (the token needs `contents: read`)"
        } else {
            ""
        };
        Err(GitError(format!(
            "cannot fetch from {}{advice}: {error}",
            self.url
        )))
    }
}

/// Has a partial clone fetch blobs that it lacks, from its own remote and with its own credentials.
pub fn fill_clone(folder: &Path, blobs: &[&str]) -> Result<(), GitError> {
    let mut ask = git::command(folder);
    ask.args(["config", "--name-only", "--get-regexp"]);
    let keys = git::line(ask.arg(r"^remote\..*\.promisor$"), b"").unwrap_or_default();
    let key = keys.lines().next().unwrap_or("remote.origin.promisor");
    let remote = key
        .trim_start_matches("remote.")
        .trim_end_matches(".promisor");

    let mut command = git::command(folder);
    configure(&mut command, Vec::new());
    // On a terminal, ssh may ask for a passphrase, which only skflow's own group can do. Ctrl-C
    // reaches all of that group.
    if !std::io::stderr().is_terminal() {
        lead_a_group(&mut command);
    }
    fetch(command, remote, &BY_ID, blobs).map_err(|error| {
        GitError(format!(
            "cannot fetch the files that this clone lacks: {error}"
        ))
    })
}

/// Passes settings in the environment, which other users cannot see, after any that it holds.
fn configure(command: &mut Command, mut settings: Vec<(&str, String)>) {
    settings.extend(SETTINGS.map(|(key, value)| (key, value.to_owned())));
    let inherited = env::var("GIT_CONFIG_COUNT").unwrap_or_default();
    let mut count: usize = inherited.parse().unwrap_or(0);
    for (key, value) in settings {
        command.env(format!("GIT_CONFIG_KEY_{count}"), key);
        command.env(format!("GIT_CONFIG_VALUE_{count}"), value);
        count += 1;
    }
    command.env("GIT_CONFIG_COUNT", count.to_string());
}

/// So that a cancel can kill git together with its helpers.
fn lead_a_group(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(not(unix))]
    let _ = command;
}

fn fetch(
    mut command: Command,
    remote: &str,
    options: &[&str],
    wanted: &[&str],
) -> Result<(), GitError> {
    command.args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"]);
    command.args(options).args(["--stdin", "--", remote]);
    let input = wanted.join("\n") + "\n";
    let attempt = || git::run(&mut command, input.as_bytes());
    attempt
        .retry(http::backoff())
        .when(|error| is_transient(&error.0))
        .notify(|error, delay| {
            tracing::warn!("{error}; trying again in {:.1} s", delay.as_secs_f64());
        })
        .call()?;
    Ok(())
}

fn is_transient(message: &str) -> bool {
    if let Some((_, status)) = message.split_once("returned error: ") {
        return ["5", "408", "429"].iter().any(|it| status.starts_with(it));
    }
    let is_untrusted = holds_any(message, &[" certificate", "SSL: "]);
    holds_any(message, &TRANSIENT) && !holds_any(message, &DENIED) && !is_untrusted
}

fn holds_any(message: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| message.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::is_transient;

    #[test]
    fn only_what_may_pass_is_tried_again() {
        let unreachable = "fatal: unable to access 'https://git.example/acme/preset.git/':";
        for (cause, expected) in [
            ("The requested URL returned error: 503", true),
            ("The requested URL returned error: 429", true),
            ("Empty reply from server", true),
            ("Could not resolve host: git.example", true),
            ("The requested URL returned error: 403", false),
            ("SSL certificate problem: self-signed certificate", false),
        ] {
            let message = format!("{unreachable} {cause}");
            assert_eq!(is_transient(&message), expected, "{cause}");
        }
        assert!(!is_transient(
            "fatal: repository 'https://git.example/acme/preset.git/' not found"
        ));
        assert!(!is_transient("fatal: couldn't find remote ref main"));
    }
}
