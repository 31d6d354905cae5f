//! Turning what a command changed into edits, by the same rules as `write_file`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};

use crate::repo::{GitError, Mode, Overlay, Protection, check_filters, refuse_new_keys};
use crate::sandbox::{Changes, Found};
use crate::tools::refuse_marks;

/// No larger file can be written.
const READ_LIMIT: u64 = Overlay::LOCK_FILE_LIMIT as u64 + 1;

pub struct Intake {
    pub overlay: Overlay,
    /// Each path that became an edit, with what was done to it.
    pub taken: Vec<(String, &'static str)>,
    /// Why the other changes are undone.
    pub refused: Vec<String>,
}

/// It runs git, so it belongs in the background.
pub fn take_in(before: &Overlay, protection: &Protection, changes: &Changes) -> Result<Intake> {
    let mut intake = Intake {
        overlay: before.clone(),
        taken: Vec::new(),
        refused: Vec::new(),
    };
    // The first hundred of thousands would leave no room for the model's real work.
    if changes.paths.len() > Overlay::FILE_COUNT_LIMIT {
        let first: Vec<&str> = changes.paths.keys().take(5).map(String::as_str).collect();
        intake.refused.push(format!(
            "all {} changes, since a change may touch {} files at most: {}, and so on",
            changes.paths.len(),
            Overlay::FILE_COUNT_LIMIT,
            first.join(", ")
        ));
        return Ok(intake);
    }

    // Deletions come first, since a new file may take the place.
    let (deletions, writes): (Vec<_>, Vec<_>) = changes
        .paths
        .iter()
        .partition(|(_, found)| **found == Found::Nothing);
    for (path, found) in &deletions {
        intake.try_change(protection, path, found)?;
    }
    let refused_deletions = intake.refused.len();
    for (path, found) in &writes {
        intake.try_change(protection, path, found)?;
    }
    if deletions.is_empty() || intake.refused.len() == refused_deletions {
        return Ok(intake);
    }

    // A deletion may be one half of a move whose other half was refused, and would lose the file.
    intake.overlay = before.clone();
    intake.taken.clear();
    intake.refused.clear();
    for (path, found) in &writes {
        intake.try_change(protection, path, found)?;
    }
    for (path, _) in &deletions {
        let reason = "its deletion may be part of a move that was refused";
        intake.refused.push(format!("{path}: {reason}"));
    }
    Ok(intake)
}

impl Intake {
    fn try_change(&mut self, protection: &Protection, path: &str, found: &Found) -> Result<()> {
        let what = match found {
            Found::Nothing => "deleted",
            _ if self.overlay.get(path).is_some() => "changed",
            _ => "new",
        };
        match changed(&self.overlay, protection, path, found) {
            Ok(overlay) => {
                self.overlay = overlay;
                self.taken.push((path.to_owned(), what));
            }
            Err(error) if error.is::<GitError>() => return Err(error),
            Err(reason) => self.refused.push(format!("{path}: {reason:#}")),
        }
        Ok(())
    }
}

fn changed(
    before: &Overlay,
    protection: &Protection,
    path: &str,
    found: &Found,
) -> Result<Overlay> {
    let mut overlay = before.clone();
    let admit = || protection.admit(&before.base, path);
    match found {
        Found::Other(what) => bail!("it is {what}; only regular files can be committed"),
        Found::Nothing => overlay.delete(&admit()?)?,
        Found::File { place, mode } => write(&mut overlay, &admit()?, *mode, place)?,
    }
    check_filters(&overlay, &[path.to_owned()])?;
    Ok(overlay)
}

fn write(overlay: &mut Overlay, path: &str, mode: Mode, place: &Path) -> Result<()> {
    let mut after = Vec::new();
    File::open(place)?
        .take(READ_LIMIT)
        .read_to_end(&mut after)?;
    let before = match overlay.get(path) {
        Some(file) => overlay.bytes(&file, READ_LIMIT)?,
        None => Vec::new(),
    };
    overlay.write_bytes(path, mode, &after)?;

    let before = String::from_utf8_lossy(&before);
    if let Ok(text) = str::from_utf8(&after) {
        refuse_marks(&before, text)?;
    }
    refuse_new_keys(&before, &String::from_utf8_lossy(&after))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repo::testing::Sample;

    /// Takes in these changes, where `None` deletes. Gives what was taken, and what was refused.
    fn intake_of(changed: &[(&str, Option<&[u8]>)]) -> (String, String) {
        let attributes = b"*.csv filter=lfs\n";
        let files: [(&str, &[u8]); 3] = [(".gitattributes", attributes), ("a", b"1"), ("b", b"2")];
        let sample = Sample::new("sha1", &files);
        let folder = tempfile::tempdir().unwrap();
        let mut changes = Changes::default();
        for (index, (path, content)) in changed.iter().enumerate() {
            let mut found = Found::Nothing;
            if let Some(content) = content {
                let place = folder.path().join(index.to_string());
                std::fs::write(&place, content).unwrap();
                let mode = Mode::File;
                found = Found::File { place, mode };
            }
            changes.paths.insert((*path).to_owned(), found);
        }
        let protection = Protection::new(&sample.commit, "recipes", &[]).unwrap();
        let intake = take_in(&Overlay::new(sample.commit.clone()), &protection, &changes).unwrap();

        let mut paths: Vec<&String> = intake.taken.iter().map(|(path, _)| path).collect();
        paths.sort();
        assert_eq!(paths, Vec::from_iter(intake.overlay.changes().keys()));
        let taken = intake.taken.iter().map(|it| format!("{} {}", it.1, it.0));
        (Vec::from_iter(taken).join(", "), intake.refused.join("\n"))
    }

    #[test]
    fn a_file_can_take_the_place_of_a_deleted_one() {
        let changes = [("a", None), ("a/x", Some(&b"\xff"[..])), ("b", Some(b"3"))];
        let (taken, refused) = intake_of(&changes);
        assert_eq!(taken, "deleted a, new a/x, changed b");
        assert_eq!(refused, "");
    }

    #[test]
    fn a_move_that_the_rules_refuse_loses_no_file_and_no_other_edit() {
        let key = [b"\xff ghp_", &[b'a'; 36][..]].concat();
        for (path, content, reason) in [
            (".github/a", &b"1"[..], "is protected"),
            ("a.csv", b"1", "the filter `lfs`"),
            ("key", &key, "holds a key"),
            ("large", &vec![b'1'; 2 << 20], "1 MB in all"),
            (
                "view",
                "[… 7 more lines cut]".as_bytes(),
                "cut from your view",
            ),
        ] {
            let changes = [("a", None), (path, Some(content)), ("b", Some(b"3"))];
            let (taken, refused) = intake_of(&changes);
            assert_eq!(taken, "changed b");
            assert!(refused.contains(reason), "{refused}");
        }
    }

    #[test]
    fn of_too_many_changes_none_is_taken() {
        let paths: Vec<String> = (0..101).map(|number| format!("out/{number}")).collect();
        let changes = Vec::from_iter(paths.iter().map(|path| (path.as_str(), Some(&b""[..]))));
        let (taken, refused) = intake_of(&changes);
        assert_eq!(taken, "");
        assert!(refused.starts_with("all 101 changes"), "{refused}");
    }
}
