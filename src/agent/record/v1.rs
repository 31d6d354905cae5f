//! The versions of the records, and reading those of version 1.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::spent::{Spent, SpentIds};
use super::thread::Written;
use super::{
    Approval, Coding, DueLabels, Grant, Pending, PlanVersion, ReplyRecord, ReplyStatus, Request,
    Scope, Section, SeenMark, ThreadRecord,
};
use crate::config::{State, Step};
use crate::github::Timestamp;
use crate::github::sticky::Record;
use crate::github::trigger::TriggerId;
use crate::model::{Charge, Spend, Usage};
use crate::text::Fingerprint;

impl Record for ThreadRecord {
    const KIND: &'static str = "thread";
    const VERSION: u32 = 2;

    fn migrate(version: u32, json: &str) -> Result<Self> {
        ensure!(version == 1, "there is no version {version}");
        Ok(serde_json::from_str::<ThreadV1>(json)?.into())
    }
}

impl Record for ReplyRecord {
    const KIND: &'static str = "reply";
    const VERSION: u32 = 2;

    fn migrate(version: u32, json: &str) -> Result<Self> {
        ensure!(version == 1, "there is no version {version}");
        let old: ReplyV1 = serde_json::from_str(json)?;
        Ok(Self {
            trigger: old.trigger,
            status: if old.failed {
                ReplyStatus::Failed
            } else {
                ReplyStatus::Answered
            },
            spend: of_unknown_models(old.usage),
            grant: Grant::default(),
            heard_until: None,
            coding: None,
            review: None,
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ThreadV1 {
    state: Option<State>,
    hold: bool,
    newest: Option<Section>,
    open: Option<Pending>,
    plan: Option<PlanVersion>,
    /// The title and the body.
    issue: [Fingerprint; 2],
    usage: Usage,
    granted_at: u64,
    due: DueLabels,
    written: Written,
    comments: SpentIds,
    runs: SpentIds,
    labels: BTreeMap<String, Option<Timestamp>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReplyV1 {
    trigger: Option<TriggerId>,
    failed: bool,
    usage: Usage,
}

fn of_unknown_models(usage: Usage) -> Spend {
    let mut spend = Spend::default();
    spend.add(Spend::OTHER_MODELS, usage);
    spend
}

impl From<ThreadV1> for ThreadRecord {
    fn from(old: ThreadV1) -> Self {
        // Version 1 stored no approval, but it named the trigger of the last coding.
        let mut pending = old.open;
        let coded_for = match &pending {
            Some(open) if open.step == Step::Code => Some(open.trigger.clone()),
            None if old.newest == Some(Section::Code) => Some(old.due.trigger.clone()),
            _ => None,
        };
        let coding = coded_for.map(|trigger| {
            let approval = Approval {
                request: Request {
                    trigger,
                    ..Request::default()
                },
                plan: old.plan.as_ref().map(|plan| plan.hash.clone()),
                scope: Scope::Plan,
            };
            Coding {
                is_finished: !old.hold,
                ..Coding::after(None, &approval, None)
            }
        });
        match &mut pending {
            Some(open) if open.step != Step::Code => {
                open.request = Some(Request {
                    trigger: open.trigger.clone(),
                    ..Request::default()
                });
            }
            // The model had called its work unfinished.
            None if old.hold && coding.is_some() => {
                let labelled = old.state.into_iter().collect();
                pending = Some(Pending {
                    trigger: None,
                    step: Step::Code,
                    labelled,
                    request: None,
                });
            }
            _ => {}
        }
        let [title, body] = old.issue;
        Self {
            state: old.state,
            hold: old.hold,
            newest: old.newest,
            pending,
            plan: old.plan,
            coding,
            seen: SeenMark {
                title,
                body,
                at: None,
            },
            places: Default::default(),
            answered_after: BTreeMap::new(),
            maintainer: None,
            outsiders_answers: Default::default(),
            spend: of_unknown_models(old.usage),
            grant: Grant {
                asked_at: None,
                charged: Charge {
                    tokens: old.granted_at,
                    micro_usd: 0,
                },
            },
            due: old.due,
            written: old.written,
            spent: Spent::from_parts(old.comments, old.runs, old.labels),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::github::trigger::{Cause, Trigger};
    use crate::github::{Login, sticky};
    use crate::repo::Sha;

    #[test]
    fn the_fullest_record_stays_within_10_kb_and_forgets_no_spent_id() {
        const FIRST_ID: u64 = 9_000_000_000_000;
        let now = "2027-01-02T10:00:00.123Z".parse().ok();
        let hash = Fingerprint::of("");
        let comment = |number| {
            Trigger::new(
                1,
                Cause::Comment {
                    id: FIRST_ID + number,
                },
            )
        };
        let label = Trigger::new(1, Cause::Label("a".into()));
        let request = Request {
            trigger: label.id(),
            by: Some(Login::new("a".repeat(39))),
            text: Some(hash.clone()),
        };
        let approval = Approval {
            request: request.clone(),
            plan: Some(hash.clone()),
            scope: Scope::Repair(Sha::new("a".repeat(64))),
        };
        let most = u64::MAX;
        let usage = Usage {
            input: most,
            cached: most,
            cache_write: most,
            output: most,
            micro_usd: Some(most),
            is_estimated: true,
        };
        let wishes = (0..13).map(|number| (format!("cap:{number}{}", "<".repeat(number)), false));
        let mut record = ThreadRecord {
            pending: Some(Pending {
                trigger: label.id(),
                step: Step::Understanding,
                labelled: State::ALL.into(),
                request: Some(request),
            }),
            plan: Some(PlanVersion {
                hash: hash.clone(),
                at: now,
            }),
            seen: SeenMark {
                title: hash.clone(),
                body: hash.clone(),
                at: now,
            },
            grant: Grant {
                asked_at: now,
                charged: usage.charge(),
            },
            due: DueLabels::new(label.id(), State::ALL.into(), &wishes.collect()),
            written: Written {
                text: hash,
                not_before: now,
            },
            maintainer: approval.request.by.clone(),
            outsiders_answers: (FIRST_ID..FIRST_ID + 3).collect(),
            ..ThreadRecord::default()
        };
        for number in 0..300 {
            record.spent.add(&comment(number));
            record.spent.add(&Trigger::new(
                1,
                Cause::ManualRun {
                    id: Some(FIRST_ID + number),
                },
            ));
            record.spent.add(&Trigger::new(
                1,
                Cause::Review {
                    id: FIRST_ID + number,
                },
            ));
            record.spent.add_label(&format!("label {number}"));
            record.spend.add(&format!("{number:64}"), usage);
            let head = Sha::new(format!("{number:064}"));
            record.coding = Some(Coding::after(
                record.coding.as_ref(),
                &approval,
                Some(&head),
            ));
            record.fill_in_time(now, false);
        }

        // The places that were read are bounded by themselves, to 1,600 bytes.
        let size = sticky::record_line(&record).unwrap().len();
        assert!(size <= 8_400, "{size}");
        assert!((0..300).all(|number| record.spent.has(&comment(number))));
        assert!(!record.spent.has(&comment(300)));
    }
}
