//! Places in the repository: a path and a range of lines, never their content.

use serde::{Deserialize, Serialize};

/// How much of a record the places may take, as JSON.
const STORED_BYTES: usize = 1_500;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(String, usize, usize)", into = "(String, usize, usize)")]
pub struct Place {
    pub path: String,
    /// From 1.
    pub start_line: usize,
    /// Inclusive. It may lie past the file's end.
    pub end_line: usize,
}

impl Place {
    pub fn new(path: &str, start_line: usize, end_line: usize) -> Self {
        Self {
            path: path.to_owned(),
            start_line,
            end_line,
        }
    }

    pub fn holds(&self, path: &str, line: usize) -> bool {
        (self.start_line..=self.end_line).contains(&line) && self.path == path
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        self.path == other.path
            && self.start_line <= other.start_line
            && other.end_line <= self.end_line
    }

    /// At most: a record writes `<`, `>`, `@` and control characters as `\u003c` and the like.
    fn stored_bytes(&self) -> usize {
        let json = serde_json::json!(self).to_string();
        json.len() + json.matches(['<', '>', '@']).count() * 5 + ",".len()
    }
}

impl From<(String, usize, usize)> for Place {
    fn from((path, start_line, end_line): (String, usize, usize)) -> Self {
        Self {
            path,
            start_line,
            end_line,
        }
    }
}

impl From<Place> for (String, usize, usize) {
    fn from(place: Place) -> Self {
        (place.path, place.start_line, place.end_line)
    }
}

/// What earlier steps had before them, the most important first. It fits into a record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Places(Vec<Place>);

impl Places {
    /// Keeps as many as fit, but none that an earlier one covers.
    pub fn new(candidates: impl IntoIterator<Item = Place>) -> Self {
        let mut places: Vec<Place> = Vec::new();
        let mut room = STORED_BYTES;
        for place in candidates {
            let bytes = place.stored_bytes();
            if bytes <= room && !places.iter().any(|earlier| earlier.covers(&place)) {
                room -= bytes;
                places.push(place);
            }
        }
        Self(places)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_slice(&self) -> &[Place] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn any_places_fit_their_room_and_are_read_back(
            places in prop::collection::vec(("[a<@é\"\n/]{1,90}", 1..300_usize, 0..50_usize), 1..60),
        ) {
            let places: Vec<Place> = places
                .iter()
                .map(|(path, start, length)| Place::new(path, *start, start + length))
                .collect();
            let kept = Places::new(places.iter().chain(&places).cloned());
            prop_assert_eq!(&kept.0[0], &places[0]);
            prop_assert_eq!(&kept, &Places::new(places));

            let json = serde_json::to_string(&kept).unwrap();
            let json = json.replace('<', "\\u003c").replace('@', "\\u0040");
            prop_assert!(json.len() <= STORED_BYTES + 1);
            prop_assert_eq!(serde_json::from_str::<Places>(&json).unwrap(), kept);
        }
    }
}
