//! The one thread comment. Each piece of text stands in it once, visibly, in a slot between hidden marks.
//!
//! Sanitised text holds no HTML outside code, and marks are found by parsing, so no text can forge or hide one.

use std::collections::BTreeMap;

use anyhow::Result;
use pulldown_cmark::{Event, Tag};

use super::record::{PlanStamp, ThreadRecord};
use super::wording;
use crate::config::Step;
use crate::github::sticky::{self, BODY_LIMIT, Body, Parts};
use crate::github::{Comment, Timestamp};
use crate::graph::{self, Wave};
use crate::markdown::{self, Safe, safe};
use crate::text::fingerprint;

/// Slots besides the steps' answers, which go by the steps' names.
const NEXT: &str = "next";
const NOTICE: &str = "notice";
const DIAGRAM: &str = "diagram";
const TASKS: &str = "tasks";
const PLAN: [&str; 3] = ["PLANNING", DIAGRAM, TASKS];
/// What the comment said before skflow took it over.
const INHERITED: &str = "inherited";
const BYLINES: [&str; 4] = [
    "by-understanding",
    "by-planning",
    "by-ready-to-code",
    "by-code",
];
const STEPS: [Step; 4] = [
    Step::Understanding,
    Step::Planning,
    Step::ReadyToCode,
    Step::Code,
];

/// The plan is cut once, when it is written, and never for a later answer: it is what a maintainer approves.
const PLAN_LIMIT: usize = 32_000;
const SHORT_LIMIT: usize = 3_000;

#[derive(Clone, Debug, Default)]
pub struct Thread {
    pub comment: Option<Comment>,
    pub record: ThreadRecord,
    slots: BTreeMap<&'static str, Safe>,
}

fn byline_slot(step: Step) -> &'static str {
    STEPS
        .iter()
        .zip(BYLINES)
        .find(|(own, _)| **own == step)
        .map_or("", |(_, slot)| slot)
}

impl Thread {
    /// Only `login`'s own comment counts, since anyone can paste a marker.
    pub fn find(comments: &[Comment], login: &str, markers: &[&str]) -> Result<Self> {
        if let Some((comment, record)) = sticky::find::<ThreadRecord>(comments, login)? {
            let visible = Parts::of(&comment.body).map_or("", |parts| parts.visible);
            let mut thread = Self {
                comment: None,
                record: record.unwrap_or_default(),
                slots: read_slots(&visible.replace("\r\n", "\n")),
            };
            // A plan that was edited by hand is as new as that edit.
            let hash = thread.plan_hash();
            if thread.record.plan.as_ref().map(|plan| &plan.hash) != hash.as_ref() {
                thread.record.plan = hash.map(|hash| PlanStamp { hash, at: None });
            }
            thread.was_written(comment.clone());
            return Ok(thread);
        }
        let mut own = comments
            .iter()
            .rev()
            .filter(|comment| comment.user.is(login));
        let inherited = own.find_map(|comment| {
            Some((
                comment,
                markers
                    .iter()
                    .find_map(|marker| comment.body.strip_prefix(marker))?,
            ))
        });
        Ok(inherited.map_or_else(Self::default, |(comment, text)| {
            let slots = [(
                INHERITED,
                Safe::markdown(&markdown::visible(text), BODY_LIMIT),
            )]
            .into();
            Self {
                comment: Some(comment.clone()),
                record: ThreadRecord::default(),
                slots,
            }
        }))
    }

    pub fn was_written(&mut self, comment: Comment) {
        let is_edited = Parts::of(&comment.body)
            .is_none_or(|parts| fingerprint(parts.visible) != self.record.written.text);
        self.record.stamp(comment.changed_at(), is_edited);
        self.comment = Some(comment);
    }

    fn slot(&self, name: &str) -> Safe {
        self.slots.get(name).cloned().unwrap_or_default()
    }

    /// Ticking a task's box changes no plan.
    pub fn plan_hash(&self) -> Option<String> {
        let plan = Safe::paragraphs(PLAN.map(|name| self.slot(name)));
        (!plan.is_empty())
            .then(|| fingerprint(&plan.as_str().replace("[x]", "[ ]").replace("[X]", "[ ]")))
    }

