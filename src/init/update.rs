//! `init --update`: the patch that brings a repository's files up to date. It writes nothing.

use anyhow::Result;
use similar::TextDiff;

use super::checkout::Checkout;
use super::commands::Toolchains;
use super::login::Login;
use super::paths::{DEV, DISPATCH, REPORT, SCHEDULE};
use super::settings_file::{self, NewKeys};
use super::survey::Survey;
use super::wording;
use super::workflows::{agent, dev, dispatch, examples};
use crate::config::AGENT_PATH;

#[derive(Default)]
pub struct Update {
    pub patch: String,
    /// What a person should look at besides.
    pub notes: Vec<String>,
}

impl Update {
    pub fn of(checkout: &Checkout, app: bool, login: Option<&Login>) -> Result<Self> {
        let settings = checkout.settings()?;
        let survey = Survey::of(checkout, &[]);
        let mut update = Self::default();

        let keys = update.patch_settings(checkout, &survey, login)?;
        // A sandbox that is there already has the toolchains that its author gave it.
        let toolchains = match keys.sandbox {
            Some(_) => &survey.commands.sandbox.toolchains,
            None => &Toolchains::default(),
        };
        let wanted = agent::Wanted {
            settings: &settings,
            ci: &survey.ci,
            toolchains,
            app,
            login,
        };
        update.patch_agent(checkout, &wanted)?;
        if app {
            update.notes.push(wording::app_steps());
        }
        if let Some(login) = login {
            update.notes.push(wording::login_steps(login));
            if keys.providers.is_none() {
                update.notes.extend(wording::set_via(&settings, login));
            }
        }
        update.patch_dev_checks(checkout)?;
        update.patch_dispatch(checkout)?;
        Ok(update)
    }

    fn patch_settings(
        &mut self,
        checkout: &Checkout,
        survey: &Survey,
        login: Option<&Login>,
    ) -> Result<NewKeys> {
        let before = read(checkout, AGENT_PATH)?;
        let file = before.as_deref().unwrap_or(settings_file::EMPTY);
        let keys = NewKeys::for_file(file, &survey.commands.sandbox, login)?;
        self.add(AGENT_PATH, before.as_deref(), &keys.add_to(file)?);
        let names = keys.names();
        if !names.is_empty() {
            self.notes.push(wording::new_keys(&names));
        }
        if keys.sandbox.is_some() {
            self.notes.extend(survey.commands.notes.clone());
            self.notes.extend(survey.passed_over.clone());
        }
        Ok(keys)
    }

    /// Every workflow that runs the agent, whatever it is called.
    fn patch_agent(&mut self, checkout: &Checkout, wanted: &agent::Wanted) -> Result<()> {
        let mut has_agent = false;
        for path in checkout.workflows() {
            if let Some(before) = read_own_workflow(checkout, path)?
                && let Some(after) = agent::update(path, &before, wanted, &mut self.notes)?
            {
                has_agent = true;
                self.add(path, Some(&before), &after);
            }
        }
        if !has_agent {
            return Err(wording::nothing_to_update());
        }
        Ok(())
    }

    fn patch_dev_checks(&mut self, checkout: &Checkout) -> Result<()> {
        if let Some(checks) = read_own_workflow(checkout, DEV)?
            && let Some(report) = read_own_workflow(checkout, REPORT)?
        {
            let after = dev::update(&checks, &report)?;
            self.add(DEV, Some(&checks), &after.checks);
            self.add(REPORT, Some(&report), &after.report);
        }
        Ok(())
    }

    fn patch_dispatch(&mut self, checkout: &Checkout) -> Result<()> {
        if !checkout.is_taken(SCHEDULE)
            && let Some(before) = read_own_workflow(checkout, DISPATCH)?
            && let Some(after) = dispatch::split_off_schedule(&before)?
        {
            self.add(DISPATCH, Some(&before), &after.commands);
            self.add(SCHEDULE, None, &after.schedule);
        }
        Ok(())
    }

    /// `before` is `None` for a new file.
    fn add(&mut self, path: &str, before: Option<&str>, after: &str) {
        // A tab ends a name that may have spaces.
        let new_name = format!("b/{path}\t");
        let old_name = match before {
            Some(_) => format!("a/{path}\t"),
            None => "/dev/null".to_owned(),
        };
        let diff = TextDiff::from_lines(before.unwrap_or_default(), after);
        self.patch += &diff.unified_diff().header(&old_name, &new_name).to_string();
    }
}

/// `None` unless the workflow uses skflow.
fn read_own_workflow(checkout: &Checkout, path: &str) -> Result<Option<String>> {
    if examples::uses_skflow(&checkout.text(path)) {
        read(checkout, path)
    } else {
        Ok(None)
    }
}

/// A patch applies to a file's very bytes, so they are not decoded.
fn read(checkout: &Checkout, path: &str) -> Result<Option<String>> {
    if !checkout.is_taken(path) {
        return Ok(None);
    }
    match String::from_utf8(checkout.bytes(path)?) {
        Ok(text) if !text.replace("\r\n", "").contains('\r') => Ok(Some(text)),
        _ => Err(wording::cannot_patch(path)),
    }
}
