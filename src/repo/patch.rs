//! An overlay's changes as a patch that `git apply` takes, even after secrets were masked in it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, DiffOp};

use super::{Content, Entry, File, Overlay, Sha, TEXT_FILE_LIMIT, binary_patch};
use crate::secrets;

const CONTEXT_LINES: usize = 3;
/// For one file. After that its hunks are still right, but longer than they need be.
const DIFF_TIME_LIMIT: Duration = Duration::from_millis(500);

impl Overlay {
    /// The changes as a patch that `git apply` takes. It holds none of this job's secrets.
    pub fn diff(&self) -> Result<String> {
        // The files of the commit that are no longer where they were. Those that turn up under
        // another name are renamed, and the others deleted.
        let mut gone = BTreeSet::new();
        for path in self.changes().keys() {
            if self.source(path).is_none_or(|source| source.path != path) {
                gone.insert(path.as_str());
            }
        }

        let mut sections = String::new();
        for (path, file) in self.changes() {
            let Some(file) = file else {
                continue;
            };
            sections += &match self.source(path) {
                None => self.creation(path, file)?,
                Some(source) => {
                    let verb = if gone.remove(source.path) {
                        "rename"
                    } else {
                        "copy"
                    };
                    self.change(source, verb, path, file)?
                }
            };
        }

        // Deletions come first, since another file may take the place.
        let mut patch = String::new();
        for path in gone {
            if let Some(entry) = self.base.entry(path) {
                patch += &self.deletion(entry)?;
            }
        }
        Ok(patch + &sections)
    }

    fn creation(&self, path: &str, file: &File) -> Result<String> {
        let header = format!(
            "{}new file mode {}\n",
            heading(path, path),
            file.mode.octal()
        );
        let bytes = self.bytes(file, TEXT_FILE_LIMIT)?;
        let Content::Written(text) = &file.content else {
            return Ok(header + &self.whole(None, &bytes)?);
        };
        Ok(header + &Lines::compare("", text).hunks("/dev/null", &quoted("b/", path)))
    }

    /// The body of a section that replaces the blob `old`, if any, with bytes that have no lines.
    fn whole(&self, old: Option<Sha>, bytes: &[u8]) -> Result<String> {
        let new = self.base.id_of(bytes)?;
        let old = old.unwrap_or_else(|| Sha::new("0".repeat(new.len())));
        Ok(format!(
            "index {old}..{new}\n{}",
            binary_patch::literal(bytes)
        ))
    }

    fn deletion(&self, entry: Entry<'_>) -> Result<String> {
        let mut section = heading(entry.path, entry.path);
        section += &format!("deleted file mode {}\n", entry.mode.octal());
        let name = quoted("a/", entry.path);
        let bytes = self.base.read(&entry.blob(), TEXT_FILE_LIMIT + 1)?;
        match String::from_utf8(bytes) {
            Ok(text)
                if text.len() as u64 <= TEXT_FILE_LIMIT
                    && !text.contains('\0')
                    && !secrets::holds_secret(&text) =>
            {
                section += &Lines::compare(&text, "").hunks(&name, "/dev/null");
            }
            // Given the blob's whole id, git deletes a file without being shown its content.
            _ => {
                let blob = entry.blob();
                let nothing = "0".repeat(blob.as_str().len());
                section += &format!("index {blob}..{nothing}\n");
                section += &format!("Binary files {name} and /dev/null differ\n");
            }
        }
        Ok(section)
    }

