//! What one file holds of a query. It is all that is kept of the file's text.

use std::ops::{Range, RangeInclusive};

use super::definitions::{defines, is_branch, is_import};
use super::finder::Finder;
use super::query::{Query, TermId};
use super::words::words;

/// A passage is two blocks, so that every place lies well inside one.
const BLOCK_LINES: usize = 10;
/// People write no file whose lines are longer than this on average, unless it is prose.
const MINIFIED_LINE: usize = 500;

#[derive(Default)]
pub struct Content {
    pub bytes: usize,
    pub lines: usize,
    /// How many parts its words have in all.
    pub(super) length: usize,
    /// The number of its `if`s.
    pub(super) branches: usize,
    /// The query's terms, in the order in which they occur.
    pub(super) terms: Vec<TermId>,
    /// Those that are the whole name of something that it defines.
    pub(super) defined: Vec<TermId>,
    /// One for the start of each block, and one for the end of the last.
    marks: Vec<Mark>,
}

/// How many terms and how many parts come before a place.
#[derive(Clone, Copy)]
struct Mark {
    terms: u32,
    length: u32,
}

/// Some lines that follow each other.
pub(super) struct Passage<'a> {
    pub terms: &'a [TermId],
    pub length: usize,
    pub lines: RangeInclusive<usize>,
}

impl Content {
    /// `None` for text that no person wrote: binary, minified or generated.
    pub fn read(query: &Query, text: &str) -> Option<Self> {
        if is_made_by_a_program(text) {
            return None;
        }
        let mut content = Self {
            bytes: text.len(),
            ..Self::default()
        };
        let mut finder = Finder::new(query);
        for line in lines(text) {
            if content.lines.is_multiple_of(BLOCK_LINES) {
                content.marks.push(Mark::after(&finder));
            }
            content.lines += 1;
            let code = line.trim_ascii_start();
            content.branches += usize::from(is_branch(code));
            // A list of imports would be the best passage for any issue that names several things.
            if is_import(code) {
                continue;
            }
            let mut word_before = "";
            for word in words(line) {
                if let Some(term) = finder.read(word)
                    && defines(line, word, word_before)
                {
                    content.defined.push(term);
                }
                word_before = word.text;
            }
        }
        content.marks.push(Mark::after(&finder));
        content.length = finder.length;
        content.terms = finder.found;
        content.terms.shrink_to_fit();
        Some(content)
    }

    /// The first two blocks, the second and the third, and so on.
    pub(super) fn passages(&self) -> impl Iterator<Item = Passage<'_>> {
        let blocks = self.marks.len() - 1;
        let count = match blocks {
            0 | 1 => blocks,
            _ => blocks - 1,
        };
        (0..count).map(move |first| self.passage(first..blocks.min(first + 2)))
    }

    fn passage(&self, blocks: Range<usize>) -> Passage<'_> {
        let start = self.marks[blocks.start];
        let end = self.marks[blocks.end];
        Passage {
            terms: &self.terms[start.terms as usize..end.terms as usize],
            length: (end.length - start.length) as usize,
            lines: blocks.start * BLOCK_LINES + 1..=self.lines.min(blocks.end * BLOCK_LINES),
        }
    }
}

impl Mark {
    fn after(finder: &Finder<'_>) -> Self {
        Self {
            terms: finder.found.len() as u32,
            length: finder.length as u32,
        }
    }
}

/// As `str::lines`, which takes several times as long.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let end = memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |at| at + 1);
        let line = &rest[..end];
        rest = &rest[end..];
        Some(line.trim_ascii_end())
    })
}

fn is_made_by_a_program(text: &str) -> bool {
    let head = &text[..text.floor_char_boundary(500)];
    let count = |byte| memchr::memchr_iter(byte, text.as_bytes()).count();
    let is_minified = text.len() > 2 * MINIFIED_LINE
        && count(b'\n') < text.len() / MINIFIED_LINE
        && count(b' ') < text.len() / 10
        && text.is_ascii();
    is_minified
        || count(0) > 0
        || head.contains("@generated")
        || (head.contains("DO NOT EDIT") && head.contains("enerated"))
}