    /// `None` without a plan; `Some(None)` for one that GitHub has not dated.
    pub fn plan_written_at(&self) -> Option<Option<Timestamp>> {
        self.record.plan.as_ref().map(|plan| plan.at)
    }

    /// The plan's checklist or, if it has none, its text.
    pub fn plan_tasks(&self) -> Safe {
        self.slots
            .get(TASKS)
            .filter(|tasks| !tasks.is_empty())
            .cloned()
            .unwrap_or_else(|| self.slot(PLAN[0]))
    }

    /// The answers as they are shown, each with its heading. The diagram says nothing that the checklist does not.
    pub fn answers(&self) -> Vec<(&'static str, Safe)> {
        let answer = |step: Step| {
            let tasks = (step == Step::Planning).then(|| self.slot(TASKS));
            (
                wording::heading(step),
                Safe::paragraphs([self.slot(step.name())].into_iter().chain(tasks)),
            )
        };
        let all = [(wording::INHERITED_HEADING, self.slot(INHERITED))]
            .into_iter()
            .chain(STEPS.map(answer));
        all.filter(|(_, text)| !text.is_empty()).collect()
    }

    pub fn set_answer(&mut self, step: Step, markdown: &str, plan: &[Wave], byline: Safe) {
        let mut limit = BODY_LIMIT;
        if step == Step::Planning {
            let diagram = if plan.is_empty() {
                Safe::default()
            } else {
                graph::diagram(plan, false, 6_000)
            };
            let tasks = Safe::markdown(graph::checklist(plan).as_str(), 18_000);
            limit = PLAN_LIMIT - diagram.len() - tasks.len();
            self.slots.extend([(DIAGRAM, diagram), (TASKS, tasks)]);
        }
        self.slots.extend([
            (step.name(), Safe::markdown(markdown, limit)),
            (byline_slot(step), byline),
        ]);
        self.record.newest = Some(step);
        if step == Step::Planning {
            self.record.plan = self.plan_hash().map(|hash| PlanStamp { hash, at: None });
        }
    }

    /// Who should do what next. It also ends any notice.
    pub fn set_next(&mut self, next: Safe) {
        self.slots.extend([(NEXT, next), (NOTICE, Safe::default())]);
    }

    pub fn set_notice(&mut self, notice: Safe) {
        self.slots.insert(NOTICE, notice);
    }

    /// The whole comment. If that is too long, the longest answers are cut to equal shares.
    pub fn body(&mut self, marker: &str, title: &str) -> Result<Body> {
        // Any hash will do for measuring the record.
        self.record.written.text = fingerprint("");
        let overhead = marker.len() + sticky::record_line(&self.record)?.len() + "\n\n\n".len();
        let mut cuttable = [
            INHERITED,
            Step::Understanding.name(),
            Step::ReadyToCode.name(),
            Step::Code.name(),
        ];
        cuttable.sort_by_key(|name| self.slot(name).len());
        let excess = (overhead + self.render(title).len()).saturating_sub(BODY_LIMIT);
        if excess > 0 {
            let mut room = cuttable
                .iter()
                .map(|name| self.slot(name).len())
                .sum::<usize>()
                .saturating_sub(excess);
            for (name, sharers) in cuttable.into_iter().zip([4, 3, 2, 1]) {
                let share = Safe::markdown(self.slot(name).as_str(), room / sharers);
                room -= share.len();
                self.slots.insert(name, share);
            }
        }
        let text = self.render(title);
        self.record.written.text = fingerprint(text.as_str());
        Body::new(Some(marker), &self.record, &text)
    }

