//! Output that cannot be written, in every mode that prints its result.

use std::fs::{self, File};
use std::process::{Output, Stdio};

use crate::support::{World, assert_has};

const PLAN: [&str; 2] = ["plan", "Fix the crash"];

fn run_into(world: &World, arguments: &[&str], output: impl Into<Stdio>) -> Output {
    let mut command = world.skflow(arguments).command();
    command.stdout(output).output().unwrap()
}

fn full_disk() -> File {
    File::options().write(true).open("/dev/full").unwrap()
}

#[test]
fn a_result_that_cannot_be_printed_is_a_failure() {
    let world = World::new();
    let order = "workspace_root: .\nsteps: [{id: api, project: ., prompt: Serve it}]";
    world.write("order.yaml", order);
    let commands: [&[&str]; 10] = [
        &PLAN,
        &["plan", "Fix the crash", "--out", "/dev/stdout"],
        &["list-recipes"],
        &["visualize", "order.yaml"],
        &["dispatch", "order.yaml", "--dry-run"],
        &["chain", "order.yaml", "api", "--dry-run"],
        &["init", "--dry-run"],
        &["completions", "bash"],
        &["--help"],
        &["--version"],
    ];
    for arguments in commands {
        let run = run_into(&world, arguments, full_disk());

        assert_eq!(run.status.code(), Some(1), "{arguments:?}");
        let log = String::from_utf8_lossy(&run.stderr);
        assert_has(&log, &["cannot write", "No space left on device"]);
    }
}

#[test]
fn a_closed_pipe_and_a_log_that_cannot_be_written_are_no_failure() {
    let world = World::new();
    for arguments in [&PLAN[..], &["plan", "Fix the crash", "--out=/dev/stdout"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(run_into(&world, arguments, writer).status.code(), Some(0));
    }

    let mut plan = world.skflow(&PLAN).env("SKFLOW_LOG", "debug").command();
    let run = plan.stderr(full_disk()).output().unwrap();
    assert!(run.status.success() && run.stdout.starts_with(b"# Plan"));
}

#[test]
fn a_file_behind_standard_output_is_added_to_and_not_replaced() {
    let world = World::new();
    let notes = world.write("notes.md", "Earlier\n");
    let output = File::options().append(true).open(&notes).unwrap();

    let run = run_into(
        &world,
        &["plan", "Fix the crash", "--out=/dev/stdout"],
        output,
    );

    assert!(run.status.success());
    let notes = fs::read_to_string(notes).unwrap();
    assert!(notes.starts_with("Earlier\n# Plan"), "{notes}");
}
