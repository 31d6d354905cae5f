//! What the thread comment holds, and changing it.

use super::Plan;
use super::slots::{SECTIONS, Slot, Slots};
use crate::agent::record::{Approval, PlanVersion, Section, ThreadRecord};
use crate::github::Comment;
use crate::github::sticky::BODY_LIMIT;
use crate::markdown::Safe;

pub(super) const INHERITED_HEADING: &str = "Earlier answers";

#[derive(Clone, Debug, Default)]
pub struct Thread {
    /// Absent until it is first posted.
    pub comment: Option<Comment>,
    pub record: ThreadRecord,
    pub(super) slots: Slots,
}

/// One of the comment's answers, as it is shown.
#[derive(Debug, PartialEq)]
pub struct ShownAnswer {
    /// Absent for the text of the Node kit's comment.
    pub section: Option<Section>,
    pub heading: &'static str,
    pub text: Safe,
}

pub(super) fn heading(section: Section) -> &'static str {
    match section {
        Section::Understanding => "Understanding",
        Section::Planning => "Plan",
        Section::Question => "Open question",
        Section::Reply => "Answer",
        Section::ReadyToCode => "Readiness",
        Section::Code => "Code",
    }
}

impl Thread {
    pub(super) fn slot(&self, slot: Slot) -> Safe {
        self.slots.get(&slot).cloned().unwrap_or_default()
    }

    pub fn plan(&self) -> Option<Plan> {
        let plan = Plan {
            text: self.slot(Slot::Answer(Section::Planning)),
            diagram: self.slot(Slot::Diagram),
            tasks: self.slot(Slot::Tasks),
        };
        if plan == Plan::default() {
            None
        } else {
            Some(plan)
        }
    }

    /// The plan that applies under `approval`. Absent if there was none, or if it is lost.
    pub fn plan_of(&self, approval: &Approval) -> Option<Plan> {
        if self.record.plan_hash() == approval.plan.as_ref() {
            return self.plan();
        }
        let text = self.slots.get(&Slot::ApprovedPlan)?.clone();
        Some(Plan {
            text,
            ..Plan::default()
        })
    }

    /// The answers for a turn that works under `approval`, if any. Coding gets no plan but the
    /// approved one.
    pub fn answers_for(&self, approval: Option<&Approval>) -> Vec<ShownAnswer> {
        let mut answers = self.answers();
        let Some(approval) = approval else {
            return answers;
        };
        if self.record.plan_hash() != approval.plan.as_ref() {
            answers.retain(|answer| {
                matches!(
                    answer.section,
                    None | Some(Section::Understanding | Section::Code)
                )
            });
            answers.extend(self.plan_of(approval).map(|plan| ShownAnswer {
                section: Some(Section::Planning),
                heading: heading(Section::Planning),
                text: plan.text,
            }));
        }
        answers
    }

    /// Whether the issue may have a branch.
    pub fn has_coded(&self) -> bool {
        self.record.coding.is_some() || self.slots.contains_key(&Slot::Answer(Section::Code))
    }

    /// Without the diagram, which says nothing that the checklist does not.
    pub fn answers(&self) -> Vec<ShownAnswer> {
        let mut answers = vec![ShownAnswer {
            section: None,
            heading: INHERITED_HEADING,
            text: self.slot(Slot::Inherited),
        }];
        for section in SECTIONS {
            let mut text = self.slot(Slot::Answer(section));
            if section == Section::Planning {
                text = Safe::paragraphs([text, self.slot(Slot::Tasks)]);
            }
            answers.push(ShownAnswer {
                section: Some(section),
                heading: heading(section),
                text,
            });
        }
        answers.retain(|answer| !answer.text.is_empty());
        answers
    }

    /// For every section but the plan.
    pub fn set_answer(&mut self, section: Section, markdown: &str, byline: Safe) {
        debug_assert_ne!(section, Section::Planning);
        self.slots
            .insert(Slot::Answer(section), Safe::markdown(markdown, BODY_LIMIT));
        self.slots.insert(Slot::Byline(section), byline);
        self.record.newest = Some(section);
    }

    /// What was asked and said of the old plan goes with it. An approved one is kept for follow-ups.
    pub fn set_plan(&mut self, plan: Plan, byline: Safe) {
        if let Some(old) = self.plan()
            && self.record.plan_hash() == self.record.approved_plan()
        {
            self.slots
                .insert(Slot::ApprovedPlan, Safe::paragraphs([old.text, old.tasks]));
        }
        for section in [Section::Question, Section::Reply, Section::ReadyToCode] {
            self.slots.remove(&Slot::Answer(section));
            self.slots.remove(&Slot::Byline(section));
        }
        self.slots.extend([
            (Slot::Answer(Section::Planning), plan.text),
            (Slot::Diagram, plan.diagram),
            (Slot::Tasks, plan.tasks),
            (Slot::Byline(Section::Planning), byline),
        ]);
        self.record.newest = Some(Section::Planning);
        self.mark_plan_as_new();
    }

    /// Gives the plan the time of the comment's latest writing, so that no earlier approval covers
    /// it.
    pub fn mark_plan_as_new(&mut self) {
        self.record.plan = self.plan().map(|plan| PlanVersion {
            hash: plan.hash(),
            at: None,
        });
    }

    /// Says who should do what next. That also ends any notice.
    pub fn set_next(&mut self, next: Safe) {
        self.slots.insert(Slot::Next, next);
        self.slots.remove(&Slot::Notice);
    }

    /// The plan on record has been approved, so an earlier one no longer applies.
    pub fn forget_earlier_plan(&mut self) {
        self.slots.remove(&Slot::ApprovedPlan);
    }

    pub fn set_pull_link(&mut self, link: Safe) {
        self.slots.insert(Slot::Pull, link);
    }

    pub fn set_notice(&mut self, notice: Safe) {
        self.slots.insert(Slot::Notice, notice);
    }
}
