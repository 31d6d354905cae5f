//! Each piece of the comment's text stands in a slot between hidden marks, so that it can be read
//! back and is stored only once.
//!
//! Sanitised text holds no HTML outside code, and marks are found by parsing. So no text can forge
//! or hide one.

use std::collections::BTreeMap;
use std::ops::Range;

use pulldown_cmark::{Event, Tag};

use crate::agent::record::Section;
use crate::github::sticky::{BODY_LIMIT, MARK_START};
use crate::markdown::{self, Safe, safe};

/// For skflow's own few sentences.
const SHORT_LIMIT: usize = 3_500;

pub const SECTIONS: [Section; 6] = [
    Section::Understanding,
    Section::Planning,
    Section::Question,
    Section::Reply,
    Section::ReadyToCode,
    Section::Code,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// Why a command was turned down.
    Notice,
    /// Who should do what next.
    Next,
    Answer(Section),
    /// Who answered, and at what cost.
    Byline(Section),
    Diagram,
    Tasks,
    /// The plan that the pull request follows, while a newer one awaits approval.
    ApprovedPlan,
    /// The link to the pull request.
    Pull,
    /// What the comment said before skflow took it over from the Node kit.
    Inherited,
}

pub type Slots = BTreeMap<Slot, Safe>;

impl Slot {
    /// These names are stored in the marks.
    fn name(self) -> &'static str {
        match self {
            Self::Notice => "notice",
            Self::Next => "next",
            Self::Answer(Section::Understanding) => "UNDERSTANDING",
            Self::Answer(Section::Planning) => "PLANNING",
            Self::Answer(Section::Question) => "QUESTION",
            Self::Answer(Section::Reply) => "REPLY",
            Self::Answer(Section::ReadyToCode) => "READY_TO_CODE",
            Self::Answer(Section::Code) => "CODE",
            Self::Byline(Section::Understanding) => "by-understanding",
            Self::Byline(Section::Planning) => "by-planning",
            Self::Byline(Section::Question) => "by-question",
            Self::Byline(Section::Reply) => "by-reply",
            Self::Byline(Section::ReadyToCode) => "by-ready-to-code",
            Self::Byline(Section::Code) => "by-code",
            Self::Diagram => "diagram",
            Self::Tasks => "tasks",
            Self::ApprovedPlan => "approved-plan",
            Self::Pull => "pull-request",
            Self::Inherited => "inherited",
        }
    }

    fn named(name: &str) -> Option<Self> {
        let mut all = vec![
            Self::Notice,
            Self::Next,
            Self::Diagram,
            Self::Tasks,
            Self::ApprovedPlan,
            Self::Pull,
            Self::Inherited,
        ];
        all.extend(SECTIONS.map(Self::Answer));
        all.extend(SECTIONS.map(Self::Byline));
        all.into_iter().find(|slot| slot.name() == name)
    }

    fn limit(self) -> usize {
        match self {
            Self::Notice | Self::Next | Self::Pull | Self::Byline(_) => SHORT_LIMIT,
            Self::Answer(_)
            | Self::Diagram
            | Self::Tasks
            | Self::ApprovedPlan
            | Self::Inherited => BODY_LIMIT,
        }
    }
}

/// Those of the `wanted` slots that hold anything, each under its mark.
pub fn write(slots: &Slots, wanted: &[Slot]) -> Safe {
    let mut parts = Vec::new();
    for slot in wanted {
        if let Some(text) = slots.get(slot)
            && !text.is_empty()
        {
            parts.push(safe!("<!-- skflow:{} -->\n\n{}", slot.name(), text));
        }
    }
    if !parts.is_empty() {
        parts.push(safe!("<!-- skflow:end -->"));
    }
    Safe::paragraphs(parts)
}

/// The comment may have been edited since, so each slot is sanitised and bounded again.
pub fn read(visible: &str) -> Slots {
    let visible = visible.replace("\r\n", "\n");
    let marks = marks(&visible);
    let mut slots = Slots::new();
    for (index, (name, mark)) in marks.iter().enumerate() {
        let end = marks
            .get(index + 1)
            .map_or(visible.len(), |(_, next)| next.start);
        if let Some(slot) = Slot::named(name) {
            let text = visible[mark.end..end].trim_matches('\n');
            slots.insert(slot, Safe::markdown(text, slot.limit()));
        }
    }
    slots
}

/// The name and the place of each mark.
pub fn marks(text: &str) -> Vec<(&str, Range<usize>)> {
    let mut marks = Vec::new();
    for (event, range) in markdown::parse(text).into_offset_iter() {
        if matches!(event, Event::Start(Tag::HtmlBlock))
            && let Some(rest) = text[range.clone()].trim().strip_prefix(MARK_START)
            && let Some(name) = rest.strip_suffix(" -->")
        {
            marks.push((name, range));
        }
    }
    marks
}
