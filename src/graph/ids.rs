//! The ids that a task or a step depends on.

use serde::{Serialize, Serializer};

/// A list of ids, kept end to end in one text. An order may name nearly a million dependencies of a
/// few letters each, and a `String` for each would take ten times the room.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ids {
    text: String,
    /// Where each id ends in `text`. No input comes near 4 GB.
    ends: Vec<u32>,
}

impl Ids {
    pub fn push(&mut self, id: &str) {
        self.text.push_str(id);
        self.ends.push(self.text.len() as u32);
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let mut start = 0;
        self.ends.iter().map(move |&end| {
            let id = &self.text[start..end as usize];
            start = end as usize;
            id
        })
    }
}

impl<Id: AsRef<str>> Extend<Id> for Ids {
    fn extend<More: IntoIterator<Item = Id>>(&mut self, more: More) {
        for id in more {
            self.push(id.as_ref());
        }
    }
}

impl<Id: AsRef<str>> FromIterator<Id> for Ids {
    fn from_iter<All: IntoIterator<Item = Id>>(all: All) -> Self {
        let mut ids = Self::default();
        ids.extend(all);
        ids
    }
}

impl Serialize for Ids {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_seq(self.iter())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn ids_are_read_and_written_like_a_plain_list(
            plain in prop::collection::vec("[a1é \n]{0,3}", 0..6),
        ) {
            let ids: Ids = plain.iter().collect();
            prop_assert_eq!(&ids.iter().collect::<Vec<_>>(), &plain);
            prop_assert_eq!(serde_json::json!(ids), serde_json::json!(plain));
            prop_assert_eq!(
                serde_saphyr::to_string(&ids).unwrap(),
                serde_saphyr::to_string(&plain).unwrap()
            );
        }
    }
}
