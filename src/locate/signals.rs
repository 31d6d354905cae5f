//! The signs that a file is the one that a text is about.

use std::ops::RangeInclusive;

use super::bm25::{Bm25, Frequencies};
use super::content::Content;
use super::file::{File, Text};
use super::finder::Finder;
use super::kinds::Kind;
use super::mentions::{Named, module_of};
use super::query::{AsName, Query};
use super::words::{Key, words};

/// A shorter term within a name is there by chance, as `art` is in `chart`.
const LEAST_PIECE: usize = 4;
/// BM25 favours short texts. Below this many words, that would only favour stubs.
const LEAST_LENGTH: usize = 80;

/// How well a file matches the text's words, in several ways. Each has a scale of its own.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Matches {
    /// BM25 of the text against the file's best 20 lines.
    pub passage: f32,
    /// BM25 of the title against the whole file.
    pub title: f32,
    /// How much of the repository's use of the title's words is in this file.
    pub title_share: f32,
    /// It defines what the text names.
    pub definitions: f32,
    /// BM25 of the text against the file's path.
    pub path: f32,
    /// How much of its name is made of the text's words.
    pub name: f32,
}

/// A file that has something in common with the text.
pub struct Candidate {
    pub index: usize,
    pub matches: Matches,
    pub named: Named,
    pub best_lines: Option<RangeInclusive<usize>>,
}

pub fn candidates(query: &Query, files: &[File<'_>]) -> Vec<Candidate> {
    let named = query.mentions.among(files.iter().map(|file| file.path));
    let mut scorer = Scorer::new(query, files);
    let mut paths = Frequencies::new(query.terms.len());
    let mut candidates = Vec::new();
    let mut in_paths = Vec::new();
    for (index, file) in files.iter().enumerate() {
        let named = named.get(&index).copied();
        let is_text = file.kind != Kind::Other && !matches!(file.text, Text::MadeByAProgram);
        if !is_text && !named.is_some_and(|named| named.is_in_title) {
            continue;
        }
        let module = module_of(file.path);
        let mut in_path = Finder::new(query);
        for word in words(module) {
            in_path.read(word);
        }
        paths.add(&in_path.found, in_path.length);

        let mut candidate = Candidate {
            index,
            matches: Matches::default(),
            named: named.unwrap_or_default(),
            best_lines: None,
        };
        candidate.matches.name = scorer.name(module);
        if let Some(content) = file.content() {
            scorer.add_content(content, &mut candidate);
        }
        if candidate.matches != Matches::default() || named.is_some() || !in_path.found.is_empty() {
            candidates.push(candidate);
            in_paths.push(in_path);
        }
    }
    // Only now is it known which words are rare in paths.
    let mut by_path = paths.bm25(1.2, |term| query.terms[term].weight() * paths.rarity(term));
    for (candidate, in_path) in candidates.iter_mut().zip(in_paths) {
        candidate.matches.path = by_path.score(&in_path.found, in_path.length);
    }
    candidates
}

/// The query's weights, given how the files that were read use its terms.
struct Scorer<'a> {
    query: &'a Query,
    passage: Bm25,
    title: Bm25,
    definitions: Bm25,
    /// For each term, what one occurrence adds to [`Matches::title_share`].
    shares: Vec<f32>,
    /// For each term, what it is worth as a piece of a file's name.
    in_names: Vec<f32>,
}

impl<'a> Scorer<'a> {
    fn new(query: &'a Query, files: &[File<'_>]) -> Self {
        let terms = &query.terms;
        let mut passages = Frequencies::new(terms.len());
        let mut wholes = Frequencies::new(terms.len());
        let mut definitions = Frequencies::new(terms.len());
        let mut occurrences = vec![0_u32; terms.len()];
        for content in files.iter().filter_map(File::content) {
            for passage in content.passages() {
                passages.add(passage.terms, passage.length);
            }
            wholes.add(&content.terms, content.length);
            definitions.add(&content.defined, content.length);
            for term in &content.terms {
                occurrences[usize::from(*term)] += 1;
            }
        }
        let mut shares = Vec::new();
        let mut in_names = Vec::new();
        for (id, term) in terms.iter().enumerate() {
            shares.push(f32::from(term.is_in_title) / (occurrences[id] as f32 + 2.0));
            in_names.push(term.weight() * wholes.rarity(id).sqrt());
        }
        Self {
            query,
            // One rare word says more of a place than several common ones.
            passage: passages.bm25(1.2, |id| terms[id].weight() * passages.rarity(id).powi(2)),
            title: wholes.bm25(2.0, |id| {
                f32::from(terms[id].is_in_title) * wholes.rarity(id)
            }),
            definitions: definitions.bm25(0.5, |id| {
                let likelihood = match terms[id].as_name {
                    AsName::Never => 0.0,
                    AsName::Word => 0.2,
                    AsName::Code => 1.0,
                };
                likelihood * terms[id].weight() * definitions.rarity(id) * wholes.rarity(id)
            }),
            shares,
            in_names,
        }
    }

    fn add_content(&mut self, content: &Content, candidate: &mut Candidate) {
        let matches = &mut candidate.matches;
        for passage in content.passages() {
            let score = self
                .passage
                .score(passage.terms, passage.length.max(LEAST_LENGTH));
            if score > matches.passage || candidate.best_lines.is_none() {
                matches.passage = score;
                candidate.best_lines = Some(passage.lines);
            }
        }
        let length = content.length.max(LEAST_LENGTH);
        matches.title = self.title.score(&content.terms, length);
        matches.definitions = self.definitions.score(&content.defined, length);
        for term in &content.terms {
            matches.title_share += self.shares[usize::from(*term)];
        }
    }

    /// The mean weight of the name's letters. Names often join words with nothing between them, as
    /// `tracinghandler` does, so a term may start anywhere.
    fn name(&self, module: &str) -> f32 {
        let name = module.rsplit('/').next().unwrap_or_default().as_bytes();
        let mut sum = 0.0;
        let mut start = 0;
        while start < name.len() {
            let mut key = Key::EMPTY;
            let mut longest = None;
            for (length, byte) in (1..).zip(&name[start..]) {
                key = key.followed_by(*byte);
                if (length >= LEAST_PIECE || length == name.len())
                    && let Some(term) = self.query.term_of(key)
                {
                    longest = Some((length, self.in_names[usize::from(term)]));
                }
            }
            let (length, weight) = longest.unwrap_or((1, 0.0));
            sum += length as f32 * weight;
            start += length;
        }
        sum / name.len().max(1) as f32
    }
}
