//! BM25: how well a list of terms answers a query, given how rare each term is.

use super::query::TermId;

/// The document frequency of each of a query's terms. A document is a list of them, such as a
/// file's or a passage's.
pub struct Frequencies {
    lists: u32,
    total_length: usize,
    /// For each term, how many lists have it.
    having: Vec<u32>,
    /// For each term, the number of the last list that had it.
    last_list: Vec<u32>,
}

impl Frequencies {
    pub fn new(term_count: usize) -> Self {
        Self {
            lists: 0,
            total_length: 0,
            having: vec![0; term_count],
            last_list: vec![0; term_count],
        }
    }

    /// `length` counts all the words of that text, whether or not they are terms.
    pub fn add(&mut self, terms: &[TermId], length: usize) {
        self.lists += 1;
        self.total_length += length;
        for term in terms {
            let term = usize::from(*term);
            if self.last_list[term] != self.lists {
                self.last_list[term] = self.lists;
                self.having[term] += 1;
            }
        }
    }

    /// The inverse document frequency, which is always above zero.
    pub fn rarity(&self, term: usize) -> f32 {
        ((self.lists as f32 + 1.0) / (self.having[term] as f32 + 0.5)).ln()
    }

    /// `saturation` is BM25's k1: the number of times that earns a term half its weight.
    pub fn bm25(&self, saturation: f32, weight: impl Fn(usize) -> f32) -> Bm25 {
        Bm25 {
            weights: (0..self.having.len()).map(weight).collect(),
            counts: vec![0; self.having.len()],
            saturation,
            average_length: (self.total_length as f32 + 1.0) / (self.lists as f32 + 1.0),
        }
    }
}

pub struct Bm25 {
    weights: Vec<f32>,
    /// All zero between two calls.
    counts: Vec<u32>,
    saturation: f32,
    average_length: f32,
}

impl Bm25 {
    pub fn score(&mut self, terms: &[TermId], length: usize) -> f32 {
        for term in terms {
            self.counts[usize::from(*term)] += 1;
        }
        let half = self.saturation * (0.25 + 0.75 * length as f32 / self.average_length);
        let mut score = 0.0;
        for term in terms {
            let term = usize::from(*term);
            let count = std::mem::take(&mut self.counts[term]) as f32;
            score += self.weights[term] * count / (count + half);
        }
        score
    }
}
