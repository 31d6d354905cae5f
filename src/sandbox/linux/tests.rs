//! The working copy, with bash in the place of a sandboxed command.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::copy::WorkingCopy;
use super::folders::PrivateFolder;
use crate::repo::testing::Sample;
use crate::repo::{Mode, Overlay};
use crate::sandbox::{Changes, Found};
use crate::testing::seeded;

const FILES: [(&str, &[u8]); 6] = [
    (".gitignore", b"\xef\xbb\xbf/out/\r\n*.tmp\r\n"),
    ("a", b"1\n"),
    ("d/.gitignore", b"!kept.tmp\n"),
    ("d/b", b"2\r\n"),
    ("d/e/c", b"\0\xff"),
    ("run", b"#!/bin/sh\n"),
];

struct Trial {
    copy: WorkingCopy,
    files: Arc<Overlay>,
    folder: PrivateFolder,
}

impl Trial {
    fn new(sample: &Sample) -> Self {
        let folder = PrivateFolder::new().unwrap();
        for name in ["work", "outside"] {
            fs::create_dir(folder.path().join(name)).unwrap();
        }
        fs::write(folder.path().join("outside/b"), "canary").unwrap();
        Self {
            copy: WorkingCopy::new(folder.path().join("work")),
            files: Arc::new(Overlay::new(sample.commit.clone())),
            folder,
        }
    }

    fn work(&self) -> PathBuf {
        self.folder.path().join("work")
    }

    fn start(&mut self, script: &str) {
        self.copy.show(&self.files).unwrap();
        let mut bash = std::process::Command::new("bash");
        bash.env("OUTSIDE", self.folder.path().join("outside"));
        bash.args(["-c", script]).current_dir(self.work());
        bash.output().unwrap();
    }

    fn run(&mut self, script: &str) -> Changes {
        self.start(script);
        self.copy.changes().unwrap()
    }

    /// Everything in the copy that is no folder, once the next command could start.
    fn next_files(&mut self) -> BTreeMap<String, Vec<u8>> {
        self.copy.show(&self.files).unwrap();
        let mut files = BTreeMap::new();
        let mut folders = vec![self.work()];
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir().unwrap().flatten() {
                let kind = entry.file_type().unwrap();
                let place = entry.path();
                let path = place.strip_prefix(self.work()).unwrap().display();
                if kind.is_dir() {
                    folders.push(entry.path());
                } else if kind.is_file() {
                    files.insert(path.to_string(), fs::read(&place).unwrap());
                } else {
                    files.insert(path.to_string(), b"not a file".to_vec());
                }
            }
        }
        files
    }
}

fn listed(changes: &Changes) -> String {
    let line = |(path, found): (&String, &Found)| match found {
        Found::Nothing => format!("{path}: gone"),
        Found::File { mode, .. } => format!("{path}: {mode:?}"),
        Found::Other(what) => format!("{path}: {what}"),
    };
    let lines: Vec<String> = changes.paths.iter().map(line).collect();
    lines.join(", ")
}

#[test]
fn each_kind_of_change_is_listed_and_then_undone() {
    let sample = Sample::new("sha1", &FILES);
    let mut trial = Trial::new(&sample);
    let untouched = trial.next_files();
    assert_eq!(untouched, FILES.map(|(a, b)| (a.into(), b.into())).into());
    for (script, expected) in [
        ("touch a; cat run >x; mv x run; chmod +x run", ""),
        ("chmod 000 a d/e", ""),
        ("cp -p a x; echo 7 >a; touch -r x a; rm x", "a: File"),
        ("chmod +x a; chmod -x run", "a: Executable, run: File"),
        ("mkdir n; mv d/b n", "d/b: gone, n/b: File"),
        ("mv a a.log", "a: gone, a.log: File"),
        ("rm a; mkdir a; touch a/x", "a: gone, a/x: File"),
        ("rm -r d/e; touch d/e", "d/e: File, d/e/c: gone"),
        ("touch d/kept.tmp", "d/kept.tmp: File"),
        ("ln -sf $OUTSIDE/b a", "a: a link"),
        ("rm -r d/e; ln -s $OUTSIDE d/e", "d/e: a link, d/e/c: gone"),
        ("rm a; mkfifo a", "a: a pipe or a socket"),
        ("mkdir -p n/.git; touch n/x", "n: a git repository"),
        ("touch d/.git", "d/.git: a git repository"),
        (
            "touch $'\\xff'",
            "\u{fffd}: a name that is too long or not UTF-8",
        ),
    ] {
        assert_eq!(listed(&trial.run(script)), expected, "{script}");
        assert_eq!(trial.next_files(), untouched, "{script}");
    }
}