    fn render(&self, title: &str) -> Safe {
        let marked = |names: &[&'static str]| {
            let filled = names.iter().filter_map(|name| {
                Some((*name, self.slots.get(name).filter(|text| !text.is_empty())?))
            });
            let slots = Safe::paragraphs(
                filled.map(|(name, text)| safe!("<!-- skflow:{} -->\n\n{}", name, text)),
            );
            if slots.is_empty() {
                slots
            } else {
                safe!("{}\n\n<!-- skflow:end -->", slots)
            }
        };
        let answer = |step: Step| match step {
            Step::Planning => marked(&[PLAN[0], DIAGRAM, TASKS, byline_slot(step)]),
            _ => marked(&[step.name(), byline_slot(step)]),
        };
        let newest = self
            .record
            .newest
            .map(|step| safe!("### {}\n\n{}", wording::heading(step), answer(step)));
        let earlier = STEPS
            .into_iter()
            .rev()
            .filter(|step| Some(*step) != self.record.newest)
            .map(|step| (wording::heading(step), answer(step)));
        let folded = earlier
            .chain([(wording::INHERITED_HEADING, marked(&[INHERITED]))])
            .filter(|(_, text)| !text.is_empty());
        let top = [
            wording::title(title, self.record.state),
            marked(&[NOTICE, NEXT]),
        ];
        Safe::paragraphs(
            top.into_iter()
                .chain(newest)
                .chain(folded.map(|(heading, text)| Safe::folded(&safe!("{}", heading), &text))),
        )
    }
}

/// The comment may have been edited since, so each slot is sanitised and bounded again.
fn read_slots(visible: &str) -> BTreeMap<&'static str, Safe> {
    let marks: Vec<(&str, std::ops::Range<usize>)> = markdown::parse(visible)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Start(Tag::HtmlBlock)))
        .filter_map(|(_, range)| {
            Some((
                visible[range.clone()]
                    .trim()
                    .strip_prefix("<!-- skflow:")?
                    .strip_suffix(" -->")?,
                range,
            ))
        })
        .collect();
    let ends = marks
        .iter()
        .skip(1)
        .map(|(_, next)| next.start)
        .chain([visible.len()]);
    let short = [NEXT, NOTICE]
        .into_iter()
        .chain(BYLINES)
        .map(|name| (name, SHORT_LIMIT));
    let long = STEPS
        .map(Step::name)
        .into_iter()
        .chain([DIAGRAM, TASKS, INHERITED])
        .map(|name| (name, BODY_LIMIT));
    let limits: BTreeMap<&'static str, usize> = short.chain(long).collect();
    let mut plan_room = PLAN_LIMIT;
    let slot = |((name, mark), end): (&(&str, std::ops::Range<usize>), usize)| {
        let (name, limit) = limits.get_key_value(*name)?;
        let is_plan = PLAN.contains(name);
        let text = Safe::markdown(
            visible[mark.end..end].trim_matches('\n'),
            if is_plan { plan_room } else { *limit },
        );
        plan_room -= if is_plan { text.len() } else { 0 };
        Some((*name, text))
    };
    marks.iter().zip(ends).filter_map(slot).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::graph::Task;
    use crate::testing::{hostile_markdown, seeded};

    fn read_back(body: &str) -> Thread {
        Thread::find(
            &[Comment {
                body: body.into(),
                ..Comment::default()
            }],
            "ghost",
            &[],
        )
        .unwrap()
    }

    proptest! {
        #![proptest_config(seeded(120))]

        #[test]
        fn no_answer_forges_the_record_overflows_the_comment_or_changes_the_plan(
            answers in prop::collection::vec((0..4_usize, hostile_markdown(), prop_oneof![5 => Just(1), 1 => 300..1500_usize]), 1..5),
        ) {
            let mut thread = Thread::default();
            for (step, text, repeats) in answers {
                let plan_before = thread.plan_hash();
                let task = Task { id: "a".into(), name: text.clone(), description: text.clone(), verification: text.clone(), ..Task::default() };
                let waves = [Wave { name: text.clone(), parallel: false, tasks: vec![task] }];
                thread.set_answer(STEPS[step], &text.repeat(repeats), &waves, Safe::text("by"));
                let body = thread.body("<!-- m -->", "t").unwrap();
                prop_assert!(body.as_str().len() <= BODY_LIMIT);
                let found = read_back(body.as_str());
                prop_assert_eq!(found.answers(), thread.answers());
                prop_assert_eq!(&found.record, &thread.record);
                prop_assert_eq!(&read_back(&body.as_str().replace('\n', "\r\n")).record, &thread.record);
                prop_assert!(STEPS[step] == Step::Planning || found.plan_hash() == plan_before);
                thread = found;
            }
        }
    }
}
