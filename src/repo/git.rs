//! Running git. Only objects are read, never a working tree, so nothing untracked can be reached.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use backon::BlockingRetryable;
use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use tempfile::TempDir;

use crate::{env, text};

pub struct Git {
    folder: PathBuf,
    /// Present in a bare repository of our own, which has only what was fetched so far.
    remote: Option<Remote>,
}

struct Remote {
    url: String,
    token: Option<SecretString>,
    _folder: TempDir,
}

impl Git {
    pub fn at(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            remote: None,
        }
    }

    /// An empty repository that can fetch from `url`, and is deleted when dropped.
    pub fn for_remote(url: String, token: Option<SecretString>) -> Result<Self> {
        let parent = env::var("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from);
        let folder =
            TempDir::with_prefix_in("skflow-", parent).context("cannot make a temporary folder")?;
        let git = Self {
            folder: folder.path().to_owned(),
            remote: Some(Remote {
                url,
                token,
                _folder: folder,
            }),
        };
        git.output(&["init", "--quiet", "--bare", "--template="])?;
        Ok(git)
    }

    /// A sparse checkout's clone would fetch each file by itself, with credentials that it may no longer have.
    pub fn whole_clone_at(folder: &Path) -> Option<Self> {
        let mut packs = std::fs::read_dir(folder.join(".git/objects/pack"))
            .into_iter()
            .flatten()
            .flatten();
        (!packs.any(|pack| pack.path().extension().is_some_and(|end| end == "promisor")))
            .then(|| Self::at(folder))
    }

    pub fn is_lazy(&self) -> bool {
        self.remote.is_some()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        // In a container the workspace belongs to another user. Reading objects runs none of its hooks.
        command.arg("-C").arg(&self.folder).args([
            "--no-replace-objects",
            "-c",
            "safe.directory=*",
        ]);
        command.args([
            "-c",
            "core.bigFileThreshold=2m",
            "-c",
            "core.packedGitLimit=64m",
            "-c",
            "core.packedGitWindowSize=16m",
        ]);
        command
            .args(arguments)
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("LC_ALL", "C");
        for inherited in [
            "GIT_DIR",
            "GIT_WORK_TREE",
            "GIT_OBJECT_DIRECTORY",
            "GIT_COMMON_DIR",
        ] {
            command.env_remove(inherited);
        }
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn output(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        run(self.command(arguments), "")
    }

    /// What git prints, or `None` if it fails.
    pub fn line(&self, arguments: &[&str]) -> Option<String> {
        self.output(arguments)
            .ok()
            .map(|output| String::from_utf8_lossy(&output).trim().to_owned())
    }

    /// Fetches refs or object ids. The remote is configured for this command alone, so no other can fetch by itself.
    pub fn fetch(&self, options: &[&str], wanted: &[&str]) -> Result<()> {
        let Some(Remote { url, token, .. }) = &self.remote else {
            return Ok(());
        };
        let credentials = token.iter().map(|token| {
            BASE64_STANDARD.encode(format!("x-access-token:{}", token.expose_secret()))
        });
        let headers: Vec<String> = credentials
            .map(|credentials| format!("Authorization: Basic {credentials}"))
            .collect();
        let settings = [
            ("remote.origin.url", url.as_str()),
            ("remote.origin.promisor", "true"),
            ("remote.origin.partialclonefilter", "blob:none"),
            ("fetch.negotiationAlgorithm", "noop"),
            ("maintenance.auto", "false"),
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", "60"),
        ];
        let authority = env::var("SSL_CERT_FILE");
        let settings = settings
            .into_iter()
            .chain(authority.as_deref().map(|file| ("http.sslCAInfo", file)));
        let settings: Vec<_> = settings
            .chain(
                headers
                    .iter()
                    .map(|header| ("http.extraHeader", header.as_str())),
            )
            .collect();
        let attempt = || {
            let mut command = self.command(&[
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-recurse-submodules",
                "--stdin",
            ]);
            // The environment keeps the token out of the process list and off the disk.
            command
                .args(options)
                .arg("origin")
                .env("GIT_CONFIG_COUNT", settings.len().to_string());
            for (index, (key, value)) in settings.iter().enumerate() {
                command
                    .env(format!("GIT_CONFIG_KEY_{index}"), key)
                    .env(format!("GIT_CONFIG_VALUE_{index}"), value);
            }
            run(command, &(wanted.join("\n") + "\n"))
        };
        let transient = [
            "error: 5",
            "error: 429",
            "RPC failed",
            "early EOF",
            "timed out",
            "too slow",
            "reset",
            "Empty reply",
        ];
        let retried = attempt.retry(crate::http::backoff()).when(|error| {
            transient
                .iter()
                .any(|sign| error.to_string().contains(sign))
        });
        retried.call().map(drop).map_err(|error| {
            let is_denied = ["not found", "Authentication", "Username", "error: 40"]
                .iter()
                .any(|sign| error.to_string().contains(sign));
            error.context(format!(
                "cannot fetch from {url}{}",
                if is_denied {
                    " (the token needs `contents: read`)"
                } else {
                    ""
                }
            ))
        })
    }

    /// Streams blobs to `visit`, with their index and size, until it returns `false`. Blobs that are not here are passed over.
    pub fn blobs(
        &self,
        ids: &[&str],
        mut visit: impl FnMut(usize, u64, &mut dyn Read) -> io::Result<bool>,
    ) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let mut child = self
            .command(&["cat-file", "--batch", "--buffer"])
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run git")?;
        let (input, output) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .context("git has no pipes")?;
        let result = std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut input = io::BufWriter::new(input);
                ids.iter().try_for_each(|id| writeln!(input, "{id}"))
            });
            let mut output = BufReader::with_capacity(64 << 10, output);
            let mut header = String::new();
            for index in 0..ids.len() {
                header.clear();
                if output.read_line(&mut header)? == 0 {
                    bail!("git stopped while reading the repository");
                }
                let Some(size) = header
                    .trim_end()
                    .rsplit(' ')
                    .next()
                    .and_then(|size| size.parse().ok())
                else {
                    continue;
                };
                let mut content = output.by_ref().take(size);
                if !visit(index, size, &mut content)? {
                    break;
                }
                let unread_and_newline = content.limit() + 1;
                io::copy(
                    &mut output.by_ref().take(unread_and_newline),
                    &mut io::sink(),
                )?;
            }
            Ok(())
        });
        let _ = child.kill();
        child.wait()?;
        result
    }
}

fn run(mut command: Command, input: &str) -> Result<Vec<u8>> {
    let mut child = command
        .spawn()
        .context("cannot run git; is it installed?")?;
    // If git exits without reading, its own message says why.
    let _ = child
        .stdin
        .take()
        .map(|mut pipe| pipe.write_all(input.as_bytes()));
    let output = child.wait_with_output()?;
    if !output.status.success() {
        bail!(
            "git: {}",
            text::one_line(&String::from_utf8_lossy(&output.stderr))
        );
    }
    Ok(output.stdout)
}
