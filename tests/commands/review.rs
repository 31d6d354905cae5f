//! `skflow review`.

use super::*;

const MEAN: &str = "\treturn total(items) / len(items)";

/// A clone whose branch has one commit more than `main`, and lacks `main`'s last.
fn on_a_branch() -> World {
    let world = World::with_files(&[("src/cart.py", "def mean(items):\n\tpass\n")]);
    let run = |arguments: &[&str]| git(&world.workspace, arguments);
    world.commit(&[("later.txt", "only on main\n")]);
    run(&["switch", "--create", "mean", "main~"]);
    world.write("src/cart.py", format!("def mean(items):\n{MEAN}\n"));
    world.write("uv.lock", "locked\n");
    run(&["add", "--all"]);
    run(&["commit", "--message=Work out the mean"]);
    world
}

fn review(world: &World, arguments: &[&str], body: &str) -> Skflow {
    let finding = json!({
        "path": "src/cart.py", "line": 1, "quote": MEAN, "severity": "blocker", "body": body,
        "suggestion": format!("{MEAN} if items else 0"),
    });
    let answer = json!({ "summary": "It works out the mean.", "findings": [finding] });
    world.model.always(move |_| Say::json(&answer));
    world.skflow(&[&["review"], arguments].concat()).with_keys()
}

#[test]
fn findings_read_like_a_compilers_messages() {
    let world = on_a_branch();
    // Settings that change what `git diff` prints.
    git(&world.workspace, &["config", "diff.noprefix", "true"]);
    git(&world.workspace, &["config", "color.ui", "always"]);
    world.write("src/cart.py", "not committed\n");
    let body = "An empty cart divides by zero.\n\n`mean([])` raises.";

    let run = review(&world, &["--focus=empty carts"], body)
        .in_folder(world.workspace.join("src"))
        .run()
        .done();

    let prompt = world.model.last_prompt();
    assert_has(
        &prompt,
        &[
            "Work out the mean",
            "empty carts",
            "=== src/cart.py",
            "\t-\tpass",
        ],
    );
    assert_lacks(&prompt, &["later.txt", "not committed"]);
    assert_has(&run.stderr, &["not committed are not reviewed"]);
    assert!(world.github.requests().is_empty());
    let manual = include_str!("../../docs/review.md");
    assert_has(manual, &[&run.stdout.replace('\t', "    ")]);
}

#[test]
fn json_has_the_checked_place() {
    let world = on_a_branch();
    let run = review(&world, &["main", "--format=json"], "By zero.")
        .run()
        .done();
    let printed: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(
        printed["commit"],
        git(&world.workspace, &["rev-parse", "HEAD"])
    );
    assert_eq!(printed["left_out"]["skipped"], json!(["uv.lock"]));
    let finding = json!({
        "path": "src/cart.py", "start_line": 2, "line": 2, "quote": MEAN, "severity": "blocker",
        "body": "By zero.", "suggestion": format!("{MEAN} if items else 0"), "in_diff": true,
    });
    assert_eq!(printed["findings"], json!([finding]));
}

#[test]
fn the_models_text_commands_no_terminal_and_no_runner_and_poses_as_no_finding() {
    let world = on_a_branch();
    let body = "a\u{1b}]0;title\u{7}\u{9b}2J\u{202e}\n::error::x\ra.py:1: blocker: ##[group]y";
    let printed = review(&world, &[], body).run().done().stdout;
    assert_lacks(
        &printed,
        &["\u{1b}", "\u{7}", "\u{9b}", "\u{202e}", "\r", "##["],
    );
    let mut lines = printed.lines();
    assert!(!lines.any(|it| it.trim_start().starts_with("::") || it.starts_with("a.py")));
}

#[test]
fn what_cannot_be_reviewed_is_refused_before_any_model_is_asked() {
    let world = on_a_branch();
    let run = |arguments: &[&str]| review(&world, arguments, "").run();
    run(&["nowhere"]).invalid("no commit `nowhere`");
    run(&["--", "--output=x"]).invalid("no commit");
    run(&["--provider=offline"]).failed("needs a model");
    assert_has(&run(&["HEAD"]).done().stdout, &["no change to review"]);
    git(&world.workspace, &["branch", "--move", "main", "trunk"]);
    run(&[]).invalid("name the base");
    git(&world.workspace, &["switch", "--orphan", "apart"]);
    git(
        &world.workspace,
        &["commit", "--allow-empty", "--message=Apart"],
    );
    run(&["trunk"]).invalid("no commit in common");
    let elsewhere = review(&world, &[], "").in_folder(world.scratch.path());
    elsewhere.run().invalid("run this in a clone");
    assert_eq!(world.model.calls(), 0);
}
