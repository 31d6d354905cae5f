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

fn edit(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit_file", json!({ "path": path, "old": old, "new": new }))
}

fn rename(path: &str, to: &str) -> (&'static str, Value) {
    ("move_file", json!({ "path": path, "to": to }))
}

fn delete(path: &str) -> (&'static str, Value) {
    ("delete_file", json!({ "path": path }))
}

/// Makes the calls in one round of `command`. Each result must hold the text beside its call.
#[track_caller]
fn expect_results(world: &World, command: Skflow, cases: &[((&'static str, Value), &str)]) -> Run {
    let calls = cases.iter().map(|(call, _)| call.clone()).collect();
    world
        .model
        .will([Say::Tools(calls), answer("Changed.", "READY_TO_CODE")]);
    let run = command.run().done();
    let results = tool_results(world);
    assert_eq!(results.len(), cases.len());
    for (result, (call, expected)) in results.iter().zip(cases) {
        assert!(result.contains(expected), "{call:?} gave {result}");
    }
    run
}

fn coding_step(world: &World) -> Skflow {
    let event = world.repo.comment(1, MAINTAINER, "/agent code");
    world.step(&event, &["agent"])
}

/// The files that differ between the default branch and skflow's, as git lists them.
fn committed_changes(world: &World) -> String {
    git(&world.origin(), &["diff", "--name-status", "main", BRANCH])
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
            r#"{"pull_request": {"protected_paths": ["deploy/", "*.lock", "Maße"]}}"#,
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
        "Maße/a",
        "\\.github/x",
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

#[test]
fn a_key_that_is_a_word_in_a_file_is_hidden_from_the_model_and_kept_in_the_commit() {
    let settings = "port = 1\nkey = 'lm-studio' # old\n";
    let world = World::with_files(&[("settings.py", settings)]).planned();
    let hidden = "key = '***[… secret hidden]'";
    let cases = [
        (("read_file", json!({ "path": "settings.py" })), hidden),
        (put("settings.py", hidden), "stands for a secret"),
        (put("settings.py", "key = '***'"), "stands for a secret"),
        (put("copy.py", hidden), "stands for a secret"),
        (edit("settings.py", hidden, ""), "cannot be part of `old`"),
        (edit("settings.py", "1", "'lm-studio'"), "holds a key"),
        (edit("settings.py", "port = 1", "port = 2"), "Wrote"),
        (edit("settings.py", "# old", "# new"), "Wrote"),
    ];
    let command = coding_step(&world).with_public_key("LOCAL_API_KEY", "lm-studio");
    expect_results(&world, command, &cases);
    assert_eq!(committed_changes(&world), "M\tsettings.py");
    assert_eq!(
        tree(&world, BRANCH)["settings.py"].1,
        "port = 2\nkey = 'lm-studio' # new\n"
    );
}

#[test]
fn what_the_view_cut_or_could_not_decode_is_not_written_back() {
    let world = World::with_files(&[("data.js", &"x".repeat(2_500))]);
    world.write("latin.txt", b"caf\xe9");
    world.commit(&[]);
    let world = world.planned();
    let cut = "x[… 500 more characters cut]";
    let cases = [
        (("read_file", json!({ "path": "data.js" })), cut),
        (put("data.js", cut), "cut from your view"),
        (("read_file", json!({ "path": "latin.txt" })), "caf\u{fffd}"),
        (put("copy.txt", "caf\u{fffd}"), "U+FFFD"),
        (put("notes.md", "***Bold*** [… and so on]"), "Wrote"),
    ];
    expect_results(&world, coding_step(&world), &cases);
    assert_eq!(committed_changes(&world), "A\tnotes.md");
}

#[test]
fn a_file_behind_a_git_filter_is_never_written_and_never_leaves_it() {
    let attributes = "[attr]large filter=lfs -text\n*.csv filter=lfs\nsales[[:space:]]* large\n";
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 3\n";
    let world = World::with_files(&[
        (".gitattributes", attributes),
        ("small/.gitattributes", "*.csv -filter\n"),
        ("vault/.gitattributes", "*.env filter=git-crypt\n"),
        ("a.csv", pointer),
        ("b.csv", &pointer.replace("00", "11")),
    ])
    .planned();
    let not_written = "through the filter `lfs`";
    let not_moved = "into or out of git's filter `lfs`";
    let cases = [
        (put("new.csv", "1,2"), not_written),
        (put("sales 2027.txt", "1,2"), not_written),
        (put("vault/prod.env", "A=1"), "the filter `git-crypt`"),
        (edit("a.csv", "size 3", "size 4"), not_written),
        (rename("a.csv", "a.txt"), not_moved),
        (rename("a.csv", "small/a.csv"), not_moved),
        (rename("README.md", "README.csv"), not_moved),
        (delete(".gitattributes"), not_moved),
        (edit(".gitattributes", "*.csv", "*.tsv"), not_moved),
        (put("small/new.csv", "1,2"), "Wrote"),
        (delete("small/.gitattributes"), not_written),
        (
            edit(".gitattributes", "*.csv", "*.sh eol=lf\n*.csv"),
            "Wrote",
        ),
        (rename("a.csv", "data/a.csv"), "Moved"),
        (delete("b.csv"), "Deleted"),
    ];
    expect_results(&world, coding_step(&world).without_checkout(), &cases);
    assert_eq!(
        committed_changes(&world),
        "M\t.gitattributes\nD\tb.csv\nR100\ta.csv\tdata/a.csv\nA\tsmall/new.csv"
    );
}

/// Only Linux is sure to take such a name.
#[cfg(target_os = "linux")]
#[test]
fn a_folder_whose_names_are_not_utf8_cannot_be_replaced() {
    use std::os::unix::ffi::OsStrExt;
    let world = World::new();
    let folder = world.workspace.join("menus");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join(std::ffi::OsStr::from_bytes(b"caf\xe9")), "").unwrap();
    world.commit(&[]);
    let world = world.planned();
    let cases = [
        (put("menus", "x"), "is a folder"),
        (rename("README.md", "menus"), "is a folder"),
        (put("menus/new", "x"), "Wrote"),
    ];
    expect_results(&world, coding_step(&world), &cases);
    assert_eq!(committed_changes(&world), "A\tmenus/new");
}

#[test]
fn git_applies_what_a_dry_run_prints() {
    let world = World::with_files(&[
        ("logo.png", "\0PNG"),
        ("old.png", "\0old"),
        ("mac.txt", "a\rb\r"),
        ("settings.py", "port = 1\nkey = 'lm-studio'\n"),
    ])
    .planned();
    let cases = [
        (rename("logo.png", "art/the logo.png"), "Moved"),
        (delete("old.png"), "Deleted"),
        (edit("mac.txt", "b", "c"), "Wrote"),
        (edit("settings.py", "1", "2"), "Wrote"),
    ];
    let issue = ["--issue", "acme/shop#1", "--comment", "/agent code"];
    let command = world
        .skflow(&[&["agent", "--dry-run"], &issue[..]].concat())
        .with_keys()
        .with_token()
        .env("LOCAL_API_KEY", "lm-studio");
    let printed = expect_results(&world, command, &cases).stdout;

    let patch = world.scratch.path().join("printed.patch");
    std::fs::write(&patch, printed).unwrap();
    let apply = ["apply", "--index", patch.to_str().unwrap()];
    git(&world.workspace, &apply);
    assert_eq!(
        git(&world.workspace, &["diff", "--name-status", "HEAD"]),
        "R100\tlogo.png\tart/the logo.png\nM\tmac.txt\nD\told.png\nM\tsettings.py"
    );
    assert_eq!(world.read("mac.txt"), "a\rc\r");
    assert_eq!(world.read("settings.py"), "port = 2\nkey = 'lm-studio'\n");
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
