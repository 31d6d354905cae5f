//! Running the commands.

use std::process::Stdio;

use crate::processes::{assert_ended, eventually, is_written};
use crate::support::github::TOKEN;
use crate::support::{OPENAI_KEY, Skflow, World, assert_has, assert_lacks};

pub fn checks(world: &World, arguments: &[&str]) -> Skflow {
    world
        .skflow(&[&["checks"], arguments].concat())
        .with_keys()
        .with_token()
        .env("GITHUB_ACTIONS", "true")
}

pub fn artifact(world: &World, name: &str) -> String {
    world.read(&format!("artifacts/agent-dev/{name}"))
}

#[test]
fn every_check_runs_after_a_failure_and_leaves_a_log() {
    let world = World::new();
    let run = checks(
        &world,
        &[
            "Frontend lint: echo one; echo two >&2; echo three; exit 3",
            "test:unit: echo 'a: b'",
        ],
    );
    let run = run.run().failed("1 of 2 checks failed: Frontend lint");
    assert_eq!(
        artifact(&world, "results.txt"),
        "Frontend lint|failure|artifacts/agent-dev/Frontend_lint.log\ntest:unit|success|artifacts/agent-dev/testunit.log\n"
    );
    assert_eq!(
        artifact(&world, "Frontend_lint.log"),
        "one\ntwo\nthree\n\nskflow: exited with code 3\n"
    );
    assert_has(
        &run.stdout,
        &["::group::Frontend lint\none\ntwo\nthree\n::endgroup::\n::group::test:unit\na: b\n"],
    );
    assert_has(
        &run.summary,
        &["| Frontend lint | ❌ failed |", "| test:unit | ✅ passed |"],
    );
    let details: serde_json::Value = serde_json::from_str(&artifact(&world, "run.json")).unwrap();
    assert!(details["milliseconds"]["test:unit"].is_u64());
}

#[test]
fn a_failure_inside_a_pipe_or_a_list_fails_the_check() {
    let world = World::new();
    let run = checks(
        &world,
        &[
            "Pipe: false | cat",
            "List: false; true",
            "Killed: kill -9 $$",
            "Input: cat",
        ],
    )
    .run();
    run.failed("3 of 4 checks failed: Pipe, List, Killed");
}

#[test]
fn names_that_spell_the_same_file_keep_their_own_logs_inside_the_folder() {
    let world = World::new();
    let long = format!("{}: echo 5", "検".repeat(200));
    checks(
        &world,
        &[
            "a b: echo 0",
            "A/B: echo 1",
            "../a_b: echo 2",
            "✅: echo 3",
            "❌: echo 4",
            &long,
        ],
    )
    .run()
    .done();
    for (number, line) in artifact(&world, "results.txt").lines().enumerate() {
        let log = line.rsplit_once("|artifacts/agent-dev/").unwrap().1;
        assert!(!log.contains('/'));
        assert_eq!(artifact(&world, log), format!("{number}\n"));
    }
}

#[test]
fn a_mistake_in_any_argument_is_refused_before_a_check_runs() {
    let world = World::new();
    for (argument, cause) in [
        ("npm run test:unit", "expected 'NAME: COMMAND'"),
        ("Tests: ", "expected 'NAME: COMMAND'"),
        ("a|b: true", "holds a `|`"),
        ("First: true", "two checks are named `First`"),
        ("--out=README.md", "cannot write the results to README.md"),
        ("--out=a|b", "cannot hold a path"),
    ] {
        checks(&world, &["First: touch ran", argument])
            .run()
            .invalid(cause);
    }
    assert_has(
        &checks(&world, &["--timeout=0", "First: touch ran"])
            .run()
            .stderr,
        &["seconds above 0"],
    );
    assert!(!world.workspace.join("ran").exists());
}

#[test]
fn no_key_or_token_reaches_a_check_or_its_log() {
    let world = World::new();
    world.write("key", OPENAI_KEY);
    // The second command sends a key in two writes, the first of which overfills a line.
    let split =
        "Split: printf '%065530d' 0; head -c 12 key; sleep 0.2; tail -c +13 key; printf '\\377'";
    let run = checks(&world, &["Env: env > seen; cat key", split]).env("KEPT", "yes");
    let run = run
        .env("OAUTH", format!("github_pat_{}", "planted".repeat(5)))
        .env("BRANCH", "ghs_fix");
    let run = run
        .env("REMOTE", format!("https://x:{TOKEN}@git.example"))
        .env("NPM_TOKEN", "short")
        .run()
        .done();
    assert_has(
        &run.stderr,
        &[
            "withheld as keys or tokens: ",
            "NPM_TOKEN OAUTH OPENAI_API_KEY REMOTE\n",
        ],
    );
    assert_has(&world.read("seen"), &["KEPT=yes", "BRANCH=ghs_fix"]);
    assert_lacks(
        &world.read("seen"),
        &[
            "planted",
            "NPM_TOKEN",
            "GITHUB_OUTPUT",
            "GITHUB_STEP_SUMMARY",
        ],
    );
    assert_eq!(artifact(&world, "Env.log"), "***");
    let log = std::fs::read(world.workspace.join("artifacts/agent-dev/Split.log")).unwrap();
    assert_eq!(log, [&b"0".repeat(65_530)[..], b"***\xff"].concat());
}

