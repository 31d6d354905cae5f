//! The repository's own workflows that run for a pull request.

use serde_json::Value;

use super::checkout::Checkout;
use super::words;

pub struct Workflow {
    pub path: String,
    pub content: Value,
}

#[derive(Default)]
pub struct Ci {
    /// Those that a pull request starts, or a push to its branch.
    pub workflows: Vec<Workflow>,
    /// Which could not be read.
    pub notes: Vec<String>,
}

impl Ci {
    /// `is_left_out` gets each workflow's path.
    pub fn read(checkout: &Checkout, is_left_out: impl Fn(&str) -> bool) -> Self {
        let mut ci = Self::default();
        for path in checkout.workflows().filter(|path| !is_left_out(path)) {
            let content = match checkout.document(path).and_then(|it| it.yaml()) {
                Ok(content) => content,
                Err(cause) => {
                    ci.notes.push(words::unreadable_settings(&cause));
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
        self.workflows
            .iter()
            .any(|workflow| workflow.runs_for_commits_of("pull_request") && workflow.has_the_code())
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

    /// The event's filters, which are null if it has none.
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

    fn has_the_code(&self) -> bool {
        jobs(&self.content).any(|(_, job)| {
            job["uses"].is_string() || steps(job).iter().any(|step| uses(step, "actions/checkout"))
        })
    }
}

pub fn jobs(workflow: &Value) -> impl Iterator<Item = (&String, &Value)> {
    workflow["jobs"].as_object().into_iter().flatten()
}

pub fn steps(job: &Value) -> &[Value] {
    job["steps"].as_array().map_or(&[], Vec::as_slice)
}

/// Whether the step uses this action, at any version.
pub fn uses(step: &Value, action: &str) -> bool {
    let name = step["uses"].as_str().and_then(|it| it.split('@').next());
    name.is_some_and(|name| name.eq_ignore_ascii_case(action))
}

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

/// A list of strings, or one string in place of a list.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(one) => vec![one],
        Value::Array(list) => list.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    }
}
