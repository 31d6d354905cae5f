//! The write tools, and the tree that comes of them.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::coding::BRANCH;
use super::*;

/// Makes the calls in one round, and gives their results.
fn code(world: &World, calls: Vec<(&'static str, Value)>) -> Vec<String> {
    world
        .model
        .will([Say::Tools(calls), answer("Changed.", "READY_TO_CODE")]);
    world.ask("/agent code").done();
    tool_results(world)
}

fn put(path: &str, content: &str) -> (&'static str, Value) {
    ("write_file", json!({ "path": path, "content": content }))
}

/// Each file's mode and exact content.
fn tree(world: &World, branch: &str) -> BTreeMap<String, (String, String)> {
    let entry = |line: &str| {
        let (head, path) = line.split_once('\t').unwrap();
        let blob = std::process::Command::new("git")
            .current_dir(world.origin())
            .args(["cat-file", "blob", &head[12..]])
            .output()
            .unwrap();
        (
            path.to_owned(),
            (
                head[..6].to_owned(),
                String::from_utf8(blob.stdout).unwrap(),
            ),
        )
    };
    git(
        &world.origin(),
        &["-c", "core.quotePath=false", "ls-tree", "-r", branch],
    )
    .lines()
    .map(entry)
    .collect()
}

#[cfg(unix)]
#[test]
fn modes_line_ends_marks_and_names_survive_an_edit() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    std::fs::set_permissions(
        world.write("run.sh", "echo old\n"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    world.commit(&[
        ("win.txt", "\u{feff}a\r\nold\r\nc\r\n"),
        ("all.txt", "\u{feff}a\r\n"),
        ("bare.txt", "old"),
        ("données/é.txt", "old\n"),
    ]);
    let world = world.planned();
    let edit = |path: &str, old: &str, new: &str| {
        ("edit_file", json!({ "path": path, "old": old, "new": new }))
    };

    let results = code(
        &world,
        vec![
            edit("run.sh", "old", "new"),
            ("move_file", json!({ "path": "run.sh", "to": "bin/run.sh" })),
            edit("win.txt", "a\nold\n", "a\nnew\nb\n"),
            put("all.txt", "x\ny\n"),
            edit("bare.txt", "old", "new"),
            edit("données/é.txt", "old", "new"),
            ("delete_file", json!({ "path": "README.md" })),
            ("search", json!({ "pattern": "new$|Shop" })),
        ],
    );

    assert_eq!(
        results[7],
        "bare.txt:1: new\nbin/run.sh:1: echo new\ndonnées/é.txt:1: new\nwin.txt:2: new\n"
    );
    let expected = [
        ("all.txt", "100644", "\u{feff}x\r\ny\r\n"),
        ("bare.txt", "100644", "new"),
        ("bin/run.sh", "100755", "echo new\n"),
        ("données/é.txt", "100644", "new\n"),
        ("win.txt", "100644", "\u{feff}a\r\nnew\r\nb\r\nc\r\n"),
    ];
    assert_eq!(
        tree(&world, BRANCH),
        expected
            .map(|(path, mode, content)| (path.into(), (mode.into(), content.into())))
            .into()
    );
}

#[cfg(unix)]
#[test]
fn what_is_protected_is_refused_in_any_spelling() {
    let world = World::with_files(&[
        (
            CODY,
            r#"{"pull_request": {"protected_paths": ["deploy/", "*.lock"]}}"#,
        ),
        ("docs/guide.md", "Guide"),
        ("src/a.py", ""),
    ]);
    std::os::unix::fs::symlink(".github", world.workspace.join("hub")).unwrap();
    std::os::unix::fs::symlink("docs/guide.md", world.workspace.join("AGENTS.md")).unwrap();
    world.write("latin.txt", b"caf\xe9");
    world.commit(&[]);
    let world = world.planned();
    let protected = [
        ".github/workflows/x.yml",
        ".GitHub/x",
        "src/../.github/x",
        ".github\\x",
        "./.github/x",
        "．github/x",
        ".git\u{200c}hub/x",
        ".github./x",
        "GITHUB~1/x",
        "hub/x",
        "sub/.git/config",
        ".gitmodules",
        "docs/CodeOwners",
        "sub/claude.md",
        "AGENTS.md",
        "docs/guide.md",
        "config/workflow.yaml",
        "recipes/x.yaml",
        "Deploy/a/b",
        "web/yarn.lock",
    ];
    let mut cases: Vec<_> = protected
        .iter()
        .map(|path| (put(path, "x"), "is protected"))
        .collect();
    cases.extend([
        (
            (
                "move_file",
                json!({ "path": "src/a.py", "to": ".github/a" }),
            ),
            "is protected",
        ),
        (("delete_file", json!({ "path": CODY })), "is protected"),
        (put("../x", "x"), "leads out"),
        (put("/tmp/x", "x"), "leads out"),
        (put("src\\b.py", "x"), "not a usable path"),
        (put("src", "x"), "is a folder"),
        (put("README.md/x", "x"), "is not a folder"),
        (put("readme.md", "x"), "only in spelling"),
        (put("latin.txt", "x"), "not UTF-8"),
        (put("key.txt", OPENAI_KEY), "holds a key"),
        (
            put("key.txt", &format!("ghp_{}", "a".repeat(36))),
            "holds a key",
        ),
        (put("big.txt", &"x".repeat(1_100_000)), "1 MB"),
    ]);

    let results = code(&world, cases.iter().map(|(call, _)| call.clone()).collect());

    assert_eq!(results.len(), cases.len());
    results
        .iter()
        .zip(&cases)
        .for_each(|(result, (_, reason))| assert_has(result, &["Error: ", reason]));
    assert_eq!(git(&world.origin(), &["branch"]), "* main");
}

#[test]
fn the_hundred_and_first_file_is_refused() {
    let world = World::new().planned();
    let results = code(
        &world,
        (0..101)
            .map(|number| put(&format!("f{number}"), ""))
            .collect(),
    );
    assert_has(&results[99], &["Wrote"]);
    assert_has(&results[100], &["100 files at most"]);
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn the_committed_tree_equals_the_overlay(steps in prop::collection::vec((0..4_u8, "a|b|d|d/e|d/é|n/m", "a|b|d|d/e|n", "[xy\n]{0,4}"), 5..25)) {
        let world = World::with_files(&[("a", "xy\n"), ("d/e", "x")]).planned();
        let mut expected = tree(&world, "main");
        let mut calls = vec![put("always", "")];
        expected.insert("always".into(), ("100644".into(), String::new()));
        for (kind, path, to, text) in steps {
            let is_free = |files: &BTreeMap<String, _>, new: &str, leaving: &str| {
                files.keys().all(|old| old == leaving || !(old.starts_with(&format!("{new}/")) || new.starts_with(&format!("{old}/"))))
            };
            calls.push(match kind {
                0 => {
                    expected.extend(is_free(&expected, &path, "").then(|| (path.clone(), ("100644".into(), text.clone()))));
                    put(&path, &text)
                }
                1 => {
                    expected.entry(path.clone()).and_modify(|(_, content)| *content = content.replace('x', &text));
                    ("edit_file", json!({ "path": path, "old": "x", "new": text, "all": true }))
                }
                2 => {
                    let moved = (!expected.contains_key(&to) && is_free(&expected, &to, &path)).then(|| expected.remove(&path));
                    expected.extend(moved.flatten().map(|file| (to.clone(), file)));
                    ("move_file", json!({ "path": path, "to": to }))
                }
                _ => {
                    expected.remove(&path);
                    ("delete_file", json!({ "path": path }))
                }
            });
        }
        code(&world, calls);
        prop_assert_eq!(tree(&world, BRANCH), expected);
    }
}
