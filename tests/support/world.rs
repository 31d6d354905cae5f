//! One repository with its checkout, its GitHub and its model, and skflow run in their midst.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use tempfile::TempDir;

use super::github::{Event, FakeGitHub, REPO, Repo, TOKEN};
use super::model::Model;

pub const OPENAI_KEY: &str = "sk-planted-openai-key";
pub const ANTHROPIC_KEY: &str = "sk-ant-planted-key";
pub const GEMINI_KEY: &str = "AIza-planted-gemini-key";

pub struct World {
    pub github: FakeGitHub,
    /// `REPO`.
    pub repo: Repo,
    pub model: Model,
    /// A checkout of `REPO`, and skflow's working directory.
    pub workspace: PathBuf,
    /// For anything else that a test needs on disk.
    pub scratch: TempDir,
    main: Mutex<String>,
}

pub(super) fn git_command(folder: &Path, arguments: &[&str]) -> Command {
    // With a whole path the process is spawned. Otherwise this large one is forked, which is slow.
    static GIT: LazyLock<PathBuf> = LazyLock::new(|| which::which("git").unwrap());
    let mut command = Command::new(&*GIT);
    command.arg("-C").arg(folder).args([
        "-c",
        "user.name=Maintainer",
        "-c",
        "user.email=maintainer@example.com",
        "-c",
        "gc.auto=0",
        "-c",
        "maintenance.auto=false",
        "-c",
        "core.fsync=none",
    ]);
    command
        .args(arguments)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1");
    command
}

/// What git prints, trimmed. It must succeed.
#[track_caller]
pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let output = git_command(folder, arguments).output().unwrap();
    assert!(
        output.status.success(),
        "git {arguments:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let entry = entry.unwrap();
        let target = to.join(entry.file_name());
        if entry.file_type().unwrap().is_dir() {
            copy_folder(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

impl World {
    pub fn new() -> Self {
        Self::with_files(&[])
    }

    /// The default branch holds these files and a README.
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        Self::with_hash("sha1", files)
    }

    /// As `with_files`, in a repository whose ids are `sha1` or `sha256`.
    pub fn with_hash(hash: &str, files: &[(&str, &str)]) -> Self {
        let world = Self::without_repositories();
        for (bare, folder) in [
            ("--bare", world.origin()),
            ("--no-bare", world.workspace.clone()),
        ] {
            git(
                world.scratch.path(),
                &[
                    "init",
                    "-q",
                    "--template=",
                    &format!("--object-format={hash}"),
                    "-b",
                    "main",
                    bare,
                    folder.to_str().unwrap(),
                ],
            );
        }
        // The name `origin` is left to the tests that need it to hold a certain URL.
        let origin = world.origin();
        let add_remote = ["remote", "add", "github", origin.to_str().unwrap()];
        git(&world.workspace, &add_remote);
        world.write("README.md", "# Shop\n");
        world.commit(files);
        world
    }

    fn without_repositories() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let github = FakeGitHub::start(&scratch.path().join("github"));
        let workspace = scratch.path().join("workspace");
        Self {
            repo: github.repo(REPO),
            github,
            model: Model::start(),
            workspace,
            scratch,
            main: Mutex::default(),
        }
    }

    /// A world of its own in the same state, with a model that has no script. This is much quicker
    /// than telling a story's beginning again.
    pub fn copy(&self) -> Self {
        let world = Self::without_repositories();
        copy_folder(self.scratch.path(), world.scratch.path());
        world.github.state().copy_from(&self.github.state());
        let origin = world.origin();
        git(
            &world.workspace,
            &["remote", "set-url", "github", origin.to_str().unwrap()],
        );
        *world.main.lock().unwrap() = self.main.lock().unwrap().clone();
        world
    }

    /// GitHub's own copy of `REPO`.
    pub fn origin(&self) -> PathBuf {
        self.github.state().git_dir(REPO)
    }

    /// Writes a file in the workspace, and leaves it untracked.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.workspace.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, content).unwrap();
        file
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.workspace.join(path))
            .unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Commits these files and whatever else the workspace holds, and pushes that to the default branch.
    pub fn commit(&self, files: &[(&str, &str)]) {
        for (path, content) in files {
            self.write(path, content);
        }
        git(&self.workspace, &["add", "-A"]);
        git(
            &self.workspace,
            &["commit", "-q", "--allow-empty", "-m", "Change"],
        );
        git(&self.workspace, &["push", "-q", "github", "HEAD:main"]);
        *self.main.lock().unwrap() = git(&self.workspace, &["rev-parse", "HEAD"]);
    }

    /// skflow on a terminal's environment: the fakes' addresses, but no key and no token.
    pub fn skflow(&self, arguments: &[&str]) -> Skflow {
        let skflow = Skflow {
            program: env!("CARGO_BIN_EXE_skflow").into(),
            arguments: arguments
                .iter()
                .map(|argument| (*argument).to_owned())
                .collect(),
            environment: BTreeMap::new(),
            folder: self.workspace.clone(),
            input: Vec::new(),
            public_keys: Vec::new(),
            github: self.github.clone(),
            scratch: self.scratch.path().to_owned(),
        };
        let model = self.model.url();
        skflow
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.scratch.path())
            .env("TMPDIR", self.scratch.path())
            .env("GITHUB_API_URL", self.github.url())
            .env("GITHUB_SERVER_URL", self.github.url())
            .env("OPENAI_BASE_URL", format!("{model}/v1"))
            .env("ANTHROPIC_BASE_URL", model)
            .env("GOOGLE_GEMINI_BASE_URL", model)
    }

    /// skflow as a step of a workflow that `event` started, with the job's token and the three vendors' keys.
    pub fn step(&self, event: &Event, arguments: &[&str]) -> Skflow {
        let payload = self
            .scratch
            .path()
            .join(format!("event-{}.json", event.run_id));
        fs::write(&payload, event.payload.to_string()).unwrap();
        self.skflow(arguments)
            .with_keys()
            .with_token()
            .env("GITHUB_ACTIONS", "true")
            .env("GITHUB_EVENT_NAME", event.name)
            .env("GITHUB_EVENT_PATH", payload)
            .env(
                "GITHUB_REPOSITORY",
                event.payload["repository"]["full_name"]
                    .as_str()
                    .unwrap_or(REPO),
            )
            .env("GITHUB_RUN_ID", event.run_id.to_string())
            .env(
                "GITHUB_REF",
                if event.name == "pull_request" {
                    "refs/pull/1/merge"
                } else {
                    "refs/heads/main"
                },
            )
            .env("GITHUB_SHA", &*self.main.lock().unwrap())
            .env("GITHUB_WORKSPACE", &self.workspace)
            .env("RUNNER_TEMP", self.scratch.path())
    }

    /// Runs `skflow agent` for an event.
    pub fn handle(&self, event: &Event) -> Run {
        self.step(event, &["agent"]).run()
    }
}

