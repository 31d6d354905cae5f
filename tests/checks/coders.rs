//! A dispatched coder is kept like a check: its secrets, its log and its processes.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::processes::{eventually, is_written};
use crate::secrets::{MASKED_PEM, PEM, SLOWLY};
use crate::support::github::TOKEN;
use crate::support::{OPENAI_KEY, Skflow, World, assert_has, assert_lacks};

const LOG: &str = "bundle/dispatch-order.run/logs/api.log";
const FINISH: &str = r#""$SKFLOW" chain "$SKFLOW_ORDER" "$SKFLOW_STEP""#;

/// One step, whose coder runs `script` in the workspace.
fn dispatch(world: &World, script: &str) -> Skflow {
    let step = "{project: api, verify: echo verified}";
    world.write(
        "bundle/bundle.yaml",
        format!("goal: Rename\ndownstream_bundles: [{step}]\n"),
    );
    world.write("api/coder.sh", format!("cd ..\n{script}\n"));
    world.write(
        "config/workflow.yaml",
        "dispatch: {command: [bash, coder.sh]}\n",
    );
    world
        .skflow(&["dispatch", "bundle", "--workspace-root", "."])
        .env("SKFLOW", env!("CARGO_BIN_EXE_skflow"))
        .with_keys()
        .with_token()
}

#[test]
fn a_coders_log_has_no_line_of_a_key_and_keeps_its_order() {
    let world = World::new();
    let script = format!("{FINISH} 2>/dev/null; printf %s \"$DEPLOY_PRIVATE_KEY\" | {SLOWLY}");
    dispatch(&world, &script)
        .env("DEPLOY_PRIVATE_KEY", PEM)
        .run()
        .done();
    assert_has(
        &world.read(LOG),
        &[&format!(" coder\n{MASKED_PEM}--- "), " verify\nverified\n"],
    );
}

#[test]
fn a_coder_gets_its_clouds_key_but_no_way_into_github_or_the_runner() {
    let world = World::new();
    let script = format!("env > own; cat /proc/$PPID/environ > parent; {FINISH}");
    dispatch(&world, &script)
        .env("SKFLOW_APP_PRIVATE_KEY", PEM)
        .env("COPY", PEM.replace('\n', "\\n"))
        .env("ACTIONS_RUNTIME_TOKEN", "runner-0")
        .env("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "runner-1")
        .env("AWS_BEARER_TOKEN_BEDROCK", "for-the-model")
        .run()
        .done();
    assert_has(&world.read("own"), &[OPENAI_KEY, "for-the-model"]);
    for file in ["own", "parent"] {
        assert_lacks(&world.read(file), &["plantedEnd", "runner-", TOKEN]);
    }
}

#[test]
fn a_killed_dispatcher_leaves_a_private_log_that_goes_on_without_secrets() {
    let world = World::new();
    world.write("token", TOKEN);
    let script = r#"
        echo "before $OPENAI_API_KEY"; echo $$ > pids
        for _ in $(seq 3000); do [ -e go ] || sleep 0.02; done
        echo "after $OPENAI_API_KEY $(cat token) end""#;
    let mut command = dispatch(&world, script).command();
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut dispatcher = command.spawn().unwrap();
    eventually("the coder's start", || is_written(&world, "pids"));
    dispatcher.kill().unwrap();
    dispatcher.wait().unwrap();
    world.write("go", "");

    eventually("the last line", || world.read(LOG).ends_with(" end\n"));
    assert_has(&world.read(LOG), &["\nbefore ***\nafter *** *** end\n"]);
    let log = world.workspace.join(LOG).metadata().unwrap();
    assert_eq!(log.permissions().mode() & 0o777, 0o600);
}

#[cfg(target_os = "linux")]
#[test]
fn a_daemon_ends_with_its_coder() {
    use crate::processes::{assert_ended, start_daemon};
    let world = World::new();
    dispatch(&world, &format!("{}; {FINISH}", start_daemon("pids")))
        .run()
        .done();
    assert_ended(&world, 1);
}
