//! The order as it stands now. Its bundle or its file may have been edited since the last run, and
//! earlier work counts only for what is still asked.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::store::Store;
use super::target::{ORDER_NAME, Target};
use crate::config::{Document, FILE_LIMIT, Version1};
use crate::dispatch::bundle::{Bundle, Place};
use crate::dispatch::order::{MadeFrom, Order, Step};
use crate::dispatch::schedule::Schedule;
use crate::error::invalid;
use crate::graph::Status;
use crate::text;

pub struct Current {
    /// With the statuses as they are now, which the file may not have yet.
    pub order: Order,
    /// A fingerprint of the order file as it was read; absent for a new order.
    pub file: Option<String>,
    /// The ids of the steps whose earlier coders, reports and notes no longer count.
    pub outdated: HashSet<String>,
    /// Why steps run that the order file does not ask for, a line for each.
    pub news: Vec<String>,
}

/// A dispatcher in the background only carries on, so it does not `follow_bundle`.
pub fn read(target: &Target, store: &Store, follow_bundle: bool) -> Result<Current> {
    if !target.order_path.exists() {
        let Some(bundle_path) = &target.bundle_path else {
            let folder = target.folder().display();
            return Err(invalid!(
                "{folder} holds neither bundle.yaml nor {ORDER_NAME}"
            ));
        };
        let order = order_from_bundle(bundle_path)?;
        return Ok(Current {
            outdated: order.steps.iter().map(|step| step.id.clone()).collect(),
            order,
            file: None,
            news: Vec::new(),
        });
    }
    let mut current = read_file(&target.order_path)?;
    let bundle_path = match (&target.bundle_path, &current.order.made_from) {
        (Some(named), _) => Some(named.clone()),
        (None, Some(made_from)) => Some(target.folder().join(&made_from.file)),
        (None, None) => None,
    };
    if let Some(bundle_path) = bundle_path
        && follow_bundle
        && bundle_path.exists()
    {
        current.follow(order_from_bundle(&bundle_path)?, target, &bundle_path)?;
    }
    current.catch_up(store);
    Ok(current)
}

fn read_file(path: &Path) -> Result<Current> {
    let document = Document::open(path, FILE_LIMIT)?;
    Ok(Current {
        order: Order::parse(&document)?,
        file: Some(text::fingerprint(&document.text)),
        outdated: HashSet::new(),
        news: Vec::new(),
    })
}

impl Current {
    /// Takes over the bundle's changes, unless that would undo an edit of the order.
    fn follow(&mut self, fresh: Order, target: &Target, bundle_path: &Path) -> Result<()> {
        if self.order.made_from == fresh.made_from {
            return Ok(());
        }
        let of_order = fingerprint(&self.order.steps);
        let is_as_made = |made_from: &Option<MadeFrom>| {
            made_from
                .as_ref()
                .is_some_and(|made| made.fingerprint == of_order)
        };
        if !is_as_made(&self.order.made_from) && !is_as_made(&fresh.made_from) {
            return Err(invalid!(
                "{} and {} have different steps, and taking either could lose an edit. Make them \
                 agree; or dispatch the order file, without any `made_from`, to run it as it \
                 stands; or delete it to start over",
                bundle_path.display(),
                target.order_path.display()
            ));
        }
        let earlier: HashMap<String, Status> = self
            .order
            .steps
            .iter()
            .map(|step| (step.fingerprint(), step.status))
            .collect();
        self.order.made_from = fresh.made_from;
        self.order.steps = fresh.steps;
        for step in &mut self.order.steps {
            match earlier.get(&step.fingerprint()) {
                Some(status) => step.status = *status,
                None => {
                    self.news
                        .push(format!("{}: new or changed in the bundle", step.id));
                    self.outdated.insert(step.id.clone());
                }
            }
        }
        Ok(())
    }

    /// Adds what a dispatcher knew but did not write into the order, then takes back whatever was
    /// built on a step that is no longer done.
    fn catch_up(&mut self, store: &Store) {
        let attempts = store.attempts(&self.order.steps);
        for (index, attempt) in &attempts {
            let step = &mut self.order.steps[*index];
            if !attempt.is_for(step) {
                self.outdated.insert(step.id.clone());
                if step.status == Status::Running {
                    step.status = Status::Pending;
                }
            } else if attempt.status != Status::Pending || step.status == Status::Running {
                // An interrupted attempt stays for long, so an edit of the status outweighs it.
                step.status = attempt.status;
            }
        }
        let mut schedule = Schedule::new(std::mem::take(&mut self.order.steps));
        let attempted = attempts.into_iter().map(|(index, _)| index);
        for index in schedule.reset_unfounded().into_iter().chain(attempted) {
            let id = &schedule.steps()[index].id;
            if let Some(awaited) = schedule.awaited(index).first()
                && self.outdated.insert(id.clone())
            {
                self.news
                    .push(format!("{id}: to be done again, after {awaited}"));
            }
        }
        self.order.steps = schedule.into_steps();
    }
}

/// The same for the same steps in any order.
fn fingerprint(steps: &[Step]) -> String {
    let mut each: Vec<String> = steps.iter().map(Step::fingerprint).collect();
    each.sort_unstable();
    text::fingerprint(&each.concat())
}

fn order_from_bundle(path: &Path) -> Result<Order> {
    let document = Document::open(path, FILE_LIMIT)?;
    let bundle = Bundle::parse(&document)?;
    let mut steps = bundle.steps(&document, Place::Project)?;
    let goal = bundle.goal.trim();
    for step in &mut steps {
        if !goal.is_empty() && step.prompt != goal {
            step.prompt += &format!("\n\nThis is one part of a larger change: {goal}");
        }
    }
    let name = |path: &Path| {
        let name = path.file_name().unwrap_or_default();
        name.to_string_lossy().into_owned()
    };
    let order = Order {
        schema: None,
        schema_version: Version1,
        upstream_bundle: path.parent().map(name).unwrap_or_default(),
        made_from: Some(MadeFrom {
            file: name(path),
            fingerprint: fingerprint(&steps),
        }),
        workspace_root: String::new(),
        steps,
    };
    order
        .to_yaml(&order.steps)
        .map_err(|error| document.error(error))?;
    Ok(order)
}
