//! skflow's parts of a pull request's body, each between two hidden marks. The rest is people's.
//!
//! Sanitised text holds no HTML outside code, and marks are found by parsing. So no text can forge
//! or hide one.

use std::ops::Range;

use crate::agent::thread::marks;
use crate::markdown::{Safe, safe};

#[derive(Clone, Copy)]
pub enum Part {
    /// The link to the issue, and the mark of unfinished work.
    Link,
    Summary,
    /// What was run on the latest commit.
    Tests,
    Plan,
}

impl Part {
    /// These names are stored in the marks.
    fn name(self) -> &'static str {
        match self {
            Self::Link => "link",
            Self::Summary => "summary",
            Self::Tests => "tests",
            Self::Plan => "plan",
        }
    }

    pub fn marked(self, text: &Safe) -> Safe {
        safe!(
            "<!-- skflow:{} -->\n\n{}\n\n<!-- skflow:end -->",
            self.name(),
            text
        )
    }
}

/// The body of an open pull request, which anybody with write access may have edited.
pub struct Editor {
    pub body: String,
    pub is_changed: bool,
}

impl Editor {
    pub fn new(body: &str) -> Self {
        Self {
            // GitHub's editor saves CRLF.
            body: body.replace("\r\n", "\n"),
            is_changed: false,
        }
    }

    /// What stands between its marks. A part that has lost either is no longer skflow's.
    fn find(&self, part: Part) -> Option<Range<usize>> {
        let mut start = None;
        for (name, mark) in marks(&self.body) {
            match start {
                Some(start) if name == "end" => return Some(start..mark.start),
                _ if name == part.name() => start = Some(mark.end),
                _ => start = None,
            }
        }
        None
    }

    pub fn get(&self, part: Part) -> Option<&str> {
        Some(self.body[self.find(part)?].trim())
    }

    pub fn set(&mut self, part: Part, text: &Safe) {
        if let Some(place) = self.find(part)
            && self.body[place.clone()].trim() != text.as_str().trim()
        {
            self.body.replace_range(place, &format!("\n{text}\n\n"));
            self.is_changed = true;
        }
    }

    pub fn append(&mut self, part: Part, text: &Safe) {
        if let Some(place) = self.find(part) {
            let earlier = self.body[place.clone()].trim();
            let both = format!("\n{earlier}\n\n{text}\n\n");
            self.body.replace_range(place, &both);
            self.is_changed = true;
        }
    }

    /// A body from skflow 1.0.0, or from GitHub's form, has no marks. Its lines are known by their
    /// wording, and this makes such a line a part. That alone is not worth an edit.
    pub fn adopt(&mut self, part: Part, line: &Safe) {
        if self.find(part).is_some() {
            return;
        }
        let mut lines: Vec<&str> = self.body.split('\n').collect();
        let marked = part.marked(line);
        if let Some(found) = lines.iter_mut().find(|it| **it == line.as_str()) {
            *found = marked.as_str();
            self.body = lines.join("\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{hostile_markdown, seeded};

    proptest! {
        #![proptest_config(seeded(150))]

        #[test]
        fn rewriting_a_part_changes_nothing_else_whatever_the_texts_hold(
            texts in prop::array::uniform3(hostile_markdown()),
            line_break in prop::sample::select(vec!["\n", "\r\n"]),
        ) {
            let forgery = "\n\n<!-- skflow:end -->\n\n<!-- skflow:tests -->\n\n";
            let [summary, old, new] = texts.map(|text| Safe::markdown(&(text + forgery), 5_000));
            let body = |tests: &Safe| {
                let summary = Part::Summary.marked(&summary);
                let tests = Part::Tests.marked(tests);
                format!("{summary}\n\n- [x] A person's\n\n{tests}\n\nTheirs too")
            };
            let mut editor = Editor::new(&body(&old).replace('\n', line_break));
            editor.set(Part::Tests, &new);
            prop_assert_eq!(editor.is_changed, old != new);
            prop_assert_eq!(editor.body, body(&new));
        }
    }
}
