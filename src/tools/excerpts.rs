//! Lines of a commit for the prompt, just as `read_file` would give them.

use std::collections::{BTreeMap, BTreeSet};

use super::{Place, view};
use crate::markdown::fence;
use crate::repo::{Commit, GitError, TEXT_FILE_LIMIT};
use crate::text::one_line;

/// How many files are opened for one set of excerpts.
const FILE_LIMIT: usize = 20;
/// About what a file's heading and fence take, besides its path.
const HEADING_BYTES: usize = 50;

#[derive(Clone, Default)]
pub struct Excerpts {
    /// A heading and a fence for each file. Empty if there are no lines.
    pub text: String,
    /// Exactly the lines that `text` holds.
    pub places: Vec<Place>,
}

impl Excerpts {
    /// The lines of `wanted`, in that order until `room` bytes are full, without those that are
    /// `shown` already. A place that is gone or is not text is passed over. It runs git.
    pub fn read(commit: &Commit, wanted: &[Place], shown: &[Place], room: usize) -> Self {
        let mut wanted = wanted.to_vec();
        wanted.retain(|place| !shown.iter().any(|it| it.covers(place)));
        match texts(commit, &wanted) {
            Ok(texts) => choose(&texts, &wanted, shown, room),
            Err(error) => {
                tracing::warn!("the model will have to read the files itself: {error}");
                Self::default()
            }
        }
    }
}

/// The paths and texts of the files of `places`, in their order.
fn texts<'a>(commit: &'a Commit, places: &[Place]) -> Result<Vec<(&'a str, String)>, GitError> {
    let mut files = Vec::new();
    let mut paths = BTreeSet::new();
    for place in places {
        if let Some(entry) = commit.entry(&place.path)
            && entry.mode.is_file()
            && files.len() < FILE_LIMIT
            && paths.insert(entry.path)
        {
            files.push(entry);
        }
    }
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let mut texts = Vec::new();
    for (file, bytes) in files
        .iter()
        .zip(commit.read_all(&files, TEXT_FILE_LIMIT + 1)?)
    {
        if bytes.len() as u64 <= TEXT_FILE_LIMIT
            && let Some(text) = view::text(&bytes)
        {
            texts.push((file.path, text));
        }
    }
    Ok(texts)
}

fn choose(texts: &[(&str, String)], wanted: &[Place], shown: &[Place], room: usize) -> Excerpts {
    let mut room = room;
    let mut chosen: BTreeMap<&str, BTreeMap<usize, String>> = BTreeMap::new();
    'places: for place in wanted {
        let Some((path, text)) = texts.iter().find(|(path, _)| *path == place.path) else {
            continue;
        };
        let lines = chosen.entry(path).or_default();
        let numbered = (1..=place.end_line).zip(text.lines());
        for (number, line) in numbered.skip(place.start_line.saturating_sub(1)) {
            if lines.contains_key(&number) || shown.iter().any(|it| it.holds(path, number)) {
                continue;
            }
            let line = view::numbered(number, line);
            let mut bytes = line.len() + 1;
            if lines.is_empty() {
                bytes += path.len() + HEADING_BYTES;
            }
            if bytes > room {
                break 'places;
            }
            room -= bytes;
            lines.insert(number, line);
        }
    }

    let mut excerpts = Excerpts::default();
    let mut parts = Vec::new();
    for (path, text) in texts {
        let lines = chosen.remove(path).unwrap_or_default();
        let numbers: Vec<usize> = lines.keys().copied().collect();
        let mut ranges = Vec::new();
        for run in numbers.chunk_by(|a, b| a + 1 == *b) {
            let place = Place::new(path, run[0], run[run.len() - 1]);
            ranges.push(format!("{}-{}", place.start_line, place.end_line));
            excerpts.places.push(place);
        }
        if !ranges.is_empty() {
            let lines: Vec<String> = lines.into_values().collect();
            parts.push(format!(
                "## {}, lines {} of {}\n{}",
                one_line(&view::without_secrets(path)),
                ranges.join(", "),
                text.lines().count(),
                fence("data", &lines.join("\n"))
            ));
        }
    }
    excerpts.text = parts.join("\n\n");
    excerpts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn places() -> impl Strategy<Value = Vec<Place>> {
        let place = ("a|b|gone", 0..50_usize, 0..50_usize)
            .prop_map(|(path, start, end)| Place::new(&path, start, end));
        prop::collection::vec(place, 0..6)
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn each_wanted_line_comes_once_under_its_number_as_far_as_there_is_room(
            wanted in places(),
            shown in places(),
            room in prop_oneof![0..600_usize, Just(10_000)],
        ) {
            let text = |path| (1..=40).map(|number| format!("{path}{number};\n")).collect();
            let texts = [("a", text("a")), ("b", text("b"))];
            let excerpts = choose(&texts, &wanted, &shown, room);

            let mut bytes = 0;
            for (path, number) in ["a", "b"].iter().flat_map(|it| (1..=50).map(move |n| (it, n))) {
                let is_in = |places: &[Place]| places.iter().any(|it| it.holds(path, number));
                let is_due = number <= 40 && is_in(&wanted) && !is_in(&shown);
                let line = format!("\n{number}\t{path}{number};");
                let count = excerpts.text.matches(&line).count();
                prop_assert_eq!(count, usize::from(is_in(&excerpts.places)));
                prop_assert!(count <= usize::from(is_due));
                prop_assert!(room < 10_000 || count == usize::from(is_due));
                bytes += count * line.len();
            }
            prop_assert!(bytes <= room);
        }
    }
}
