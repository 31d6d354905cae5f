//! One command in one unprivileged bubblewrap.

use std::io::{self, PipeReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;
use tokio::process::Command;

use super::environment::{Environment, USER_ID};
use super::variables::Network;
use super::watch::Watch;
use super::{output, seccomp};
use crate::process::{self, BASH_OPTIONS};
use crate::sandbox::{End, Options, Ran};

/// None has a `-try` form here: what cannot be had must fail.
const ISOLATION: [&str; 10] = [
    "--unshare-user",
    "--unshare-pid",
    "--unshare-ipc",
    "--unshare-uts",
    "--unshare-cgroup",
    "--disable-userns",
    "--new-session",
    "--die-with-parent",
    "--cap-drop",
    "ALL",
];

/// How long the kernel may take to end what a command left running.
const DYING: Duration = Duration::from_secs(30);

pub struct Script<'a> {
    pub text: &'a str,
    pub network: Network,
}

pub struct Bubblewrap {
    pub program: PathBuf,
}

/// One of the JSON objects that bubblewrap writes to `--json-status-fd`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Status {
    /// The sandbox's first process, by its id outside.
    child_pid: Option<i32>,
    pid_namespace: Option<u64>,
    /// Absent if the command never started.
    exit_code: Option<u8>,
}

impl Bubblewrap {
    /// When this returns, no process of the command is left.
    pub async fn run(
        &self,
        environment: &Environment,
        script: Script<'_>,
        options: &Options,
    ) -> Result<Ran> {
        let (limit, when_late) = options.time_limit();
        if limit.is_zero() {
            return Ok(Ran {
                end: when_late,
                output: Vec::new(),
                took: Duration::ZERO,
            });
        }
        let (status_pipe, status_writer) = io::pipe()?;
        let command = self.command(environment, &script, status_writer.into())?;
        let watch = Watch::start(&environment.work());
        let mut ran = output::run(command, limit, watch.alarm(), options.prints)
            .await
            .with_context(|| format!("cannot run {}", self.program.display()))?;

        let status = read_status(status_pipe)?;
        if let Some(first_process) = status.child_pid {
            end_namespace(first_process, status.pid_namespace).await?;
        }
        ran.end = match (ran.end, status.exit_code) {
            (End::Exited(_), Some(code)) => End::Exited(code),
            (End::Exited(_), None) => bail!(
                "{} started no sandbox: {}",
                self.program.display(),
                output::last_words(&ran)
            ),
            (End::TimedOut(_), _) => when_late,
            (end, _) => end,
        };
        Ok(ran)
    }

    fn command(
        &self,
        environment: &Environment,
        script: &Script<'_>,
        status: OwnedFd,
    ) -> Result<Command> {
        let mut command = Command::new(&self.program);
        // Its own `--clearenv` would leave the variables readable in the first process.
        command
            .env_clear()
            .envs(environment.variables(script.network));
        command.stdin(Stdio::null()).args(ISOLATION);
        if script.network == Network::Loopback {
            command.arg("--unshare-net");
        }
        command.args(["--uid", USER_ID, "--gid", USER_ID, "--hostname", "sandbox"]);
        command.args(environment.mounts(script.network));

        let (filter, mut filter_writer) = io::pipe()?;
        filter_writer.write_all(&seccomp::filter()?)?;
        let [filter, status] = process::pass_only(&mut command, [filter.into(), status])?;
        command.args(["--seccomp", &filter, "--json-status-fd", &status]);
        command.args(["--", "/bin/bash"]).args(BASH_OPTIONS);
        command.arg(script.text);
        Ok(command)
    }

    /// Fails unless a command runs, and finds itself cut off from this machine.
    pub async fn probe(&self, environment: &Environment, options: &Options) -> Result<()> {
        const NAMESPACES: [&str; 3] = ["net", "pid", "mnt"];
        // The working copy's path on this machine must lead nowhere inside.
        let canary = environment
            .work()
            .display()
            .to_string()
            .replace('\'', r"'\''");
        let text = format!(
            "[[ -e '{canary}' ]] || echo hidden
             grep -E '^(CapEff|Seccomp):' /proc/self/status
             readlink /proc/self/ns/{{{}}}",
            NAMESPACES.join(",")
        );
        let script = Script {
            text: &text,
            network: Network::Loopback,
        };
        let quietly = Options {
            prints: false,
            ..options.clone()
        };
        let ran = self.run(environment, script, &quietly).await?;
        let program = self.program.display();
        ensure!(ran.end.is_success(), "the probe of {program} {}", ran.end);

        let seen = String::from_utf8_lossy(&ran.output);
        let mut is_isolated = seen.contains("hidden\nCapEff:\t0000000000000000\nSeccomp:\t2\n");
        for name in NAMESPACES {
            let own = Path::new("/proc/self/ns").join(name).read_link()?;
            is_isolated &= !seen.contains(&*own.to_string_lossy());
        }
        ensure!(is_isolated, "{program} does not isolate its command");
        Ok(())
    }
}

/// What bubblewrap has written. It has ended, so nothing more is waited for.
fn read_status(pipe: PipeReader) -> Result<Status> {
    rustix::io::ioctl_fionbio(&pipe, true)?;
    let mut bytes = Vec::new();
    if let Err(error) = pipe.take(1 << 16).read_to_end(&mut bytes)
        && error.kind() != io::ErrorKind::WouldBlock
    {
        return Err(error.into());
    }
    let mut whole = Status::default();
    let parts = serde_json::Deserializer::from_slice(&bytes).into_iter::<Status>();
    for part in parts.map_while(Result::ok) {
        whole.child_pid = whole.child_pid.or(part.child_pid);
        whole.pid_namespace = whole.pid_namespace.or(part.pid_namespace);
        whole.exit_code = whole.exit_code.or(part.exit_code);
    }
    Ok(whole)
}

/// The first process of a namespace ends only after all its others. Until then, one of those could
/// swap a folder of the working copy for a link while skflow reads it.
async fn end_namespace(first_process: i32, namespace: Option<u64>) -> Result<()> {
    // It should be dying with its parent already. The namespace shows that the id is still its own.
    if let Ok(found) = std::fs::metadata(format!("/proc/{first_process}/ns/pid"))
        && Some(found.ino()) == namespace
        && let Some(id) = Pid::from_raw(first_process)
    {
        let _ = kill_process(id, Signal::KILL);
    }
    let started = Instant::now();
    while let Ok(status) = std::fs::read_to_string(format!("/proc/{first_process}/status"))
        && !status.contains("State:\tZ")
    {
        ensure!(
            started.elapsed() < DYING,
            "a command's processes do not end"
        );
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    Ok(())
}
