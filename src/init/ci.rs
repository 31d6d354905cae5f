//! The repository's own workflows that run for a pull request.

use serde_json::Value;

use super::checkout::Checkout;
use super::values::{entries, items, string, strings};

pub struct Workflow {
    pub path: String,
    pub content: Value,
}

#[derive(Default)]
pub struct Ci {
    /// Those that a pull request starts, or a push to its branch.
    pub workflows: Vec<Workflow>,
    /// The errors of those that could not be read.
    pub unreadable: Vec<anyhow::Error>,
}

impl Ci {
    /// `paths` are the workflows to choose among.
    pub fn read(checkout: &Checkout, paths: &[&String]) -> Self {
        let mut ci = Self::default();
        for &path in paths {
            let content = match checkout.yaml(path) {
                Ok(content) => content,
                Err(cause) => {
                    ci.unreadable.push(cause);
                    continue;
                }
            };
            let workflow = Workflow {
                path: path.clone(),
                content,
            };
            if workflow.runs_for_commits_of("pull_request")
                || workflow.runs_for_commits_of("pull_request_target")
                || workflow.runs_for_any_branch()
            {
                ci.workflows.push(workflow);
            }
        }
        ci
    }

    /// A workflow that only looks at a title or adds labels tests nothing. One that only a push
    /// starts does not count either: a push with the job's token starts none.
    pub fn tests_pull_requests(&self) -> bool {
        self.workflows.iter().any(|workflow| {
            workflow.runs_for_commits_of("pull_request") && workflow.checks_out_code()
        })
    }
}

impl Workflow {
    /// As GitHub shows it, and as `workflow_run` knows it.
    pub fn name(&self) -> String {
        match &self.content["name"] {
            Value::String(name) if !name.is_empty() => name.clone(),
            Value::Number(number) => number.to_string(),
            _ => self.path.clone(),
        }
    }

    /// `None` if the event does not start the workflow. Otherwise its filters, which may be null.
    fn trigger(&self, event: &str) -> Option<&Value> {
        let on = &self.content["on"];
        if strings(on).contains(&event) {
            return Some(&Value::Null);
        }
        on.get(event)
    }

    fn runs_for_commits_of(&self, event: &str) -> bool {
        let Some(filters) = self.trigger(event) else {
            return false;
        };
        let types = strings(&filters["types"]);
        types.is_empty() || types.contains(&"opened") || types.contains(&"synchronize")
    }

    fn runs_for_any_branch(&self) -> bool {
        let Some(filters) = self.trigger("push") else {
            return false;
        };
        let has = |filter: &str| !filters[filter].is_null();
        if has("branches") {
            let patterns = strings(&filters["branches"]);
            return patterns.iter().any(|pattern| pattern.starts_with('*'));
        }
        // With a filter for tags alone, no branch starts it.
        has("branches-ignore") || !(has("tags") || has("tags-ignore"))
    }

    fn checks_out_code(&self) -> bool {
        for (_, job) in jobs(&self.content) {
            // A job that calls another workflow is taken to check out there.
            let calls_a_workflow = job["uses"].is_string();
            if calls_a_workflow || steps(job).iter().any(|step| uses(step, "actions/checkout")) {
                return true;
            }
        }
        false
    }
}

/// Each job with its id.
pub fn jobs(workflow: &Value) -> impl Iterator<Item = (&String, &Value)> {
    entries(&workflow["jobs"])
}

pub fn steps(job: &Value) -> &[Value] {
    items(&job["steps"])
}

/// Whether the step uses this action, at any version.
pub fn uses(step: &Value, action: &str) -> bool {
    without_version(string(&step["uses"])).eq_ignore_ascii_case(action)
}

/// `NAME` of `NAME@VERSION`.
pub fn without_version(action: &str) -> &str {
    action.split('@').next().unwrap_or(action)
}

/// The step's own, or else the job's default, or else the workflow's.
pub fn working_directory<'a>(
    workflow: &'a Value,
    job: &'a Value,
    step: &'a Value,
) -> Option<&'a str> {
    let places = [step, &job["defaults"]["run"], &workflow["defaults"]["run"]];
    places
        .into_iter()
        .find_map(|place| place["working-directory"].as_str())
}
