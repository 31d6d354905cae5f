//! The ranking of files, as a part of the prompt.

use std::sync::Arc;

use super::parts::data;
use crate::locate::Query;
use crate::markdown::visible;
use crate::repo::{Commit, Overlay};
use crate::tools::Place;
use crate::tools::finding::{self, Read, USUAL_LENGTH};

const HEADING: &str = "Files that may matter, best first, ranked by their words alone";
/// The best file is shown whole if it has no more bytes than this.
const WHOLE_FILE_LIMIT: usize = 10_000;
/// How many lines are shown of each of the best files otherwise.
const LINES_SHOWN: [usize; 4] = [120, 40, 40, 40];

pub struct Ranking {
    /// A part of the prompt with the files' paths and sizes, and none of their content.
    pub list: String,
    /// The lines that are worth showing, best first.
    pub places: Vec<Place>,
}

/// `None` if no file has anything in common with the text. It runs git, and never fails: the model
/// can find its way without it.
pub fn rank(commit: &Arc<Commit>, title: &str, body: &str) -> Option<Ranking> {
    let overlay = Arc::new(Overlay::new(commit.clone()));
    let body = visible(body);
    let query = || Query::new(title, &body);
    let ranking = match finding::find(&overlay, query(), USUAL_LENGTH) {
        Ok(ranking) => ranking,
        Err(error) => {
            tracing::warn!("{error}");
            let cause = "git could not give the files";
            finding::find_by_paths(&overlay, &query(), USUAL_LENGTH, cause)
        }
    };
    if let Some(shortfall) = &ranking.shortfall {
        tracing::info!("{shortfall}");
    }
    if ranking.files.is_empty() {
        return None;
    }
    let mut places = Vec::new();
    for (file, count) in ranking.files.iter().zip(LINES_SHOWN) {
        match &file.read {
            Some(read) if places.is_empty() && read.bytes <= WHOLE_FILE_LIMIT => {
                places.push(Place::new(&file.path, 1, read.lines));
            }
            Some(read) => places.push(around_best_lines(&file.path, read, count)),
            None => {}
        }
    }
    Some(Ranking {
        list: data(HEADING, &ranking.listing()),
        places,
    })
}

fn around_best_lines(path: &str, read: &Read, count: usize) -> Place {
    let middle = read.best_lines.start().midpoint(*read.best_lines.end());
    let end = (middle + count / 2).max(count).min(read.lines);
    Place::new(path, end.saturating_sub(count) + 1, end)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn as_many_lines_are_shown_as_there_are_around_the_best(
            lines in 1..200_usize,
            at in 0..200_usize,
        ) {
            let start = at % lines + 1;
            let end = lines.min(start + 19);
            let read = Read { bytes: 0, lines, best_lines: start..=end };
            let place = around_best_lines("a", &read, 40);
            prop_assert!(place.holds("a", start) && place.holds("a", end));
            prop_assert!(1 <= place.start_line && place.end_line <= lines);
            prop_assert_eq!(place.end_line - place.start_line + 1, lines.min(40));
        }
    }
}
