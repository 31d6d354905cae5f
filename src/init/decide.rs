//! What `init` will change. Nothing here writes.

use anyhow::Result;

use super::checkout::Checkout;
use super::commands::{Check, DevChecks};
use super::migrate::{self, Kit};
use super::paths::{AGENT, DEV, DISPATCH, README, REPORT, SCHEDULE};
use super::plan::{Change, Options, Plan};
use super::settings_file::{self, NewKeys};
use super::survey::Survey;
use super::workflows::{agent, dev, examples};
use super::{projects, wording};
use crate::config::{AGENT_PATH, Settings};

pub fn decide(checkout: &Checkout, settings: &Settings, options: &Options) -> Result<Plan> {
    let mut planner = Planner {
        checkout,
        settings,
        options,
        agent_workflow: find_agent_workflow(checkout),
        plan: Plan::default(),
    };
    planner.add_all()?;
    planner.refuse_to_overwrite()?;
    Ok(planner.plan)
}

/// The workflow that runs the agent already. People rename it.
fn find_agent_workflow(checkout: &Checkout) -> Option<&str> {
    if examples::uses_skflow(&checkout.text(AGENT)) {
        return Some(AGENT);
    }
    for path in checkout.workflows() {
        if let Ok(workflow) = checkout.yaml(path)
            && agent::find_step(&workflow).is_some()
        {
            return Some(path);
        }
    }
    None
}

struct Planner<'a> {
    checkout: &'a Checkout,
    settings: &'a Settings,
    options: &'a Options,
    agent_workflow: Option<&'a str>,
    plan: Plan,
}