    /// An edit, a move, or both. `verb` is git's word for the move.
    fn change(&self, source: Entry<'_>, verb: &str, path: &str, file: &File) -> Result<String> {
        let mut header = heading(source.path, path);
        if source.mode != file.mode {
            header += &format!("old mode {}\n", source.mode.octal());
            header += &format!("new mode {}\n", file.mode.octal());
        }
        if source.path != path {
            header += &format!("{verb} from {}\n", quoted("", source.path));
            header += &format!("{verb} to {}\n", quoted("", path));
        }
        let Some(bytes) = file.content.written() else {
            return Ok(header);
        };
        let old = self
            .base
            .read(&source.blob(), Self::LOCK_FILE_LIMIT as u64 + 1)?;
        if old == bytes {
            return Ok(header);
        }
        let is_whole = old.len() <= Self::LOCK_FILE_LIMIT;
        let (before, after) = match (String::from_utf8(old), &file.content) {
            (Ok(before), Content::Written(after)) if is_whole && !before.contains('\0') => {
                (before, after)
            }
            _ => return Ok(header + &self.whole(Some(source.blob()), bytes)?),
        };
        let lines = Lines::compare(&before, after);
        let hunks = lines.hunks(&quoted("a/", source.path), &quoted("b/", path));
        if !secrets::holds_secret(&hunks) {
            return Ok(header + &hunks);
        }

        // Masked hunks would not apply, or would put the mask in the file. So they become a
        // comment for people, and git gets the change in a form that spells out no secret.
        let mut section = String::new();
        for line in secrets::redact(&hunks).lines() {
            section += &format!("# {line}\n");
        }
        let blob = self.base.id_of(after.as_bytes())?;
        section += &format!("{header}index {}..{blob}\n", source.blob());
        Ok(section + &binary_patch::delta(&lines.before, &lines.after, &lines.steps))
    }
}

fn heading(from: &str, to: &str) -> String {
    format!("diff --git {} {}\n", quoted("a/", from), quoted("b/", to))
}

/// A path as a patch names it: in C's quotes, if it holds anything that could end it early.
fn quoted(prefix: &str, path: &str) -> String {
    if !path.contains(|c: char| matches!(c, ' ' | '"' | '\\') || c.is_ascii_control()) {
        return format!("{prefix}{path}");
    }
    let mut escaped = String::new();
    for c in path.chars() {
        match c {
            '"' | '\\' => escaped.extend(['\\', c]),
            _ if c.is_ascii_control() => escaped += &format!("\\{:03o}", u32::from(c)),
            _ => escaped.push(c),
        }
    }
    format!("\"{prefix}{escaped}\"")
}

/// Two texts by line, and the steps from one to the other.
struct Lines<'a> {
    before: Vec<&'a str>,
    after: Vec<&'a str>,
    steps: Vec<DiffOp>,
}

impl<'a> Lines<'a> {
    /// For git only LF ends a line. `similar`'s own lines and hunks also end one at a lone CR.
    fn compare(before: &'a str, after: &'a str) -> Self {
        let before: Vec<&str> = before.split_inclusive('\n').collect();
        let after: Vec<&str> = after.split_inclusive('\n').collect();
        let deadline = Some(Instant::now() + DIFF_TIME_LIMIT);
        let steps =
            similar::capture_diff_slices_deadline(Algorithm::Myers, &before, &after, deadline);
        Self {
            before,
            after,
            steps,
        }
    }

