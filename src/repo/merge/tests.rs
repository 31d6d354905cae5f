//! Each merge fetches from a real repository, and is held against `git merge` in a working copy.

use std::fs;
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use tempfile::TempDir;

use super::*;
use crate::repo::fetch::Remote;
use crate::testing::seeded;

/// A file without content is deleted.
type Files<'a> = &'a [(&'a str, Option<&'a [u8]>)];

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

struct History {
    folder: TempDir,
    sides: Sides,
}

fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new("git");
    command.current_dir(folder).env("GIT_CONFIG_NOSYSTEM", "1");
    command.env("GIT_CONFIG_GLOBAL", "/dev/null");
    command.args(["-c", "user.name=Maintainer"]);
    command.args(["-c", "user.email=maintainer@example.com"]);
    command.args(["-c", "maintenance.auto=false", "-c", "core.fsync=none"]);
    let output = command.args(arguments).output().unwrap();
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn change(folder: &Path, files: Files<'_>) {
    for (path, content) in files {
        let file = folder.join(path);
        match content {
            Some(content) => {
                fs::create_dir_all(file.parent().unwrap()).unwrap();
                fs::write(file, content).unwrap();
            }
            None => fs::remove_file(file).unwrap(),
        }
    }
    git(folder, &["add", "--all"]);
}

fn text(text: &str) -> Option<&[u8]> {
    Some(text.as_bytes())
}

impl History {
    /// The working copy is left at the head.
    fn new(hash: &str, start: Files<'_>, ours: Files<'_>, theirs: Files<'_>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let run = |arguments: &[&str]| git(folder.path(), arguments);
        let commit = |files| {
            change(folder.path(), files);
            run(&["commit", "--allow-empty", "--message=Change"]);
            Sha::new(run(&["rev-parse", "HEAD"]))
        };
        run(&["init", "--template=", &format!("--object-format={hash}")]);
        let settings = "[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n";
        let config = folder.path().join(".git/config");
        fs::write(&config, fs::read_to_string(&config).unwrap() + settings).unwrap();
        let merge_base = commit(start);
        let base = commit(theirs);
        run(&["checkout", "-b", "work", &merge_base]);
        let sides = Sides {
            head: commit(ours),
            base,
            merge_base,
        };
        Self { folder, sides }
    }

    fn merge(&self) -> Result<Merged> {
        let remote = Remote {
            url: format!("file://{}", self.folder.path().display()),
            token: None,
        };
        let others = [self.sides.base.as_str(), self.sides.merge_base.as_str()];
        let (store, _) = Store::fetch(remote, &self.sides.head, &others)?;
        let merged = merge_in(store, &self.sides)?;
        if let Merged::Conflicted(merge) = &merged {
            let protection = Protection::new(&merge.commit, "recipes", &[])?;
            merge.check_resolvable(&protection)?;
        }
        Ok(merged)
    }

    fn conflicted(&self) -> Merge {
        match self.merge().unwrap() {
            Merged::Conflicted(merge) => merge,
            Merged::Needless(_) => panic!("nothing conflicts"),
        }
    }

    /// The tree that a person gets who merges, and then makes these changes.
    fn tree_by_hand(&self, resolution: Files<'_>) -> String {
        git(self.folder.path(), &["merge", &self.sides.base]);
        change(self.folder.path(), resolution);
        git(self.folder.path(), &["write-tree"])
    }

    /// The base's tree with these changes, made by the server from nothing but its own blobs.
    fn tree_on_server(&self, changes: &BTreeMap<String, Option<File>>) -> String {
        let run = |arguments: &[&str]| git(self.folder.path(), arguments);
        run(&["read-tree", &self.sides.base]);
        for (path, file) in changes {
            let Some(file) = file else {
                assert_eq!(run(&["ls-files", path]), *path);
                run(&["update-index", "--force-remove", path]);
                continue;
            };
            let blob = match &file.content {
                Content::Stored(blob) => blob.to_string(),
                content => {
                    let upload = self.folder.path().join(".git/upload");
                    fs::write(upload, content.written().unwrap()).unwrap();
                    run(&["hash-object", "-w", ".git/upload"])
                }
            };
            let entry = format!("{},{blob},{path}", file.mode.octal());
            run(&["update-index", "--add", "--cacheinfo", &entry]);
        }
        let tree = run(&["write-tree"]);
        run(&["reset", "--hard"]);
        tree
    }
}

#[test]
fn sides_that_git_can_merge_by_itself_are_not_merged() {
    let first = LINES.replace('1', "one");
    let last = LINES.replace('9', "nine");
    for theirs in [
        &[("b", text("b"))][..],
        &[("a", text(&last))],
        &[("a", None), ("moved/a", text(&last))],
    ] {
        let history = History::new(
            "sha1",
            &[("a", text(LINES))],
            &[("a", text(&first))],
            theirs,
        );
        let Merged::Needless(head) = history.merge().unwrap() else {
            panic!("{theirs:?} conflicts");
        };
        assert_eq!(head.id, history.sides.head);
    }
}

