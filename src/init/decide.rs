//! What `init` will change. Nothing here writes.

use anyhow::Result;

use super::checkout::Checkout;
use super::migrate::{self, Kit};
use super::plan::{AGENT, Change, DEV, DISPATCH, Options, Plan, README, REPORT, SCHEDULE};
use super::{tools, words, workflows};
use crate::config::{AGENT_PATH, Settings};

pub fn decide(checkout: &Checkout, settings: &Settings, options: Options) -> Result<Plan> {
    let mut plan = Plan::default();
    let kit = Kit::find(checkout);
    let only_adds = options.migrate || options.labels || options.dispatch;
    let is_set_up = only_adds && uses_skflow(checkout, AGENT);
    // The kit's workflows go on running beside one that was changed over by hand.
    if !is_set_up || (options.migrate && !kit.workflows.is_empty()) {
        set_up(&mut plan, checkout, settings, kit, options)?;
    }
    if options.dispatch && !uses_skflow(checkout, DISPATCH) {
        plan.create(DISPATCH, workflows::DISPATCH);
        if !uses_skflow(checkout, SCHEDULE) {
            plan.create(SCHEDULE, workflows::SCHEDULE);
        }
    }
    if options.migrate && checkout.is_taken(AGENT_PATH) {
        let (content, updates) = migrate::update_models(&checkout.original(AGENT_PATH)?)?;
        if !updates.is_empty() {
            plan.changes.push(Change::UpdateModels { content, updates });
        }
    }
    let in_the_way = in_the_way(&plan, checkout);
    if !in_the_way.is_empty() {
        return Err(words::files_exist(&in_the_way));
    }
    for path in [DEV, REPORT] {
        if checkout.is_taken(path) && checkout.text(path).trim().is_empty() {
            return Err(words::empty_workflow(path));
        }
    }
    Ok(plan)
}

fn uses_skflow(checkout: &Checkout, path: &str) -> bool {
    workflows::uses_skflow(&checkout.text(path))
}

fn set_up(
    plan: &mut Plan,
    checkout: &Checkout,
    settings: &Settings,
    kit: Kit,
    options: Options,
) -> Result<()> {
    if !options.migrate && !kit.workflows.is_empty() {
        return Err(words::needs_migration(&kit.workflows));
    }
    for path in kit.workflows {
        let to = format!("{path}.before-skflow");
        plan.changes.push(Change::SetAside { path, to });
    }
    let is_needed = |path| !(options.migrate && uses_skflow(checkout, path));
    if is_needed(AGENT) {
        plan.create(AGENT, workflows::agent(settings));
    }
    if is_needed(DEV) {
        let mut dev = tools::find(checkout)?;
        if !kit.checks.is_empty() {
            dev.checks = kit.checks;
            plan.notes.push(words::review_migrated_checks());
        }
        plan.notes.append(&mut dev.notes);
        if dev.checks.is_empty() {
            plan.notes.push(words::no_checks());
            dev.checks.push(tools::conflict_markers(checkout));
        }
        dev.number_namesakes();
        plan.create(DEV, workflows::dev(&dev));
    }
    if is_needed(REPORT) {
        plan.create(REPORT, workflows::REPORT);
    }
    for path in &kit.other_callers {
        plan.notes.push(words::still_calls_the_kit(path));
    }
    if options.migrate && checkout.is_taken(README) {
        plan.notes.push(words::readme_kept());
    } else {
        plan.create(README, words::readme(settings));
    }
    Ok(())
}

/// The files that the changes would overwrite.
fn in_the_way<'a>(plan: &'a Plan, checkout: &Checkout) -> Vec<&'a str> {
    let mut paths = Vec::new();
    for change in &plan.changes {
        let path = match change {
            Change::SetAside { to, .. } => to.as_str(),
            Change::Create { path, .. } => path,
            Change::UpdateModels { .. } => continue,
        };
        if checkout.is_taken(path) && !plan.sets_aside(path) {
            paths.push(path);
        }
    }
    paths
}
