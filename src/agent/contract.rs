//! The JSON contract, and what an answer that meets it is still allowed to do.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::thread::Plan;
use crate::config::{Document, Settings, Source, State, is_label_name, same_name};
use crate::markdown::without_invisible_characters;
use crate::model::Schema;
use crate::{graph, secrets};

const SCHEMA_PATH: &str = ".github/ai/schema/agent_contract.schema.json";
const FIELDS: [&str; 5] = [
    "comment_markdown",
    "labels_add",
    "labels_remove",
    "next_state",
    "needs_human",
];
const LABEL_LIMIT: usize = 10;

/// An answer as the model gave it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Contract {
    pub comment_markdown: String,
    pub labels_add: Vec<String>,
    pub labels_remove: Vec<String>,
    pub next_state: State,
    pub needs_human: bool,
    /// Present if the answer is a plan that could be approved.
    #[serde(skip)]
    pub plan: Option<Plan>,
    /// In coding: one line that names the change.
    #[serde(skip)]
    pub title: Option<String>,
    /// In a follow-up: what goes into the review's threads.
    #[serde(skip)]
    pub replies: Vec<ThreadReply>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct ThreadReply {
    pub comment_id: u64,
    pub text: String,
    pub resolved: bool,
}

/// What is left of an answer's wishes once the rules are applied.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub state: State,
    pub needs_human: bool,
    /// Each allowed label, and whether it is wanted.
    pub labels: BTreeMap<String, bool>,
    pub dropped: Vec<String>,
}

pub fn schema_document(files: &dyn Source) -> Result<Document> {
    let built_in = || {
        Document::built_in(
            "agent_contract.schema.json",
            include_str!("../../schema/agent_contract.schema.json"),
        )
    };
    Ok(files.document(SCHEMA_PATH)?.unwrap_or_else(built_in))
}

