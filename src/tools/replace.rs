//! Replacing a piece of text as a model names it: without regard to CRLF.

use std::ops::Range;

use anyhow::{Result, bail, ensure};

use super::view;
use crate::repo::TEXT_FILE_LIMIT;
use crate::secrets;
use crate::text::cut;

/// From 0 to 1. A line that is less like the missing text is not worth showing.
const LEAST_LIKENESS: f64 = 0.4;
const NEAREST_LINES_LIMIT: usize = 30;

/// `text` with the line end that most lines of `file` have.
pub fn with_line_ends_of(file: &str, text: &str) -> String {
    let is_crlf = file.matches("\r\n").count() * 2 > file.matches('\n').count();
    let text = text.replace("\r\n", "\n");
    if is_crlf {
        text.replace('\n', "\r\n")
    } else {
        text
    }
}

#[derive(Debug)]
pub struct Replaced {
    pub text: String,
    /// Where the new pieces are in `text`.
    pub pieces: Vec<Range<usize>>,
}

/// Replaces the one `old` in `file`, or `all` of them. Every other byte stays as it is.
pub fn replace(file: &str, old: &str, new: &str, all: bool) -> Result<Replaced> {
    let with_lf = file.replace("\r\n", "\n");
    let old = old.replace("\r\n", "\n");
    let starts = find(&with_lf, &old, all)?;
    let new = with_line_ends_of(file, new);
    ensure!(
        starts.len() * new.len() <= TEXT_FILE_LIMIT as usize,
        "the file would be larger than 1 MB"
    );

    // The places in `with_lf` before which a CR was dropped.
    let mut dropped = Vec::new();
    for (offset, _) in file.match_indices("\r\n") {
        dropped.push(offset - dropped.len());
    }
    let in_file = |offset: usize| offset + dropped.partition_point(|at| *at < offset);

    let mut text = String::with_capacity(file.len());
    let mut pieces = Vec::new();
    let mut position = 0;
    for start in starts {
        text.push_str(&file[position..in_file(start)]);
        pieces.push(text.len()..text.len() + new.len());
        text.push_str(&new);
        position = in_file(start + old.len());
    }
    text.push_str(&file[position..]);
    Ok(Replaced { text, pieces })
}

/// Where `old` starts, or an error that helps the model to name it better.
fn find(file: &str, old: &str, all: bool) -> Result<Vec<usize>> {
    ensure!(
        !old.is_empty(),
        "`old` is empty; to replace a whole file, use write_file"
    );
    let starts: Vec<usize> = file.match_indices(old).map(|(start, _)| start).collect();
    let Some(first) = starts.first() else {
        if old.contains(secrets::STARS) && secrets::holds_secret(file) {
            bail!("a hidden secret cannot be part of `old`; edit the text before or after it");
        }
        bail!(
            "`old` is not in the file. Copy it exactly, with its indentation and without line \
             numbers.{}",
            nearest(&view::without_secrets(file), old)
        );
    };
    // Looking from the end also finds a second one that overlaps the first.
    if !all && file.rfind(old) != Some(*first) {
        let line_at = |start: &usize| (file[..*start].matches('\n').count() + 1).to_string();
        let lines: Vec<String> = starts.iter().take(10).map(line_at).collect();
        bail!(
            "`old` is in the file more than once, from lines {}. Add lines around it to make it \
             unique, or set `all`.",
            lines.join(", ")
        );
    }
    Ok(starts)
}

/// A sentence with the lines that most resemble `old`, found by its longest line; or nothing.
fn nearest(file: &str, old: &str) -> String {
    let (lines_above, longest) = old
        .lines()
        .enumerate()
        .max_by_key(|(_, line)| line.trim().len())
        .unwrap_or_default();
    let longest = cut(longest, 200);

    let mut best = None;
    let mut best_likeness = LEAST_LIKENESS;
    for (index, line) in file.lines().enumerate() {
        let likeness = strsim::sorensen_dice(&cut(line, 200), &longest);
        if likeness > best_likeness {
            best = Some(index);
            best_likeness = likeness;
        }
    }
    let Some(best) = best else {
        return String::new();
    };

    let first = best.saturating_sub(lines_above);
    let count = old.lines().count().min(NEAREST_LINES_LIMIT);
    let mut sentence = " The nearest text is:".to_owned();
    for (line, number) in file.lines().zip(1..).skip(first).take(count) {
        sentence += &format!("\n{number}\t{}", cut(line, 300));
    }
    sentence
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
        fn an_edit_keeps_every_byte_around_it(
            before in "(é|a|\n|\r\n|\r){0,12}",
            after in "(é|a|\n|\r\n|\r){0,12}",
            end in "\n|\r\n",
        ) {
            let file = format!("\u{feff}{before}X{end}Y{after}");
            let edited = replace(&file, "X\nY", "Z", false).unwrap();
            prop_assert_eq!(&edited.text[edited.pieces[0].clone()], "Z");
            prop_assert_eq!(edited.text, format!("\u{feff}{before}Z{after}"));
        }
    }
}
