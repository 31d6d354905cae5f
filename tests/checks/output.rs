//! Readers that have stopped, and output that cannot be written.
#![cfg(unix)]

use std::io::{self, PipeReader, Read};
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::processes::{assert_ended, eventually, is_written};
use crate::running::{artifact, checks};
use crate::story::Story;
use crate::support::{World, assert_has};

/// More than a pipe holds.
const CHATTER: &str = "for _ in $(seq 3000); do printf '%0100d\\n' 0; done";

/// Nobody reads its output or its errors until the test does.
fn start_unread(world: &World, arguments: &[&str]) -> (Child, PipeReader) {
    let (reader, writer) = io::pipe().unwrap();
    let mut command = checks(world, arguments).command();
    command.stderr(writer.try_clone().unwrap()).stdout(writer);
    (world.github.watch(|| command.spawn().unwrap()), reader)
}

#[track_caller]
fn exit_code(mut child: Child) -> Option<i32> {
    eventually("skflow's end", || child.try_wait().unwrap().is_some());
    child.wait().unwrap().code()
}

/// Both cases mostly wait, so they do it together.
#[test]
fn a_time_out_and_a_cancel_end_the_checks_although_nobody_reads_their_output() {
    std::thread::scope(|scope| {
        scope.spawn(time_out_unread);
        scope.spawn(cancel_unread);
    });
}

fn time_out_unread() {
    let world = World::new();
    let hang = format!("Hang: echo $$ > pids; {CHATTER}; sleep 600");
    let (child, _reader) = start_unread(&world, &["--timeout=2", &hang, "Next: true"]);
    assert_eq!(exit_code(child), Some(1));
    assert_ended(&world, 1);
    assert_has(&artifact(&world, "Hang.log"), &["timed out after 2 s"]);
    assert_has(
        &artifact(&world, "results.txt"),
        &["Hang|failure|", "Next|success|"],
    );
}

fn cancel_unread() {
    let world = World::new();
    let hang = format!("Hang: {CHATTER}; echo $$ > pids; sleep 600");
    let (child, _reader) = start_unread(&world, &[&hang]);
    eventually("the check's output", || is_written(&world, "pids"));
    world.github.signal("TERM");
    assert_eq!(exit_code(child), Some(1));
    assert_ended(&world, 1);
    assert_has(&artifact(&world, "Hang.log"), &["interrupted by SIGTERM"]);
}

#[test]
fn a_cancel_ends_a_report_that_waits_for_github() {
    let story = Story::new();
    story.world.github.delay(Duration::from_secs(100));
    let mut command = story.red().report("failure").command();
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let github = &story.world.github;
    let child = github.watch(|| command.spawn().unwrap());
    eventually("a request", || !github.requests().is_empty());
    github.signal("TERM");
    assert_eq!(exit_code(child), Some(1));
}

#[test]
fn a_late_reader_holds_up_no_check_and_misses_nothing() {
    let world = World::new();
    let first = format!("First: {CHATTER}");
    let (child, mut reader) = start_unread(&world, &[&first, "Next: echo done | tee next"]);
    eventually("the second check", || is_written(&world, "next"));
    let mut printed = String::new();
    reader.read_to_string(&mut printed).unwrap();
    assert_eq!(exit_code(child), Some(0));
    let line = "0".repeat(100);
    assert_eq!(printed.lines().filter(|it| *it == line).count(), 3_000);
    assert_has(&printed, &["0\n::endgroup::\n::group::Next\n", "\ndone\n"]);
}

#[cfg(target_os = "linux")]
mod on_a_full_disk {
    use std::fs::File;

    use super::*;
    use crate::support::Skflow;

    #[track_caller]
    fn assert_fails_to_print(run: &Skflow) {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let output = run.command().stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_has(
            &String::from_utf8_lossy(&output.stderr),
            &["cannot write standard output", "No space left"],
        );
    }

    #[test]
    fn checks_and_a_dry_report_fail_if_they_cannot_print() {
        let story = Story::new();
        assert_fails_to_print(&checks(&story.world, &["Tests: echo fine"]));
        let mut report = story.green().report("success");
        report.arguments.push("--dry-run".into());
        assert_fails_to_print(&report);
    }

    #[test]
    fn a_check_whose_log_cannot_be_written_has_not_passed() {
        let world = World::new();
        let fill = "Fill: ln -sf /dev/full artifacts/agent-dev/Tests.log";
        let run = checks(&world, &[fill, "Tests: echo fine"]).run();
        assert_has(
            &run.failed("1 of 2 checks failed: Tests").stderr,
            &["Tests: cannot write the log: No space left"],
        );
    }
}
