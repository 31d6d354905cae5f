//! The places that a plan or a request cites.

use crate::repo::Commit;
use crate::tools::{Place, Places};

/// A cited line is shown with so many on each side.
const AROUND_A_LINE: usize = 30;
/// Room for an edit at a range's edge.
const AROUND_A_RANGE: usize = 3;
/// Of a file that is only named, and that no step has read.
const FIRST_LINES: usize = 200;

#[derive(Debug, PartialEq)]
pub enum Citation<'a> {
    File(&'a str),
    Lines(Place),
}

/// The most important first: the lines that `text` cites, those that earlier steps had, and the
/// start of each other file that it names.
pub fn places_to_show(text: &str, earlier: &Places, commit: &Commit) -> Vec<Place> {
    let is_file = |path: &str| commit.entry(path).is_some_and(|it| it.mode.is_file());
    let mut places = Vec::new();
    let mut named = Vec::new();
    for citation in citations(text) {
        match citation {
            Citation::Lines(place) if is_file(&place.path) => places.push(place),
            Citation::File(path) if is_file(path) => named.push(path),
            _ => {}
        }
    }
    // What was read of a named file matters more than what was read on the way to it.
    let mut earlier = earlier.as_slice().to_vec();
    earlier.sort_by_key(|place| !named.contains(&place.path.as_str()));
    places.extend(earlier);
    for path in named {
        if places.iter().all(|place| place.path != path) {
            places.push(Place::new(path, 1, FIRST_LINES));
        }
    }
    places
}

/// Every word that could be `PATH`, `PATH:LINE`, `PATH:FIRST-LAST` or `PATH#LFIRST-LLAST`.
pub fn citations(text: &str) -> Vec<Citation<'_>> {
    let mut citations = Vec::new();
    // Between backticks a path may hold spaces and brackets, so each such piece is tried whole too.
    for piece in text.split(['`', '\n']) {
        let words =
            piece.split(|c: char| c.is_whitespace() || "()[]<>,;\"'*，。、（）".contains(c));
        citations.push(citation(piece));
        citations.extend(words.filter(|word| *word != piece).map(citation));
    }
    citations
}

fn citation(word: &str) -> Citation<'_> {
    let word = word.trim_start_matches("./").trim_end_matches(['.', ':']);
    let Some((path, lines)) = word.split_once([':', '#']) else {
        return Citation::File(word);
    };
    let number = |text: &str| {
        let mut digits = text
            .trim_start_matches('L')
            .split(|c: char| !c.is_ascii_digit());
        digits.next()?.parse::<usize>().ok()
    };
    let (first, last) = lines.split_once(['-', '–']).unwrap_or((lines, ""));
    let (first, last, around) = match (number(first), number(last)) {
        (Some(first), Some(last)) if first <= last => (first, last, AROUND_A_RANGE),
        (Some(line), _) => (line, line, AROUND_A_LINE),
        (None, _) => return Citation::File(path),
    };
    let start = first.saturating_sub(around).max(1);
    Citation::Lines(Place::new(path, start, last.saturating_add(around)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{hostile_markdown, seeded};

    #[test]
    fn each_way_to_cite_is_read() {
        let lines = |path, start, end| Citation::Lines(Place::new(path, start, end));
        for (text, expected) in [
            ("In `a/b.py:10-20`.", lines("a/b.py", 7, 23)),
            ("See (./a.py:100).", lines("a.py", 70, 130)),
            ("a.py:100:7: error", lines("a.py", 70, 130)),
            ("**a.py#L2-L4**", lines("a.py", 1, 7)),
            (
                "`app/[id]/my page.tsx:5–6`",
                lines("app/[id]/my page.tsx", 2, 9),
            ),
            ("Change a.py.", Citation::File("a.py")),
            ("pytest t/a.py::test_b", Citation::File("t/a.py")),
        ] {
            assert!(citations(text).contains(&expected), "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn a_cited_line_is_within_its_place(around in hostile_markdown(), line in 1..usize::MAX) {
            let text = format!("{around} `a.py:{line}` {around}");
            let holds = |it: &Citation<'_>| {
                matches!(it, Citation::Lines(place) if place.holds("a.py", line))
            };
            prop_assert!(citations(&text).iter().any(holds));
        }
    }
}