#[test]
fn output_and_names_cannot_command_the_runner() {
    let world = World::new();
    let check = r"x ##[error]y: printf '::error::a\n \033[1m::add-mask::b\nc\r::stop-commands::d\n##[error]e\n'";
    let run = checks(&world, &[check]).run().done();
    let printed = run.stdout + &run.stderr;
    let commands: Vec<_> = printed
        .split(['\n', '\r'])
        .filter(|line| line.trim_start().starts_with("::"))
        .collect();
    assert_eq!(commands, ["::group::x ## [error]y", "::endgroup::"]);
    assert_has(&printed, &["|  ::add-mask::b"]);
    assert_lacks(&printed, &["##["]);
}

#[test]
fn parallel_checks_overlap_and_their_lines_say_whose_they_are() {
    let world = World::new();
    let meet = |own, other| {
        format!("{own}: touch {own}; until [ -e {other} ]; do sleep 0.02; done; echo met")
    };
    let run = checks(
        &world,
        &[
            "--parallel",
            "--timeout=30",
            &meet("a", "b"),
            &meet("b", "a"),
        ],
    )
    .run()
    .done();
    assert_has(&run.stdout, &["[a] met\n", "[b] met\n"]);
    assert_eq!(artifact(&world, "b.log"), "met\n");
}

#[test]
fn a_time_out_leaves_no_process_behind_and_the_next_check_still_runs() {
    let world = World::new();
    // Job control gives the second child a process group of its own, which only Linux lets skflow find.
    let own_group = if cfg!(target_os = "linux") {
        "set -m;"
    } else {
        ""
    };
    let child = "sleep 600 & echo $! >> pids;";
    let hang = format!(
        "Hang: trap '' TERM; echo $$ > pids; {child} {own_group} {child} printf waiting; wait"
    );
    checks(&world, &["--timeout=2", &hang, "Next: true"])
        .run()
        .failed("1 of 2 checks failed: Hang");
    assert_has(
        &artifact(&world, "Hang.log"),
        &["waiting", "skflow: timed out after 2 s\n"],
    );
    assert_ended(&world, 3);
}

#[cfg(target_os = "linux")]
#[test]
fn a_daemon_ends_with_its_own_check_and_not_with_another() {
    use crate::processes::start_daemon;
    let world = World::new();
    let short = format!(
        "Short: until [ -s other ]; do sleep 0.02; done; {}",
        start_daemon("pids")
    );
    let long = format!(
        "Long: {}; until [ -e go ]; do sleep 0.02; done; grep -v ') Z ' /proc/$(cat other)/stat",
        start_daemon("other")
    );
    let run = checks(&world, &["--parallel", "--timeout=120", &short, &long]);
    std::thread::scope(|scope| {
        scope.spawn(|| run.run().done());
        eventually("the daemon's start", || is_written(&world, "pids"));
        assert_ended(&world, 1);
        world.write("go", "");
    });
    world.write("pids", world.read("other"));
    assert_ended(&world, 1);
}

#[test]
fn a_server_left_in_the_background_ends_with_its_check() {
    let world = World::new();
    checks(&world, &["Serve: sleep 600 & echo $! > pids"])
        .run()
        .done();
    assert_ended(&world, 1);
}

#[cfg(unix)]
#[test]
fn output_is_live_and_a_cancelled_job_leaves_neither_processes_nor_green_results() {
    let world = World::new();
    let run = checks(
        &world,
        &[
            "Quick: true",
            "Slow: echo $$ > pids; echo begun; sleep 600",
            "Never: touch ran",
        ],
    );
    let console = std::fs::File::create(world.workspace.join("console")).unwrap();
    let mut child = world.github.watch(|| {
        run.command()
            .stdout(console)
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    });
    eventually("live output", || world.read("console").contains("begun"));
    let so_far = artifact(&world, "results.txt");
    assert_has(
        &so_far,
        &["Quick|success|", "Slow|failure|", "Never|failure|"],
    );

    world.github.signal("INT");
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert_eq!(artifact(&world, "results.txt"), so_far);
    assert_has(&artifact(&world, "Slow.log"), &["interrupted by SIGINT"]);
    assert_eq!(artifact(&world, "Never.log"), "skflow: did not start\n");
    assert_ended(&world, 1);
}

#[cfg(unix)]
#[test]
fn a_hangup_ends_the_checks_unless_it_was_ignored_from_the_start() {
    crate::support::let_children_hear_hangups();
    for (start, code) in [("", 1), ("trap '' HUP;", 0)] {
        let world = World::new();
        let mut run = checks(
            &world,
            &["Slow: echo $$ > pids; kill -HUP $PPID; [ $CODE = 0 ] || sleep 600; sleep 0.2"],
        );
        let skflow = std::mem::replace(&mut run.program, "bash".into())
            .display()
            .to_string();
        run.arguments.splice(
            ..0,
            ["-c".into(), format!(r#"{start} exec "$0" "$@""#), skflow],
        );
        let run = run.env("CODE", code.to_string()).run();
        assert_eq!(
            (run.code, run.output("reason").contains("SIGHUP")),
            (Some(code), code == 1)
        );
        assert_ended(&world, 1);
    }
}

#[test]
fn a_check_that_deletes_the_output_folder_costs_no_log() {
    let world = World::new();
    checks(
        &world,
        &[
            "First: echo one",
            "Clean: echo two; rm -r artifacts; echo three; false",
        ],
    )
    .run()
    .failed("Clean");
    assert_eq!(artifact(&world, "First.log"), "one\n");
    assert_eq!(
        artifact(&world, "Clean.log"),
        "two\nthree\n\nskflow: exited with code 1\n"
    );
}