#[test]
fn the_resolved_tree_is_the_one_that_a_person_gets_with_git() {
    let ours = LINES.replace('1', "ours");
    let theirs = LINES.replace('9', "theirs");
    let latin = |text: &str| [b"\xe9\n\n\n\n", text.as_bytes()].concat();
    for hash in ["sha1", "sha256"] {
        let history = History::new(
            hash,
            &[
                ("cart", text("total = 1\r\n")),
                ("AGENTS.md", text(LINES)),
                ("both", text(&LINES.repeat(2))),
                ("latin", Some(&latin(LINES))),
                ("dropped", text("dropped")),
            ],
            &[
                ("cart", text("total = 2\r\n")),
                ("AGENTS.md", text(&ours)),
                ("both", text(&(ours.clone() + LINES))),
                ("latin", Some(&latin(&ours))),
                ("dropped", None),
                ("new", text("new")),
                ("unwanted", text("unwanted")),
            ],
            &[
                ("cart", text("total = 3\r\n")),
                ("AGENTS.md", text(&theirs)),
                ("both", text(&(LINES.to_owned() + &theirs))),
                ("latin", Some(&latin(&theirs))),
                (".github/workflows/ci.yml", text("on: push")),
            ],
        );
        let merge = history.conflicted();
        assert_eq!(Vec::from_iter(merge.marked_paths()), ["cart"]);
        let marked = &merge.marked["cart"];
        assert!(marked.starts_with("<<<<<<< this-branch\r\ntotal = 2\r\n||||||| "));
        assert!(marked.ends_with("total = 1\r\n=======\r\ntotal = 3\r\n>>>>>>> base-branch\r\n"));

        // A search fetches the files of both sides, though the server knows no such commit.
        let files: Vec<_> = merge.commit.entries("").collect();
        merge
            .commit
            .fetch_text_files(files.iter().copied())
            .unwrap();
        let mut found = 0;
        let count = |_, _, _: &mut dyn std::io::Read| {
            found += 1;
            Ok(true)
        };
        merge.commit.stream(&files, count).unwrap();
        assert_eq!(found, files.len());

        let mut edits = Overlay::new(merge.commit.clone());
        edits.rename("cart", "basket").unwrap();
        assert_eq!(merge.unresolved(&edits).unwrap(), ["basket"]);
        assert!(merge.resolved(&edits).is_err());
        edits.write("basket", "total = 5\r\n").unwrap();
        edits.rename("both", "moved").unwrap();
        edits.delete("unwanted").unwrap();

        let changes = merge.resolved(&edits).unwrap();
        assert!(!changes.keys().any(|path| path.starts_with(".github")));
        let on_server = history.tree_on_server(&changes);
        let by_hand = history.tree_by_hand(&[
            ("cart", None),
            ("basket", text("total = 5\r\n")),
            ("both", None),
            ("moved", text(&(ours.clone() + &theirs))),
            ("unwanted", None),
        ]);
        assert_eq!(on_server, by_hand);
    }
}

#[test]
fn a_conflict_that_a_model_cannot_resolve_goes_to_a_person_with_its_reason() {
    let start: Files<'_> = &[
        ("a", text(LINES)),
        (".gitattributes", text("*.csv filter=lfs\n")),
    ];
    let cases: [(Files<'_>, Files<'_>, &str); 7] = [
        (&[("a", text("x"))], &[("a", None)], "has deleted, moved"),
        (
            &[("a", None), ("b", text(LINES))],
            &[("a", None), ("c", text(LINES))],
            "has deleted, moved",
        ),
        (&[("d", text("x"))], &[("d/e", text("y"))], "or replaced"),
        (&[("a", text("x\0"))], &[("a", text("y\0"))], "is binary"),
        (&[("a", text("x"))], &[("a", text("y\0"))], "could not mark"),
        (
            &[("AGENTS.md", text("x"))],
            &[("AGENTS.md", text("y"))],
            "`AGENTS.md` conflicts, and it is protected",
        ),
        (&[("a.csv", text("x"))], &[("a.csv", text("y"))], "a filter"),
    ];
    for (ours, theirs, reason) in cases {
        let Err(error) = History::new("sha1", start, ours, theirs).merge() else {
            panic!("{reason}: it was merged");
        };
        assert!(error.is::<CannotMerge>(), "{error:#}");
        assert!(error.to_string().contains(reason), "{error}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_marker_that_is_kept_is_found_and_a_files_own_underline_is_none(
        conflicts in 1..3_usize,
        kept in prop::collection::vec(prop::bool::weighted(0.1), 8),
        has_underline: bool,
        line_break in prop::sample::select(vec!["\n", "\r\n"]),
    ) {
        let heading = if has_underline { "Heading\n=======\n" } else { "" };
        let marker_lines = ["<<<<<<< this-branch", "||||||| 0a1b2c3", "=======", ">>>>>>> base-branch"];
        let mut marked = heading.to_owned();
        let mut edited = heading.to_owned();
        let kept = &kept[..4 * conflicts];
        for (line, is_kept) in marker_lines.iter().cycle().zip(kept) {
            marked += &format!("{line}\ncode\n");
            edited += &if *is_kept { format!("{line}\ncode\n") } else { "code\n".into() };
        }
        let is_left = markers::any_left(
            &marked.replace('\n', line_break),
            &edited.replace('\n', line_break),
        );
        prop_assert_eq!(is_left, kept.contains(&true));
    }
}
