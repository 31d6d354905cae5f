//! What the agent's job may do, and as whom: its permissions, an App's token for `--app`, and a
//! login for `--via`.

use anyhow::Result;
use serde_json::{Value, json};

use super::{EXAMPLE_JOB, IF_MAY_CODE, Updater};
use crate::init::values::{entries, string};
use crate::init::workflows::yaml;
use crate::init::{ci, wording};

const APP_TOKEN: &str = "${{ steps.app.outputs.token }}";
const APP_STEP: &str = "\
- name: Get the App's token
  id: app
  uses: actions/create-github-app-token@bcd2ba49218906704ab6c1aa796996da409d3eb1 # v3.2.0
  with:
    client-id: ${{ vars.SKFLOW_AGENT_CLIENT_ID }}
    private-key: ${{ secrets.SKFLOW_AGENT_PRIVATE_KEY }}
";

const ID_TOKEN: &str = "id-token: write # to reach the model without a stored key";

impl<'a> Updater<'a> {
    /// Gives skflow an App's token if that is wanted, or else the permissions for the job's own.
    pub(super) fn add_token(&mut self) -> Result<()> {
        let input = &self.step()["with"]["github_token"];
        let has_token = !input.is_null() || !self.step()["env"]["GITHUB_TOKEN"].is_null();
        if has_token {
            if self.wanted.app && input != APP_TOKEN {
                self.notes.push(wording::own_token(self.path));
            }
            return Ok(());
        }
        let example = self.example.value()?;
        let needed = &example["jobs"][EXAMPLE_JOB]["permissions"];
        if self.wanted.app {
            self.add_app(needed)
        } else {
            self.add_permissions_to_read(needed)
        }
    }

    fn add_app(&mut self, needed: &Value) -> Result<()> {
        let token = format!("github_token: {APP_TOKEN}");
        self.add_to_step(self.job_id, self.step_index, "with", &token)?;
        let mut app_step = APP_STEP.to_owned();
        for (name, access) in entries(needed) {
            app_step += &format!("    permission-{name}: {}\n", string(access));
        }
        self.insert_steps(&app_step)?;

        // Steps of the repository's own may need the job's token.
        let is_ours = |step: &Value| step == self.step() || step["if"] == IF_MAY_CODE;
        if !ci::steps(self.job()).iter().all(is_ours) {
            return Ok(());
        }
        let entry = if permissions_of(self.workflow, self.job_id)["id-token"] == "write" {
            yaml::nested("permissions", ID_TOKEN)
        } else {
            "permissions: {} # skflow has the App's token instead".to_owned()
        };
        self.editor
            .set(&["jobs", self.job_id, "permissions"], &entry)
    }

    /// A permission to write is never added: whoever took it away meant to.
    fn add_permissions_to_read(&mut self, needed: &Value) -> Result<()> {
        let granted = permissions_of(self.workflow, self.job_id);
        if !granted.is_object() || *granted == json!({}) {
            return Ok(());
        }
        for (name, access) in entries(needed) {
            if access == "read" && granted[name].is_null() {
                let entry = self
                    .example
                    .entry(&["jobs", EXAMPLE_JOB, "permissions", name])?;
                self.grant(name, &entry)?;
            }
        }
        Ok(())
    }

    /// Gives skflow's step the variables that it lacks. Returns the steps that are still to add.
    pub(super) fn add_login_variables(&mut self) -> Result<&'a str> {
        let Some(login) = self.wanted.login else {
            return Ok("");
        };
        let mut lacking = login.environment();
        for scope in [self.step(), self.job(), self.workflow] {
            lacking.retain(|(name, _)| scope["env"][name].is_null());
        }
        if let Some(action) = login.action()
            && ci::steps(self.job())
                .iter()
                .any(|step| ci::uses(step, action))
        {
            let names: Vec<&str> = lacking.iter().map(|(name, _)| *name).collect();
            if !names.is_empty() {
                self.notes.push(wording::own_login(self.path, &names));
            }
            return Ok("");
        }
        for (name, value) in lacking {
            let entry = format!("{name}: {value}");
            self.add_to_step(self.job_id, self.step_index, "env", &entry)?;
        }
        Ok(&login.steps)
    }

    pub(super) fn add_login(&mut self, steps: &str) -> Result<()> {
        if self.wanted.login.is_none() {
            return Ok(());
        }
        self.insert_steps(steps)?;
        // An App may just have taken the place of the job's permissions.
        let now = self.editor.value()?;
        let granted = permissions_of(&now, self.job_id);
        if !granted.is_object() {
            self.notes.push(wording::own_permissions(self.path));
        } else if granted["id-token"] != "write" {
            self.grant("id-token", ID_TOKEN)?;
        }
        Ok(())
    }

    /// Gives one more permission to the agent's job, and to no other.
    fn grant(&mut self, name: &str, entry: &str) -> Result<()> {
        let now = self.editor.value()?;
        let own = &now["jobs"][self.job_id]["permissions"];
        if entries(own).next().is_some() {
            return self
                .editor
                .set(&["jobs", self.job_id, "permissions", name], entry);
        }
        // A job's list replaces the workflow's, so it starts as a copy of that.
        let mut lines = String::new();
        for (other, access) in entries(permissions_of(&now, self.job_id)) {
            if other != name {
                lines += &format!("{other}: {}\n", string(access));
            }
        }
        let list = yaml::nested("permissions", &(lines + entry.trim_end()));
        self.editor
            .set(&["jobs", self.job_id, "permissions"], &list)
    }
}

/// The job's own, or else the workflow's.
fn permissions_of<'a>(workflow: &'a Value, job_id: &str) -> &'a Value {
    match workflow["jobs"][job_id].get("permissions") {
        Some(own) => own,
        None => &workflow["permissions"],
    }
}