/// A command line of skflow, which can be run any number of times.
#[derive(Clone)]
pub struct Skflow {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    environment: BTreeMap<String, std::ffi::OsString>,
    folder: PathBuf,
    input: Vec<u8>,
    public_keys: Vec<String>,
    github: FakeGitHub,
    scratch: PathBuf,
}

impl Skflow {
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.insert(name.into(), value.as_ref().into());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.environment.remove(name);
        self
    }

    pub fn with_keys(self) -> Self {
        self.env("OPENAI_API_KEY", OPENAI_KEY)
            .env("ANTHROPIC_API_KEY", ANTHROPIC_KEY)
            .env("GEMINI_API_KEY", GEMINI_KEY)
    }

    /// A key that is also a word in the repository's files, and so may be sent back to GitHub.
    pub fn with_public_key(mut self, name: &str, value: &str) -> Self {
        self.public_keys.push(value.to_owned());
        self.env(name, value)
    }

    pub fn with_token(self) -> Self {
        self.env("GITHUB_TOKEN", TOKEN)
    }

    pub fn in_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            ..self
        }
    }

    /// As in a job that has no checkout step.
    pub fn without_checkout(self) -> Self {
        let empty = self.scratch.join("empty");
        fs::create_dir_all(&empty).unwrap();
        self.env("GITHUB_WORKSPACE", &empty).in_folder(empty)
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self {
            input: input.into(),
            ..self
        }
    }

    /// For a test that manages the process itself.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(&self.arguments)
            .env_clear()
            .envs(&self.environment)
            .current_dir(&self.folder);
        command
    }

    /// Sends SIGTERM once `server`, which never answers, has been called. Both skflow and the
    /// process that called must end, and leave no temporary folder. Gives the standard error.
    #[track_caller]
    pub fn cancel_while_waiting_for(&self, server: &TcpListener) -> String {
        let mut command = self.command();
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = self.github.watch(|| command.spawn().unwrap());
        server.set_nonblocking(true).unwrap();
        let mut connection = loop {
            if let Ok((connection, _)) = server.accept() {
                break connection;
            }
            assert!(child.try_wait().unwrap().is_none(), "nobody called");
            std::thread::sleep(Duration::from_millis(5));
        };
        self.github.signal("TERM");

        // Left alone, git would hang up after a minute of silence.
        connection.set_nonblocking(false).unwrap();
        let patience = Duration::from_secs(40);
        connection.set_read_timeout(Some(patience)).unwrap();
        if let Err(error) = connection.read_to_end(&mut Vec::new()) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
        }
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        self.assert_no_temporary_folder();
        String::from_utf8_lossy(&output.stderr).into_owned()
    }

    #[track_caller]
    pub fn assert_no_temporary_folder(&self) {
        for entry in fs::read_dir(&self.scratch).unwrap() {
            let name = entry.unwrap().file_name();
            assert!(!name.to_string_lossy().starts_with("skflow-"), "{name:?}");
        }
    }

    /// Runs to the end. No run may ever show a key or the token, so that is checked every time.
    #[track_caller]
    pub fn run(&self) -> Run {
        let files = tempfile::tempdir_in(&self.scratch).unwrap();
        let mut command = self.command();
        command
            .env("GITHUB_OUTPUT", files.path().join("output"))
            .env("GITHUB_STEP_SUMMARY", files.path().join("summary"));
        let mut child: Child = self.github.watch(|| {
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap()
        });
        let _ = child.stdin.take().unwrap().write_all(&self.input);
        let output = child.wait_with_output().unwrap();
        let read = |name| fs::read_to_string(files.path().join(name)).unwrap_or_default();
        let run = Run {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            outputs: parse_outputs(&read("output")),
            summary: read("summary"),
        };
        let sent: String = self
            .github
            .requests()
            .iter()
            .map(|request| format!("{}?{} {}", request.path, request.query, request.text()))
            .collect();
        let held = self
            .environment
            .iter()
            .filter(|(name, _)| name.ends_with("_KEY") || name.ends_with("_TOKEN"));
        let mut secrets: Vec<&str> = held
            .filter_map(|(_, value)| value.to_str())
            .map(str::trim)
            .filter(|value| value.len() >= 8)
            .collect();
        super::assert_lacks(&format!("{run:?}"), &secrets);
        secrets.retain(|secret| !self.public_keys.iter().any(|key| key == secret));
        super::assert_lacks(&sent, &secrets);
        run
    }
}