/// An optional field that one step adds to the contract, and its schema.
pub type ExtraField = (&'static str, Value);

pub fn plan_field() -> ExtraField {
    ("plan", graph::proposal_schema())
}

pub fn title_field() -> ExtraField {
    let description = "One line that names the change, in the style of this project's commits";
    (
        "title",
        json!({ "type": "string", "description": description }),
    )
}

pub fn replies_field() -> ExtraField {
    let reply = json!({
        "type": "object",
        "additionalProperties": false,
        "required": ["comment_id", "text", "resolved"],
        "properties": {
            "comment_id": { "type": "integer" },
            "text": { "type": "string" },
            "resolved": { "type": "boolean" },
        },
    });
    let description = "One for each review thread that you were shown, if any";
    (
        "replies",
        json!({ "type": "array", "items": reply, "description": description }),
    )
}

/// Compiles a contract.
pub fn schema(document: &Document, extra_fields: &[ExtraField]) -> Result<Schema> {
    let mut source: Value = document.json()?;
    // Beside `properties`, so that `additionalProperties: false` lets it through.
    if let Some(Value::Object(properties)) = source.get_mut("properties") {
        for (name, schema) in extra_fields {
            properties.insert((*name).to_owned(), schema.clone());
        }
    }
    let schema = Schema::new(&source).map_err(|error| document.error(error))?;
    match FIELDS.iter().find(|field| !schema.has_property(field)) {
        Some(missing) => Err(document.error(format!(
            "`properties` lacks `{missing}`; a contract may tighten or extend the built-in one"
        ))),
        None => Ok(schema),
    }
}

impl Contract {
    /// A custom schema may be looser than it should be, so the built-in shape is checked here too.
    /// The error lists what the model has to repair.
    pub fn read(
        answer: &Value,
        takes_plan: bool,
        settings: &Settings,
    ) -> Result<Self, Vec<String>> {
        let mut contract: Self = serde_path_to_error::deserialize(answer).map_err(|error| {
            vec![format!(
                "at `{}`: a field is missing, or is not as the contract says",
                error.path()
            )]
        })?;
        // A custom contract may give these names a meaning of its own, and then they are passed over.
        contract.title = answer["title"].as_str().map(str::to_owned);
        contract.replies = Vec::deserialize(&answer["replies"]).unwrap_or_default();
        if !takes_plan {
            return Ok(contract);
        }
        // An empty list is how some models say that they have no plan.
        let waves = match answer["plan"]["waves"].get(0) {
            Some(_) => graph::check_proposal(&answer["plan"])?,
            None => Vec::new(),
        };
        // A plan may be all prose. But prose that asks for a person, or goes back, is a question.
        let is_question =
            contract.asks_for_a_person(settings) || contract.next_state == State::Understanding;
        if !waves.is_empty() || !is_question {
            let plan = Plan::new(&contract.comment_markdown, &waves);
            contract.plan = Some(plan.map_err(|fault| vec![fault])?);
        }
        Ok(contract)
    }

    /// The kit's prompts have models say so with the label too.
    pub fn asks_for_a_person(&self, settings: &Settings) -> bool {
        let hold = &settings.agent.labels.needs_human;
        self.needs_human || self.labels_add.iter().any(|label| same_name(label, hold))
    }

    /// Makes the answer say so and ask for a person, whatever the model wrote. `why` is Markdown.
    pub fn mark_as_unfinished(&mut self, why: &str) {
        self.needs_human = true;
        self.comment_markdown = format!(
            "**The work is unfinished:** {why}.\n\n{}",
            self.comment_markdown
        );
    }

    /// `forward` is the one state that may follow `state`.
    pub fn judge(&self, state: State, forward: State, settings: &Settings) -> Verdict {
        let needs_human = self.asks_for_a_person(settings);
        let furthest = if needs_human { state } else { forward };
        let mut verdict = Verdict {
            state: self.next_state.min(furthest),
            needs_human,
            labels: BTreeMap::new(),
            dropped: Vec::new(),
        };
        for label in &self.labels_add {
            if !same_name(label, &settings.agent.labels.needs_human) {
                verdict.consider(label, true, settings);
            }
        }
        for label in &self.labels_remove {
            verdict.consider(label, false, settings);
        }
        verdict
    }
}

impl Verdict {
    fn consider(&mut self, label: &str, is_wanted: bool, settings: &Settings) {
        if self.labels.keys().any(|earlier| same_name(earlier, label)) {
            return;
        }
        let is_second_provider = is_wanted
            && is_provider_label(label, settings)
            && self.new_provider(settings).is_some();
        if is_allowed(label, settings) && self.labels.len() < LABEL_LIMIT && !is_second_provider {
            self.labels.insert(label.to_owned(), is_wanted);
        } else {
            self.dropped.push(label.to_owned());
        }
    }

    /// The labels that are to be added, or removed.
    pub fn labels_where(&self, is_wanted: bool) -> impl Iterator<Item = &str> {
        let labels = self.labels.iter().filter(move |(_, it)| **it == is_wanted);
        labels.map(|(label, _)| label.as_str())
    }

    pub fn new_provider(&self, settings: &Settings) -> Option<&str> {
        self.labels_where(true)
            .find(|label| is_provider_label(label, settings))
    }
}

pub fn is_provider_label(label: &str, settings: &Settings) -> bool {
    let mut names = settings.agent.provider_labels.iter();
    names.any(|name| same_name(name, label))
}

fn is_allowed(label: &str, settings: &Settings) -> bool {
    // Invisible characters could make a label look like a reserved one, and a key could leave in
    // one.
    if !is_label_name(label)
        || without_invisible_characters(label) != label
        || secrets::holds_secret(label)
    {
        return false;
    }
    let mut reserved = settings.cody.buttons();
    reserved.extend(settings.own_labels().map(|(_, name)| name));
    if reserved.iter().any(|name| same_name(name, label)) {
        return false;
    }
    let agent = &settings.agent;
    let lower_case = label.to_lowercase();
    let has_prefix = |prefix: &String| {
        let rest = lower_case.strip_prefix(&prefix.to_lowercase());
        rest.is_some_and(|rest| !rest.is_empty())
    };
    agent.label_allowlist_prefixes.iter().any(has_prefix)
        || agent
            .label_allowlist_exact
            .iter()
            .any(|name| same_name(name, label))
}

/// The state one step on from `state`. With Cody, that is the next in its sequence.
pub fn forward(state: State, is_cody: bool, settings: &Settings) -> State {
    let sequence = &settings.cody.workflow.default_sequence;
    if is_cody && let Some(next) = sequence.iter().find(|later| **later > state) {
        return *next;
    }
    State::ALL
        .into_iter()
        .find(|later| *later > state)
        .unwrap_or(state)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn labels() -> impl Strategy<Value = Vec<String>> {
        let label = "(agent:|AGENT:|cap:|cody:| |)\
            (on|ON|working|needs_human|DEV_CHECKS|planning|READY_TO_CODE|code|enabled|claude|codex\
            |bug|[a-z]{1,3}|\\.\\.|x{60})\
            ( |\u{200b}||||)";
        prop::collection::vec(label, 0..30)
    }

    /// The default allowlist, spelt out.
    fn may_change(label: &str) -> bool {
        let reserved = [
            "on",
            "working",
            "needs_human",
            "dev_checks",
            "planning",
            "ready_to_code",
        ];
        let is_listed = match label.to_lowercase().split_once(':') {
            Some(("cap", _)) => true,
            Some(("agent", name)) => !reserved.contains(&name),
            _ => ["claude", "codex"].contains(&label),
        };
        is_listed && label.len() <= 50 && !label.ends_with([' ', '\u{200b}'])
    }

    proptest! {
        #![proptest_config(seeded(400))]

        #[test]
        fn no_answer_leaves_the_allowlist_or_skips_a_state(
            labels_add in labels(),
            labels_remove in labels(),
            from in 0..3_usize,
            to in 0..3_usize,
            needs_human: bool,
        ) {
            let settings = Settings::default();
            let state = State::ALL[from];
            let contract = Contract {
                labels_add,
                labels_remove,
                next_state: State::ALL[to],
                needs_human,
                ..Contract::default()
            };

            let verdict = contract.judge(state, forward(state, false, &settings), &settings);

            let furthest = if verdict.needs_human { from } else { from + 1 };
            prop_assert_eq!(verdict.state, State::ALL[to.min(furthest)]);
            prop_assert!(verdict.needs_human || !needs_human);
            prop_assert!(verdict.labels.len() <= 10);
            for label in verdict.labels.keys() {
                prop_assert!(may_change(label), "{}", label);
            }
        }
    }
}
