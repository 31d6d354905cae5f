//! Finding a query's terms in another text.

use super::query::{Meaning, Query, TermId};
use super::words::{Key, Word, split};

/// Collects the terms of a query in the words of one text.
pub struct Finder<'a> {
    query: &'a Query,
    /// The term that the last part was, to find a pair with.
    previous: Option<TermId>,
    pub found: Vec<TermId>,
    /// How many parts have been read.
    pub length: usize,
}

impl<'a> Finder<'a> {
    pub fn new(query: &'a Query) -> Self {
        Self {
            query,
            previous: None,
            found: Vec::new(),
            length: 0,
        }
    }

    /// Reads the next word, and gives the term that it is as a whole.
    #[inline(always)]
    pub fn read(&mut self, word: Word<'_>) -> Option<TermId> {
        if word.is_plain {
            return self.read_part(word.key);
        }
        let length_before = self.length;
        let mut whole = None;
        split(word.text, |part| whole = self.read_part(Key::of(part)));
        if self.length > length_before + 1 && word.text.is_ascii() {
            whole = self.query.term_of(word.key);
            self.found.extend(whole);
        }
        whole
    }

    #[inline(always)]
    fn read_part(&mut self, part: Key) -> Option<TermId> {
        self.length += 1;
        match self.query.meanings.get(&part) {
            Some(Meaning::StopWord) => None,
            Some(Meaning::Term(term)) => {
                self.found.push(*term);
                if let Some(first) = self.previous.replace(*term) {
                    self.found
                        .extend(self.query.term_of(Key::of_pair(first, *term)));
                }
                Some(*term)
            }
            None => {
                self.previous = None;
                None
            }
        }
    }
}
