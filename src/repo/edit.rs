//! Changing files on the overlay. The model sees LF and no byte order mark; each file keeps its own.

use anyhow::{Result, anyhow, bail, ensure};

use super::commit::TEXT_FILE_LIMIT;
use super::protection::{folded, refuse_keys};
use super::{Content, File, Mode, Overlay};
use crate::text;

const BOM: &str = "\u{feff}";

impl Overlay {
    pub fn write_file(&mut self, path: String, content: &str) -> Result<String> {
        let (mode, before) = if self.get(&path).is_some() {
            self.text(&path)?
        } else {
            self.check_free(&path, None)?;
            (
                if content.starts_with("#!/") {
                    Mode::Executable
                } else {
                    Mode::File
                },
                String::new(),
            )
        };
        let bom = if before.starts_with(BOM) && !content.starts_with(BOM) {
            BOM
        } else {
            ""
        };
        let content = if before.contains('\n') {
            with_line_ends_of(&before, content)
        } else {
            content.to_owned()
        };
        self.store(path, mode, &before, bom.to_owned() + &content)
    }

    pub fn edit_file(&mut self, path: String, old: &str, new: &str, all: bool) -> Result<String> {
        let (mode, before) = self.text(&path)?;
        let after = replace(&before, old, new, all)?;
        self.store(path, mode, &before, after)
    }

    pub fn move_file(&mut self, path: String, to: String) -> Result<String> {
        let file = self.file(&path)?;
        ensure!(
            self.get(&to).is_none(),
            "`{to}` already exists; delete it first to replace it"
        );
        self.check_free(&to, Some(&path))?;
        let report = format!("Moved {path} to {to}.");
        self.apply([(path, None), (to, Some(file))])
            .map(|()| report)
    }

    pub fn delete_file(&mut self, path: String) -> Result<String> {
        self.file(&path)?;
        let report = format!("Deleted {path}.");
        self.apply([(path, None)]).map(|()| report)
    }

    fn text(&self, path: &str) -> Result<(Mode, String)> {
        let file = self.file(path)?;
        let bytes = self.bytes(&file, TEXT_FILE_LIMIT + 1)?;
        ensure!(
            bytes.len() as u64 <= TEXT_FILE_LIMIT,
            "`{path}` is larger than 1 MB and cannot be changed"
        );
        let text = String::from_utf8(bytes)
            .ok()
            .filter(|text| !text.contains('\0'));
        Ok((
            file.mode,
            text.ok_or_else(|| {
                anyhow!("`{path}` is not UTF-8 text, so changing it would damage it")
            })?,
        ))
    }

    fn store(&mut self, path: String, mode: Mode, before: &str, after: String) -> Result<String> {
        ensure!(
            !after.contains('\0'),
            "the content holds a NUL character; only text can be written"
        );
        refuse_keys(before, &after)?;
        let report = format!("Wrote {path} ({} lines).", after.lines().count());
        self.apply([(
            path,
            Some(File {
                mode,
                content: Content::Written(after.into()),
            }),
        )])
        .map(|()| report)
    }

    /// A new file may not stand on a folder or under a file, even where case or Unicode forms are ignored.
    fn check_free(&self, path: &str, leaving: Option<&str>) -> Result<()> {
        let fold = |path: &str| {
            if path.is_ascii() {
                path.to_ascii_lowercase()
            } else {
                folded(path)
            }
        };
        let is_inside = |inner: &str, outer: &str| {
            inner
                .strip_prefix(outer)
                .is_some_and(|rest| rest.starts_with('/'))
        };
        let new = fold(path);
        for other in self
            .paths("")
            .into_iter()
            .filter(|other| Some(*other) != leaving)
        {
            let existing = fold(other);
            ensure!(
                existing != new,
                "`{other}` already exists, and differs from `{path}` only in spelling"
            );
            ensure!(!is_inside(&existing, &new), "`{path}` is a folder");
            ensure!(!is_inside(&new, &existing), "`{other}` is not a folder");
        }
        Ok(())
    }
}

/// `text` with the line end that most of `model` has.
fn with_line_ends_of(model: &str, text: &str) -> String {
    let is_crlf = model.matches("\r\n").count() * 2 > model.matches('\n').count();
    let text = text.replace("\r\n", "\n");
    if is_crlf {
        text.replace('\n', "\r\n")
    } else {
        text
    }
}

