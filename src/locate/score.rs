//! Weighing the signals into one order.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::file::File;
use super::kinds::Kind;
use super::query::Query;
use super::signals::{Candidate, Matches, candidates};

/// The best file by each of these measures gets its whole weight, and the others their share.
const MATCHES: Matches = Matches {
    passage: 4.0,
    title: 3.0,
    title_share: 1.0,
    definitions: 2.0,
    path: 1.5,
    name: 1.5,
};
/// The text names the file: by its path, in a stack trace, or as a module.
const NAMED_AS_PATH: f32 = 3.0;
const NAMED_AS_FRAME: f32 = 1.5;
const NAMED_AS_MODULE: f32 = 1.5;
/// For each factor of e in the number of a file's branches. Faults are where the logic is.
const LOGIC: f32 = 0.75;
/// In place of [`LOGIC`], for a test, a document or the like that the title is about.
const SUBJECT: f32 = 3.0;
/// For the files of the folder that has most of the [`LEADERS`], the best files by all the above.
const FOLDER: f32 = 2.0;
const LEADERS: usize = 10;
/// Tests and documents repeat an issue's words more than the code that has to change. Unless the
/// title is about them, their matches count this much, and they get at most this share of a weight.
const NOT_SOURCE: f32 = 0.4;

pub struct Found {
    /// Into the files that were ranked.
    pub index: usize,
    pub score: f32,
    /// From 1. Absent if the file is empty or was not read.
    pub best_lines: Option<RangeInclusive<usize>>,
}

/// The best `limit` files, best first. One that has nothing in common with the text is left out.
pub fn rank(query: &Query, files: &[File<'_>], limit: usize) -> Vec<Found> {
    let candidates = candidates(query, files);
    let mut best = [f32::MIN_POSITIVE; 6];
    for candidate in &candidates {
        let relevance = relevance(query, &files[candidate.index], candidate);
        for (best, value) in best.iter_mut().zip(candidate.matches.values()) {
            *best = best.max(relevance * value);
        }
    }

    let mut ranking = Vec::new();
    for candidate in candidates {
        let file = &files[candidate.index];
        let mut score = NAMED_AS_PATH * candidate.named.as_path
            + NAMED_AS_FRAME * candidate.named.as_frame
            + NAMED_AS_MODULE * candidate.named.as_module;
        let weighted = candidate.matches.values().into_iter().zip(MATCHES.values());
        for ((value, weight), best) in weighted.zip(best) {
            score += weight * (value / best).min(1.0);
        }
        score *= relevance(query, file, &candidate);
        if file.kind == Kind::Source {
            let branches = file.content().map_or(0, |content| content.branches);
            score += LOGIC * (branches as f32).ln_1p();
        } else if is_subject(query, file, &candidate) {
            score += SUBJECT;
        }
        ranking.push(Found {
            index: candidate.index,
            score,
            best_lines: candidate.best_lines,
        });
    }
    sort(&mut ranking);
    favour_leading_folders(&mut ranking, files);
    sort(&mut ranking);
    ranking.truncate(limit);
    ranking
}

impl Matches {
    fn values(self) -> [f32; 6] {
        [
            self.passage,
            self.title,
            self.title_share,
            self.definitions,
            self.path,
            self.name,
        ]
    }
}

fn is_subject(query: &Query, file: &File<'_>, candidate: &Candidate) -> bool {
    candidate.named.is_in_title || query.subjects.contains(&file.kind)
}

fn relevance(query: &Query, file: &File<'_>, candidate: &Candidate) -> f32 {
    if file.kind == Kind::Source || is_subject(query, file, candidate) {
        1.0
    } else {
        NOT_SOURCE
    }
}

/// A change often spans a folder, and the cause is often beside the file that shows the symptom.
fn favour_leading_folders(ranking: &mut [Found], files: &[File<'_>]) {
    let folder_of = |found: &Found| {
        let path = files[found.index].path;
        &path[..path.rfind('/').unwrap_or(0)]
    };
    let mut support: BTreeMap<&str, f32> = BTreeMap::new();
    for leader in ranking.iter().take(LEADERS) {
        *support.entry(folder_of(leader)).or_default() += (leader.score - ranking[0].score).exp();
    }
    let most = support.values().copied().fold(1.0, f32::max);
    for found in ranking {
        if let Some(support) = support.get(folder_of(found)) {
            found.score += FOLDER * support / most;
        }
    }
}

fn sort(ranking: &mut [Found]) {
    ranking.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(a.index.cmp(&b.index)));
}