#[derive(Clone, Debug)]
pub struct Run {
    /// Absent if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub outputs: BTreeMap<String, String>,
    pub summary: String,
}

impl Run {
    /// The run must have set it, so that a mistyped name cannot pass for an empty value.
    #[track_caller]
    pub fn output(&self, name: &str) -> &str {
        match self.outputs.get(name) {
            Some(value) => value,
            None => panic!("there is no output `{name}` in {self:#?}"),
        }
    }

    #[track_caller]
    fn ended(self, code: i32, status: &str, reason: &str) -> Self {
        let as_expected = self.code == Some(code)
            && self.output("status") == status
            && self.output("reason").contains(reason);
        assert!(
            as_expected,
            "expected {status} ({code}) for {reason:?}, got {:?} {:?}\n{}{}",
            self.code, self.outputs, self.stdout, self.stderr
        );
        self
    }

    #[track_caller]
    pub fn done(self) -> Self {
        self.ended(0, "done", "")
    }

    #[track_caller]
    pub fn skipped(self, reason: &str) -> Self {
        self.ended(0, "skipped", reason)
    }

    #[track_caller]
    pub fn done_or_skipped(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn failed(self, reason: &str) -> Self {
        self.ended(1, "failed", reason)
    }

    #[track_caller]
    pub fn invalid(self, reason: &str) -> Self {
        self.ended(2, "failed", reason)
    }
}

/// Reads `GITHUB_OUTPUT` as the runner does.
fn parse_outputs(file: &str) -> BTreeMap<String, String> {
    let mut outputs = BTreeMap::new();
    let mut lines = file.lines();
    while let Some(line) = lines.next() {
        if let Some((name, delimiter)) = line.split_once("<<")
            && !name.contains('=')
        {
            let value: Vec<&str> = lines.by_ref().take_while(|it| *it != delimiter).collect();
            outputs.insert(name.to_owned(), value.join("\n"));
        } else {
            let (name, value) = line.split_once('=').unwrap();
            outputs.insert(name.to_owned(), value.to_owned());
        }
    }
    outputs
}
