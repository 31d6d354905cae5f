//! A workspace whose coder is a shell script: it runs each project's `work.sh`.

mod crashes;
mod edits;
mod folders;
mod refusals;
mod running;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Skflow, World};

const ORDER: &str = "B-001/dispatch-order.yaml";
const DONE: &str = "B-001/dispatch-order.done";

/// `finish` and `give_up` run the commands as the prompt gives them. `await FILE` waits for a file
/// in the workspace.
const CODER: &str = r#"
root=$(cd "$(dirname "$0")" && pwd)
prompt=${1:-$(cat)}
printf %s "$prompt" >"prompt.txt"
note() { echo "$* $SKFLOW_STEP" >>"$root/events"; }
finish() { local line; line=$(grep -e ' --summary ' <<<"$prompt"); eval "${line%% --summary *}" --summary '"${1:-}"'; }
give_up() { eval "$(grep -e ' --failed ' <<<"$prompt")"; }
await() { for _ in $(seq 3000); do [[ -e $root/$1 ]] && return; sleep 0.02; done; exit 9; }
note start
if [[ -e work.sh ]]; then source ./work.sh; else finish; fi
note end
"#;

struct Workspace(World);

impl std::ops::Deref for Workspace {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl Workspace {
    /// `entries` are the lines of `downstream_bundles`; each of their projects gets a folder.
    fn new(entries: &[&str]) -> Self {
        let workspace = Self(World::new());
        let lines: String = entries
            .iter()
            .map(|entry| format!("  - {entry}\n"))
            .collect();
        workspace.write(
            "B-001/bundle.yaml",
            format!("goal: Rename the price\nowner: other-tool\ndownstream_bundles:\n{lines}"),
        );
        for entry in entries {
            let project = entry
                .split("project: ")
                .nth(1)
                .unwrap()
                .split([',', '}'])
                .next()
                .unwrap();
            fs::create_dir_all(workspace.workspace.join(project)).unwrap();
        }
        workspace.write("coder.sh", CODER);
        workspace.configure("");
        workspace
    }

    fn configure(&self, more: &str) {
        let coder = self.workspace.join("coder.sh");
        self.write(
            "config/workflow.yaml",
            format!("dispatch:\n  command: [bash, {coder:?}]\n  {more}\n"),
        );
    }

    fn work(&self, project: &str, script: &str) {
        self.write(&format!("{project}/work.sh"), script);
    }

    fn dispatch(&self) -> Skflow {
        self.skflow(&["dispatch", "B-001", "--workspace-root", "."])
    }

    fn start_dispatcher(&self) -> Child {
        start_quietly(&self.dispatch())
    }

    /// Its standard error goes to the file `log`.
    fn start_logged(&self, run: &Skflow, log: &str) -> Child {
        let log = fs::File::create(self.workspace.join(log)).unwrap();
        let mut command = run.command();
        command.stdout(Stdio::null()).stderr(log).spawn().unwrap()
    }

    #[track_caller]
    fn wait_for_text(&self, path: &str, text: &str) {
        wait_until(text, || self.read(path).contains(text));
    }

    /// A dispatch whose `claude` is this shell script.
    fn dispatch_with_claude(&self, script: &str) -> Skflow {
        self.configure("notify: claude");
        let claude = self.write("bin/claude", format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(&claude, fs::Permissions::from_mode(0o755)).unwrap();
        let bin = self.workspace.join("bin");
        let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
        self.dispatch().env("PATH", path)
    }

    /// Kills a dispatcher once a coder has written `pids`, which leaves that coder running.
    fn orphan_the_coder(&self) {
        let mut dispatcher = self.start_dispatcher();
        wait_until("the coder", || self.has("pids"));
        dispatcher.kill().unwrap();
        dispatcher.wait().unwrap();
    }

    #[track_caller]
    fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} lacks {old:?}:\n{text}");
        let draft = self.write("edited", text.replacen(old, new, 1));
        fs::rename(draft, self.workspace.join(path)).unwrap();
    }

    fn has(&self, path: &str) -> bool {
        self.workspace.join(path).exists()
    }

    fn events(&self) -> Vec<String> {
        fs::read_to_string(self.workspace.join("events"))
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    fn times(&self, event: &str) -> usize {
        self.events().iter().filter(|seen| *seen == event).count()
    }

    /// Such as `api:done web:pending`.
    fn statuses(&self) -> String {
        let order: Value = serde_saphyr::from_str(&self.read(ORDER)).unwrap();
        let status = |step: &Value| {
            format!(
                "{}:{}",
                step["id"].as_str().unwrap(),
                step["status"].as_str().unwrap()
            )
        };
        order["steps"]
            .as_array()
            .unwrap()
            .iter()
            .map(status)
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Waits until the processes whose ids a coder wrote to `pids` are gone.
    #[track_caller]
    fn assert_no_strays(&self) {
        let pids = self.read("pids");
        assert!(!pids.trim().is_empty());
        for pid in pids.split_whitespace() {
            wait_until(&format!("the end of process {pid}"), || !is_alive(pid));
        }
    }
}

fn start_quietly(run: &Skflow) -> Child {
    let mut command = run.command();
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().unwrap()
}

fn is_alive(pid: &str) -> bool {
    // Where nothing reaps orphans, the dead stay as zombies.
    let is_zombie =
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    let pid = rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap();
    !is_zombie && rustix::process::test_kill_process(pid).is_ok()
}

fn interrupt(child: &Child) {
    rustix::process::kill_process(
        rustix::process::Pid::from_child(child),
        rustix::process::Signal::INT,
    )
    .unwrap();
}

#[track_caller]
fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
