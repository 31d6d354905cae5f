//! Laying a thread out as a comment that fits.

use anyhow::Result;

use super::Thread;
use super::slots::{self, SECTIONS, Slot};
use super::value::{INHERITED_HEADING, heading};
use crate::agent::record::Section;
use crate::github::sticky::{self, BODY_LIMIT, Body};
use crate::markdown::{Safe, safe};
use crate::text::Fingerprint;

impl Thread {
    /// The whole comment. If that is too long, the longest answers are cut, but never a plan.
    pub fn into_body(mut self, marker: &str, title: &str) -> Result<Body> {
        // Any hash will do for measuring the record.
        self.record.written.text = Fingerprint::of("");
        let top = marker.len() + sticky::record_line(&self.record)?.len() + "\n\n\n".len();
        let mut text = self.visible(title);
        // Half a plan would pass for the whole, so an earlier one is dropped instead.
        if top + text.len() > BODY_LIMIT {
            self.forget_earlier_plan();
            text = self.visible(title);
        }
        if top + text.len() > BODY_LIMIT {
            self.shorten_by(top + text.len() - BODY_LIMIT);
            text = self.visible(title);
        }
        self.record.written.text = Fingerprint::of(text.as_str());
        Body::new(Some(marker), &self.record, &text)
    }

    /// Each answer gets an equal share, and what a short one leaves goes to the longer ones.
    fn shorten_by(&mut self, excess: usize) {
        let mut cuttable = vec![Slot::Inherited];
        cuttable.extend(SECTIONS.map(Slot::Answer));
        cuttable.retain(|slot| *slot != Slot::Answer(Section::Planning));
        cuttable.sort_by_key(|slot| self.slot(*slot).len());
        let size: usize = cuttable.iter().map(|slot| self.slot(*slot).len()).sum();
        let mut room = size.saturating_sub(excess);
        for (index, slot) in cuttable.iter().enumerate() {
            let share = room / (cuttable.len() - index);
            let text = Safe::markdown(self.slot(*slot).as_str(), share);
            room -= text.len();
            self.slots.insert(*slot, text);
        }
    }

    /// The state, who acts next, the newest answer, a plan that awaits approval, and the rest folded.
    fn visible(&self, title: &str) -> Safe {
        let title = match self.record.state {
            Some(state) => safe!("## {} · {}", Safe::text(title), Safe::code(state.name())),
            None => safe!("## {}", Safe::text(title)),
        };
        let mut parts = vec![
            title,
            slots::write(&self.slots, &[Slot::Notice, Slot::Next, Slot::Pull]),
        ];
        let mut unfolded = Vec::from_iter(self.record.newest);
        if self.record.plan_awaits_approval() && !unfolded.contains(&Section::Planning) {
            unfolded.push(Section::Planning);
        }
        for section in &unfolded {
            parts.push(safe!(
                "### {}\n\n{}",
                heading(*section),
                self.section(*section)
            ));
        }
        let mut earlier = Vec::new();
        for section in SECTIONS.into_iter().rev() {
            if !unfolded.contains(&section) {
                earlier.push((heading(section), self.section(section)));
            }
        }
        earlier.push((
            "The plan last approved",
            slots::write(&self.slots, &[Slot::ApprovedPlan]),
        ));
        earlier.push((
            INHERITED_HEADING,
            slots::write(&self.slots, &[Slot::Inherited]),
        ));
        for (heading, text) in earlier {
            if !text.is_empty() {
                parts.push(Safe::folded(&safe!("{}", heading), &text));
            }
        }
        Safe::paragraphs(parts)
    }

    fn section(&self, section: Section) -> Safe {
        let mut wanted = vec![Slot::Answer(section)];
        if section == Section::Planning {
            wanted.extend([Slot::Diagram, Slot::Tasks]);
        }
        wanted.push(Slot::Byline(section));
        slots::write(&self.slots, &wanted)
    }
}