    /// Nothing, if the texts are the same.
    fn hunks(&self, from: &str, to: &str) -> String {
        if self.before == self.after {
            return String::new();
        }
        let mut text = format!("--- {from}\n+++ {to}\n");
        for hunk in similar::group_diff_ops(self.steps.clone(), CONTEXT_LINES) {
            text += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
            for step in hunk {
                for change in step.iter_changes(&self.before, &self.after) {
                    text += &format!("{}{}", change.tag(), change.value());
                    if !text.ends_with('\n') {
                        text += "\n\\ No newline at end of file\n";
                    }
                }
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::TestRunner;

    use super::*;
    use crate::repo::Mode;
    use crate::repo::testing::Sample;
    use crate::testing::seeded;

    const SECRET: &str = "planted-in-a-patch";

    const FILES: [(&str, &[u8]); 9] = [
        ("a", b"1\n2\n3\n4\n5\n6\n7\n8\n9\n"),
        ("twin", b"1\n2\n3\n4\n5\n6\n7\n8\n9\n"),
        ("d/cr", b"1\r2\r"),
        ("d/crlf é", b"1\r\n2"),
        ("empty", b""),
        ("run", b"#!/bin/sh\n1\n"),
        ("logo.png", b"\x89PNG\0\x01"),
        ("latin", b"caf\xe9\n"),
        ("key", b"1\nkey = planted-in-a-patch # 2\n3\n"),
    ];

    #[derive(Clone, Debug)]
    enum Step {
        Write(&'static str, String),
        Replace(&'static str, char, String),
        /// As a command would.
        Put(&'static str, Mode, &'static [u8]),
        Move(&'static str, &'static str),
        Delete(&'static str),
    }

    fn steps() -> impl Strategy<Value = Vec<Step>> {
        let mut paths = FILES.map(|(path, _)| path).to_vec();
        paths.extend(["key", "d", "a/b", "new file"]);
        if cfg!(unix) {
            paths.push("\"odd\"\t\\");
        }
        let path = || prop::sample::select(paths.clone());
        let text = "(#!/|1|é|\n|\r|\r\n|-- x|\\\\ ){0,6}";
        let mode = prop::sample::select(&[Mode::File, Mode::Executable][..]);
        let bytes = prop::sample::select(vec![FILES[0].1, FILES[4].1, FILES[6].1, b"\xff\r\n"]);
        let step = prop_oneof![
            (path(), mode, bytes).prop_map(|(path, mode, bytes)| Step::Put(path, mode, bytes)),
            (path(), text).prop_map(|(path, text)| Step::Write(path, text)),
            (path(), prop::char::range('1', '3'), text)
                .prop_map(|(path, old, new)| Step::Replace(path, old, new)),
            (path(), path()).prop_map(|(from, to)| Step::Move(from, to)),
            (path(), path()).prop_map(|(from, to)| Step::Move(from, to)),
            path().prop_map(Step::Delete),
        ];
        prop::collection::vec(step, 1..16)
    }

    /// As the tools would: only text is changed, and many steps are refused.
    fn take(step: Step, overlay: &mut Overlay) -> Result<()> {
        let text_at = |path| -> Result<String> {
            let bytes = overlay.bytes(&overlay.file(path)?, TEXT_FILE_LIMIT)?;
            Ok(String::from_utf8(bytes)?)
        };
        match step {
            Step::Write(path, text) => {
                if overlay.get(path).is_some() {
                    text_at(path)?;
                }
                overlay.write(path, &text)
            }
            Step::Replace(path, old, new) => {
                let text = text_at(path)?.replace(old, &new);
                overlay.write(path, &text)
            }
            Step::Put(path, mode, bytes) => overlay.write_bytes(path, mode, bytes),
            Step::Move(from, to) => overlay.rename(from, to),
            Step::Delete(path) => overlay.delete(path),
        }
    }

    #[test]
    fn git_applies_the_masked_patch_and_gets_exactly_the_overlay() {
        secrets::learn(SECRET);
        for (hash, cases) in [("sha1", 70), ("sha256", 20)] {
            let sample = Sample::new(hash, &FILES);
            let property = |steps: Vec<Step>| {
                let mut overlay = Overlay::new(sample.commit.clone());
                for step in steps {
                    let _ = take(step, &mut overlay);
                }
                let patch = overlay.diff().unwrap();
                prop_assert_eq!(secrets::redact(&patch), patch.as_str());
                prop_assert_eq!(patch.is_empty(), overlay.changes().is_empty());
                if !patch.is_empty() {
                    prop_assert_eq!(
                        sample.applied(&patch),
                        sample.files_of(&overlay),
                        "{}",
                        patch
                    );
                }
                Ok(())
            };
            let result = TestRunner::new(seeded(cases)).run(&steps(), property);
            result.unwrap_or_else(|failure| panic!("{failure}"));
        }
    }

    #[test]
    fn a_lock_file_may_be_larger_than_other_files() {
        let large = "a line of a lock file\n".repeat(100_000);
        let sample = Sample::new("sha1", &[("web/package-lock.json", large.as_bytes())]);
        let mut overlay = Overlay::new(sample.commit.clone());
        assert!(overlay.write("web/package.json", &large).is_err());
        assert!(overlay.write("yarn.lock", &large.repeat(5)).is_err());
        let longer = format!("{large}one more\n");
        overlay.write("web/package-lock.json", &longer).unwrap();
        let patch = overlay.diff().unwrap();
        assert!(
            patch.ends_with("\n+one more\n") && patch.len() < 300,
            "{patch}"
        );
    }

    #[test]
    fn a_large_edit_around_a_secret_applies_too() {
        secrets::learn(SECRET);
        let sample = Sample::new("sha1", &FILES);
        let mut overlay = Overlay::new(sample.commit.clone());
        let filler = "Enough for more than one block of a zlib stream.\n".repeat(3_000);
        let text = format!("{filler}token = {SECRET}\n");
        overlay.write("key", &text).unwrap();
        let patch = overlay.diff().unwrap();
        assert!(patch.contains("\n# +token = ***\n") && patch.contains("GIT binary patch"));
        assert!(sample.applied(&patch) == sample.files_of(&overlay));
    }
}
