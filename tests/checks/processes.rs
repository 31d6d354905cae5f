//! Watching the processes of checks and coders.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::World;

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "{what} never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn is_written(world: &World, file: &str) -> bool {
    let found = world.workspace.join(file).metadata();
    found.is_ok_and(|file| file.len() > 0)
}

/// A script that starts a daemon, and ends once that has written its id to `file`. It leaves its
/// parent, its process group and its files, and like one that sets its title it shows no
/// environment.
#[cfg(target_os = "linux")]
pub fn start_daemon(file: &str) -> String {
    format!(
        "(set -m; env -i $BASH -c 'echo $$ > {file}; exec -a title sleep 100' &>/dev/null &); \
         until [ -s {file} ]; do sleep 0.02; done"
    )
}

/// Every process whose id was written to `pids` has ended.
#[track_caller]
pub fn assert_ended(world: &World, count: usize) {
    let pids = world.read("pids");
    assert_eq!(pids.lines().count(), count);
    for pid in pids.lines() {
        eventually("the end of a process", || !is_alive(pid));
    }
}

fn is_alive(pid: &str) -> bool {
    let probe = Command::new("bash")
        .args(["-c", &format!("kill -0 {pid}")])
        .output();
    // In a container, nobody may be there to reap it.
    let state = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    probe.unwrap().status.success() && !state.contains(") Z ")
}