impl Planner<'_> {
    fn add_all(&mut self) -> Result<()> {
        let options = self.options;
        if let Some(path) = self.agent_workflow {
            if options.app {
                return Err(wording::app_needs_update(path));
            }
            if options.login.is_some() {
                return Err(wording::via_needs_update(path));
            }
        }

        let kit = Kit::find(self.checkout);
        let mut survey = None;
        if self.needs_whole_set_up(&kit) {
            survey = Some(self.set_up(kit)?);
        } else if options.dev_checks && !self.uses_skflow(DEV) {
            let commands = projects::find(self.checkout);
            self.plan.notes.extend(commands.notes);
            self.add_dev_checks(commands.dev, Vec::new())?;
        }
        if options.dispatch && !self.uses_skflow(DISPATCH) {
            self.plan.create(DISPATCH, examples::DISPATCH);
            if !self.uses_skflow(SCHEDULE) {
                self.plan.create(SCHEDULE, examples::SCHEDULE);
            }
        }
        if survey.is_some() || options.migrate {
            self.edit_settings(survey)?;
        }
        Ok(())
    }

    /// Where the agent runs already, a flag adds only its own part.
    fn needs_whole_set_up(&self, kit: &Kit) -> bool {
        let options = self.options;
        let names_a_part =
            options.migrate || options.labels || options.dispatch || options.dev_checks;
        // Somebody may have changed one of the kit's workflows over by hand, and left the others.
        let has_more_to_migrate = options.migrate && !kit.workflows.is_empty();
        self.agent_workflow.is_none() || !names_a_part || has_more_to_migrate
    }

    fn uses_skflow(&self, path: &str) -> bool {
        examples::uses_skflow(&self.checkout.text(path))
    }

    /// Adds the workflows and the README, in place of the kit's if those are there.
    fn set_up(&mut self, kit: Kit) -> Result<Survey> {
        let migrate = self.options.migrate;
        let login = self.options.login.as_ref();
        if !migrate && !kit.workflows.is_empty() {
            return Err(wording::needs_migration(&kit.workflows));
        }
        let mut survey = Survey::of(self.checkout, &kit.workflows);
        self.plan.notes.append(&mut survey.commands.notes);
        for path in kit.workflows {
            let to = format!("{path}.before-skflow");
            self.plan.changes.push(Change::SetAside { path, to });
        }

        if !migrate || self.agent_workflow.is_none() {
            let wanted = agent::Wanted {
                settings: self.settings,
                ci: &survey.ci,
                toolchains: &survey.commands.sandbox.toolchains,
                app: self.options.app,
                login,
            };
            self.plan.create(AGENT, agent::new(&wanted)?);
        }
        if self.options.dev_checks || !kit.checks.is_empty() || !survey.ci.tests_pull_requests() {
            self.add_dev_checks(std::mem::take(&mut survey.commands.dev), kit.checks)?;
        } else {
            self.plan.notes.push(wording::has_ci());
        }
        for path in &kit.other_callers {
            self.plan.notes.push(wording::still_calls_the_kit(path));
        }
        if migrate && self.checkout.is_taken(README) {
            self.plan.notes.push(wording::readme_kept());
        } else {
            let readme = wording::readme(self.settings, login);
            self.plan.create(README, readme);
        }
        Ok(survey)
    }

    /// The checks that the kit ran, if any, take the place of those that were found.
    fn add_dev_checks(&mut self, mut dev: DevChecks, kits_checks: Vec<Check>) -> Result<()> {
        let is_migrated = self.options.migrate && self.uses_skflow(DEV);
        if !is_migrated {
            if !kits_checks.is_empty() {
                dev.checks = kits_checks;
                self.plan.notes.push(wording::review_migrated_checks());
            } else if dev.checks.is_empty() {
                dev.checks.push(projects::conflict_markers(self.checkout));
                self.plan.notes.push(wording::no_checks());
            }
            self.plan.create(DEV, dev::new(&dev)?);
        }
        if !self.uses_skflow(REPORT) {
            self.plan.create(REPORT, examples::REPORT);
        }
        Ok(())
    }

    /// With a survey, the repository is being set up, and the file gets its new keys.
    fn edit_settings(&mut self, survey: Option<Survey>) -> Result<()> {
        let exists = self.checkout.is_taken(AGENT_PATH);
        let mut content = if exists {
            self.checkout.original(AGENT_PATH)?
        } else {
            settings_file::EMPTY.to_owned()
        };
        let mut models = Vec::new();
        if self.options.migrate {
            models = migrate::replace_retired_models(&mut content)?;
        }
        let mut added = Vec::new();
        if let Some(survey) = survey {
            let login = self.options.login.as_ref();
            let keys = NewKeys::for_file(&content, &survey.commands.sandbox, login)?;
            content = keys.add_to(&content)?;
            added = keys.names();
            self.explain(&keys, survey);
        }

        if added.is_empty() && models.is_empty() {
            return Ok(());
        }
        if exists {
            self.plan.changes.push(Change::EditSettings {
                content,
                added,
                models,
            });
        } else {
            self.plan.create(AGENT_PATH, content);
        }
        Ok(())
    }

    /// Says what the new keys hold, and what follows from those that were there already.
    fn explain(&mut self, keys: &NewKeys, survey: Survey) {
        let notes = &mut self.plan.notes;
        if let Some(login) = &self.options.login
            && keys.providers.is_none()
        {
            notes.extend(wording::set_via(self.settings, login));
        }
        if let Some(sandbox) = &keys.sandbox {
            self.plan.has_new_sandbox = true;
            notes.push(wording::sandbox(sandbox));
            notes.extend(survey.passed_over);
        } else if survey.commands.sandbox.is_empty() && self.settings.agent.sandbox.is_none() {
            notes.push(wording::no_sandbox());
            notes.extend(survey.passed_over);
        }
        if keys.conversation.is_none() {
            self.plan.needs_a_switch = !self.settings.agent.conversation.start;
            notes.push(wording::own_conversation());
        }
    }

    fn refuse_to_overwrite(&self) -> Result<()> {
        let mut in_the_way = Vec::new();
        // Under another name it would not be overwritten, but two agents would answer each event.
        if let Some(path) = self.agent_workflow
            && path != AGENT
            && self.plan.creates(AGENT)
        {
            in_the_way.push(path);
        }
        for change in &self.plan.changes {
            let path = match change {
                Change::SetAside { to, .. } => to.as_str(),
                Change::Create { path, .. } => path,
                Change::EditSettings { .. } => continue,
            };
            if self.checkout.is_taken(path) && !self.plan.sets_aside(path) {
                in_the_way.push(path);
            }
        }
        if !in_the_way.is_empty() {
            return Err(wording::files_exist(&in_the_way));
        }
        // An empty workflow is neither the kit's nor skflow's, so it would pass for migrated.
        for path in [DEV, REPORT] {
            if self.checkout.is_taken(path) && self.checkout.text(path).trim().is_empty() {
                return Err(wording::empty_workflow(path));
            }
        }
        Ok(())
    }
}