#[test]
fn ignored_files_litter_and_what_setup_made_stay_and_are_no_changes() {
    let sample = Sample::new("sha1", &FILES);
    let mut trial = Trial::new(&sample);
    trial.start("mkdir vendor; touch vendor/lib; echo changed >a");
    trial.copy.keep_new_files().unwrap();
    let changes = trial.run(
        "mkdir out d/__pycache__ env; touch out/x d/x.tmp d/__pycache__/b.pyc env/pyvenv.cfg
         touch vendor/more; printf '\\177ELF' >program",
    );
    assert_eq!(listed(&changes), "");
    assert_eq!(changes.litter, ["d/__pycache__/", "env/", "program"]);

    // Not even a tree that ignores nothing makes changes of them.
    let files = Arc::make_mut(&mut trial.files);
    files.delete(".gitignore").unwrap();
    files.write("out/mine", "").unwrap();
    assert_eq!(listed(&trial.run("touch new.tmp")), "new.tmp: File");
    let files = trial.next_files();
    assert_eq!(files["a"], b"1\n");
    assert!(files.contains_key("out/x") && files.contains_key("vendor/lib"));
}

#[test]
fn nothing_is_written_through_a_link_that_stays() {
    let sample = Sample::new("sha1", &FILES);
    let mut trial = Trial::new(&sample);
    assert_eq!(listed(&trial.run("ln -s $OUTSIDE x.tmp")), "");
    let files = Arc::make_mut(&mut trial.files);
    files.write("x.tmp/b", "edit").unwrap();
    assert_eq!(trial.next_files()["x.tmp/b"], b"edit");
    let canary = fs::read(trial.folder.path().join("outside/b"));
    assert_eq!(canary.unwrap(), b"canary");
}

#[test]
fn whatever_commands_did_the_next_one_finds_exactly_its_tree() {
    let path = || prop::sample::select(&["a", "d", "d/b", "d/e", "d/e/c", "n", "n/b", "run"][..]);
    let command = prop::sample::select(
        &[
            "rm -rf @",
            "echo 9 >@",
            "rm -rf @; mkdir -p @",
            "rm -rf @; ln -s $OUTSIDE @",
            "chmod 000 @",
            "mv @ moved",
        ][..],
    );
    let round = (command, path(), path(), prop::option::of("[12]\n"));
    let sample = Sample::new("sha1", &FILES);
    let property = |rounds: Vec<(&str, &str, &str, Option<String>)>| {
        let mut trial = Trial::new(&sample);
        for (command, target, edited, text) in rounds {
            trial.start(&command.replace('@', target));
            let files = Arc::make_mut(&mut trial.files);
            // Many edits are refused, as a file below a file is.
            let _ = match text {
                Some(text) => files.write_bytes(edited, Mode::File, text.as_bytes()),
                None => files.delete(edited),
            };
        }
        let on_disk = trial.next_files().into_iter();
        let on_disk = on_disk.map(|(path, bytes)| (path, bytes.escape_ascii().to_string()));
        let expected = sample.files_of(&trial.files).into_iter();
        let expected = expected.map(|(path, (content, _))| (path, content));
        prop_assert_eq!(Vec::from_iter(on_disk), Vec::from_iter(expected));
        let outside = trial.folder.path().join("outside");
        prop_assert_eq!(fs::read(outside.join("b")).unwrap(), b"canary");
        prop_assert_eq!(outside.read_dir().unwrap().count(), 1);
        Ok(())
    };
    let result = TestRunner::new(seeded(20)).run(&prop::collection::vec(round, 1..5), property);
    result.unwrap_or_else(|failure| panic!("{failure}"));
}