/// Matches regardless of line ends, and leaves every byte outside the matches as it is.
fn replace(file: &str, old: &str, new: &str, all: bool) -> Result<String> {
    let (seen, old) = (file.replace("\r\n", "\n"), old.replace("\r\n", "\n"));
    ensure!(
        !old.is_empty(),
        "`old` is empty; to replace a whole file, use write_file"
    );
    let starts: Vec<usize> = seen.match_indices(&old).map(|(start, _)| start).collect();
    if starts.is_empty() {
        bail!(
            "`old` is not in the file. Copy it exactly, with its indentation and without line numbers.{}",
            nearest(&seen, &old)
        );
    }
    let overlaps_itself = seen.rfind(&old) != starts.first().copied();
    if overlaps_itself && !all {
        let lines: Vec<String> = starts
            .iter()
            .take(10)
            .map(|start| (seen[..*start].matches('\n').count() + 1).to_string())
            .collect();
        bail!(
            "`old` is in the file more than once, from lines {}. Add lines around it to make it unique, or set `all`.",
            lines.join(", ")
        );
    }
    let new = with_line_ends_of(file, new);
    ensure!(
        starts.len() * new.len() <= TEXT_FILE_LIMIT as usize,
        "the file would be larger than 1 MB"
    );

    let dropped_returns: Vec<usize> = file
        .match_indices("\r\n")
        .enumerate()
        .map(|(earlier, (at, _))| at - earlier)
        .collect();
    let in_file = |offset: usize| offset + dropped_returns.partition_point(|at| *at < offset);
    let mut result = String::with_capacity(file.len());
    let mut position = 0;
    for start in starts {
        result.extend([&file[position..in_file(start)], &new]);
        position = in_file(start + old.len());
    }
    Ok(result + &file[position..])
}

/// The lines that most resemble `old`, found by its longest line.
fn nearest(file: &str, old: &str) -> String {
    let lines: Vec<&str> = file.lines().collect();
    let (offset, anchor) = old
        .lines()
        .enumerate()
        .max_by_key(|(_, line)| line.trim().len())
        .unwrap_or_default();
    let likeness = |index: &usize| {
        strsim::sorensen_dice(&text::cut(lines[*index], 200), &text::cut(anchor, 200))
    };
    let scored = (0..lines.len())
        .rev()
        .map(|index| (likeness(&index), index));
    let Some((_, best)) = scored
        .filter(|(score, _)| *score > 0.4)
        .max_by(|a, b| a.0.total_cmp(&b.0))
    else {
        return String::new();
    };
    let window = lines
        .iter()
        .zip(1..)
        .skip(best.saturating_sub(offset))
        .take(old.lines().count().min(30));
    let numbered: Vec<String> = window
        .map(|(line, number)| {
            format!(
                "{number}\t{}",
                text::cut(&crate::secrets::redact(line), 300)
            )
        })
        .collect();
    format!(" The nearest text is:\n{}", numbered.join("\n"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_miss_shows_the_nearest_text_and_an_ambiguity_its_lines() {
        let file = "fn a() {\n    let total = price * 2;\n}\nfn b() {\n}\n";
        let miss = replace(file, "fn a() {\n  let total = price*2;", "", false)
            .unwrap_err()
            .to_string();
        assert!(
            miss.ends_with("The nearest text is:\n1\tfn a() {\n2\t    let total = price * 2;"),
            "{miss}"
        );
        assert!(
            replace(file, "}\n", "", false)
                .unwrap_err()
                .to_string()
                .contains("from lines 3, 5")
        );
        assert!(
            replace("aaa", "aa", "", false)
                .unwrap_err()
                .to_string()
                .contains("more than once")
        );
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn an_edit_keeps_every_byte_around_it(before in "(é|a|\n|\r\n){0,12}", after in "(é|a|\n|\r\n){0,12}", end in "\n|\r\n") {
            let edited = replace(&format!("{BOM}{before}X{end}Y{after}"), "X\nY", "Z", false).unwrap();
            prop_assert_eq!(edited, format!("{BOM}{before}Z{after}"));
        }
    }
}
