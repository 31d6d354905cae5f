//! An issue's text as weighted terms.

use super::english::{STOP_WORDS, forms};
use super::kinds::Kind;
use super::mentions::Mentions;
use super::words::{Key, KeyMap, split, words};

/// In characters. What follows in a longer text is mostly logs.
const TITLE_LIMIT: usize = 500;
const BODY_LIMIT: usize = 12_000;
/// People say what matters first. After this many bytes, a word of the body counts half.
const HALF_WEIGHT_AT: f32 = 2_000.0;

/// An index into [`Query::terms`]. A character starts three terms at most, so the limits on the
/// text keep it in range.
pub type TermId = u16;

#[derive(Default)]
pub struct Term {
    /// Whether it is two words that follow each other, with at most stop words between them.
    /// Other terms are an identifier or a part of one, in any of its forms.
    pub is_pair: bool,
    pub is_in_title: bool,
    pub as_name: AsName,
    /// How often the body has it, where some lines count less than others.
    count: f32,
}

/// How much the text makes a term look like the name of something in the code.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum AsName {
    /// It is only a part of a word.
    #[default]
    Never,
    Word,
    /// As in `total()`, `cart.total`, `max_age` or "the Cart".
    Code,
}

impl Term {
    pub fn weight(&self) -> f32 {
        let in_title = if self.is_in_title { 2.0 } else { 0.0 };
        let in_body = 2.0 * self.count / (self.count + 1.0);
        // The two words of a pair are counted as well.
        let share = if self.is_pair { 0.3 } else { 1.0 };
        share * (in_title + in_body)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    StopWord,
    Term(TermId),
}

#[derive(Clone, Copy)]
enum Line {
    Title,
    Body { weight: f32 },
}

pub struct Query {
    pub(super) terms: Vec<Term>,
    pub(super) meanings: KeyMap<Meaning>,
    pub(super) mentions: Mentions,
    /// The kinds of file that the title speaks of.
    pub(super) subjects: Vec<Kind>,
}

impl Query {
    pub fn new(title: &str, body: &str) -> Self {
        let title = start_of(title, TITLE_LIMIT);
        let body = start_of(body, BODY_LIMIT);
        let mut query = Self {
            terms: Vec::new(),
            meanings: KeyMap::default(),
            mentions: Mentions::new(title, body),
            subjects: Vec::new(),
        };
        for word in STOP_WORDS.split(' ') {
            query.meanings.insert(Key::of(word), Meaning::StopWord);
        }
        // A word such as `runtime::test` or `config.load()` is code, and names no subject.
        for word in title.split_whitespace() {
            let word = word.trim_matches(['[', ']', ':', ',', '.', '?', '!']);
            query.subjects.extend(Kind::meant_by(&word.to_lowercase()));
        }
        query.add_line(title, Line::Title);

        let mut is_fenced = false;
        let mut offset = 0;
        for line in body.lines() {
            if line.trim_start().starts_with("```") {
                is_fenced = !is_fenced;
                continue;
            }
            let mut weight = 1.0 / (1.0 + offset as f32 / HALF_WEIGHT_AT);
            if is_fenced {
                weight /= 2.0;
            }
            query.add_line(line, Line::Body { weight });
            offset += line.len();
        }
        query
    }

    /// Whether the text has no word that says anything.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    fn add_line(&mut self, text: &str, line: Line) {
        let mut previous = None;
        for word in words(text) {
            // Letters and numbers by themselves are variables and versions.
            if word.text.len() == 1 || word.text.bytes().all(|byte| byte.is_ascii_digit()) {
                previous = None;
                continue;
            }
            let mut parts = Vec::new();
            split(word.text, |part| parts.push(part.to_ascii_lowercase()));
            // A word of one part is that part.
            let mut whole = None;
            for part in &parts {
                whole = self.add_part(part, &mut previous, line);
            }
            let is_compound = parts.len() > 1 && word.text.is_ascii();
            if is_compound {
                whole = self.add(&[word.key], line);
            }
            if let Some(whole) = whole {
                let term = &mut self.terms[usize::from(whole)];
                if is_compound || is_written_like_code(text, word.start, word.text) {
                    term.as_name = AsName::Code;
                } else {
                    term.as_name = term.as_name.max(AsName::Word);
                }
            }
        }
    }

    /// Counts a part of a word, and the pair that it makes with the `previous` term.
    fn add_part(
        &mut self,
        part: &str,
        previous: &mut Option<TermId>,
        line: Line,
    ) -> Option<TermId> {
        let keys: Vec<Key> = forms(part).iter().map(|form| Key::of(form)).collect();
        let term = self.add(&keys, line)?;
        if let Some(first) = previous.replace(term)
            && let Some(pair) = self.add(&[Key::of_pair(first, term)], line)
        {
            self.terms[usize::from(pair)].is_pair = true;
        }
        Some(term)
    }

    /// Counts the term that the first of `keys` stands for, unless that is a stop word. The other
    /// keys are its other forms, and a new term gets those that no earlier one has.
    fn add(&mut self, keys: &[Key], line: Line) -> Option<TermId> {
        let id = match self.meanings.get(&keys[0]) {
            Some(Meaning::StopWord) => return None,
            Some(Meaning::Term(id)) => *id,
            None => {
                let id = TermId::try_from(self.terms.len()).ok()?;
                self.terms.push(Term::default());
                for key in keys {
                    self.meanings.entry(*key).or_insert(Meaning::Term(id));
                }
                id
            }
        };
        let term = &mut self.terms[usize::from(id)];
        match line {
            Line::Title => term.is_in_title = true,
            Line::Body { weight } => term.count += weight,
        }
        Some(id)
    }

    pub(super) fn term_of(&self, key: Key) -> Option<TermId> {
        match self.meanings.get(&key) {
            Some(Meaning::Term(term)) => Some(*term),
            _ => None,
        }
    }
}

fn is_written_like_code(text: &str, start: usize, word: &str) -> bool {
    let before = &text[..start];
    let starts_a_sentence = before.is_empty() || before.ends_with(". ");
    before.ends_with(['`', '.', '#'])
        || before.ends_with("::")
        || text[start + word.len()..].starts_with(['(', '`'])
        || (word.starts_with(char::is_uppercase) && !starts_a_sentence)
}

fn start_of(text: &str, limit: usize) -> &str {
    match text.char_indices().nth(limit) {
        Some((end, _)) => &text[..end],
        None => text,
    }
}
