//! The README's commands. tests/peers/test_demo.py has the first one with a real sandbox.

use super::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const README: &str = include_str!("../../README.md");

#[cfg(unix)]
#[test]
fn without_a_sandbox_the_demo_reaches_the_pictured_pull_request_and_calls_it_untested() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    use std::process::Command;

    let world = World::new();
    let bwrap = world.write("bwrap", "#!/bin/sh\nexit 1\n");
    fs::set_permissions(&bwrap, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!(
        "{}:{}",
        world.workspace.display(),
        std::env::var("PATH").unwrap()
    );
    let temporary = tempfile::tempdir().unwrap();
    let first_command = README
        .split("```sh\n")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap();

    let output = Command::new(format!("{ROOT}/{first_command}"))
        .arg(env!("CARGO_BIN_EXE_skflow"))
        .env("PATH", path)
        .env("TMPDIR", temporary.path())
        // A user's own settings must not take part.
        .env("GITHUB_TOKEN", github::TOKEN)
        .env("GITHUB_API_URL", world.github.url())
        .env("GITHUB_SERVER_URL", world.github.url())
        .env("GIT_DIR", world.origin())
        .output()
        .unwrap();

    let printed = String::from_utf8_lossy(&output.stdout);
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{printed}{log}");
    let pictured = include_str!("../../examples/shop-pull-request.md");
    let (words, _) = pictured.split_once("### What skflow ran").unwrap();
    let untested = format!("{}### Not tested", words.strip_prefix("# ").unwrap());
    let fix = "+    return with_tax(total, tax_percent);";
    assert_has(&printed, &["The model is a script", fix, &untested]);
    assert_lacks(&printed, &["Passed", "passes after"]);
    assert!(world.github.requests().is_empty() && world.github.git_requests() == 0);
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
}

#[test]
fn the_command_without_a_model_prints_a_plan() {
    let mut commands = README
        .lines()
        .filter_map(|line| line.strip_prefix("cargo run -q -- "));
    let arguments: Vec<&str> = commands.next().unwrap().split(' ').collect();
    let run = World::new().skflow(&arguments).in_folder(ROOT).run().done();
    assert_has(&run.stdout, &["### Plan", "No model was used"]);
}
