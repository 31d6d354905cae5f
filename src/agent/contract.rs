//! The JSON contract, and what an answer that meets it is still allowed to do.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::{Document, Settings, Source, State, is_label_name, same_name};
use crate::graph::{self, Wave};
use crate::model::Schema;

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
    #[serde(skip)]
    pub plan: Vec<Wave>,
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

/// Compiles a contract. `with_plan` adds the optional `plan`.
pub fn schema(document: &Document, with_plan: bool) -> Result<Schema> {
    let mut source: Value = document.json()?;
    // Beside `properties`, so that `additionalProperties: false` lets it through.
    if let Some(Value::Object(properties)) = source.get_mut("properties").filter(|_| with_plan) {
        properties.insert("plan".into(), graph::proposal_schema());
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
    pub fn read(answer: &Value, with_plan: bool) -> Result<Self, Vec<String>> {
        let misfit = |error: serde_path_to_error::Error<_>| {
            vec![format!(
                "at `{}`: a field is missing, or is not as the contract says",
                error.path()
            )]
        };
        let mut contract: Self = serde_path_to_error::deserialize(answer).map_err(misfit)?;
        // An empty list is how some models say that they have no plan.
        if with_plan && answer["plan"]["waves"].get(0).is_some() {
            contract.plan = graph::check_proposal(&answer["plan"])?;
        }
        Ok(contract)
    }

    /// For an answer that the turn has already accepted.
    pub fn accepted(answer: &Value, with_plan: bool) -> Result<Self> {
        Self::read(answer, with_plan).map_err(|faults| anyhow!(faults.join("; ")))
    }

    /// `forward` is the one state that may follow `state`.
    pub fn judge(&self, state: State, forward: State, settings: &Settings) -> Verdict {
        let hold = &settings.agent.labels.needs_human;
        let needs_human =
            self.needs_human || self.labels_add.iter().any(|label| same_name(label, hold));
        let furthest = if needs_human { state } else { forward };
        let mut verdict = Verdict {
            state: self.next_state.min(furthest),
            needs_human,
            labels: BTreeMap::new(),
            dropped: Vec::new(),
        };
        let wishes = self
            .labels_add
            .iter()
            .map(|label| (label, true))
            .chain(self.labels_remove.iter().map(|label| (label, false)));
        for (label, wanted) in wishes {
            let is_repeat = verdict
                .labels
                .keys()
                .any(|earlier| same_name(earlier, label));
            if is_repeat || (wanted && same_name(label, hold)) {
                continue;
            }
            let is_second_provider = wanted
                && is_provider_label(label, settings)
                && verdict.new_provider(settings).is_some();
            if is_allowed(label, settings)
                && verdict.labels.len() < LABEL_LIMIT
                && !is_second_provider
            {
                verdict.labels.insert(label.clone(), wanted);
            } else {
                verdict.dropped.push(label.clone());
            }
        }
        verdict
    }
}

impl Verdict {
    pub fn new_provider(&self, settings: &Settings) -> Option<&str> {
        self.labels
            .iter()
            .find(|(label, wanted)| **wanted && is_provider_label(label, settings))
            .map(|(label, _)| label.as_str())
    }
}

pub fn is_provider_label(label: &str, settings: &Settings) -> bool {
    settings
        .agent
        .provider_labels
        .iter()
        .any(|name| same_name(name, label))
}

fn is_allowed(label: &str, settings: &Settings) -> bool {
    let agent = &settings.agent;
    let mut reserved = settings
        .own_labels()
        .map(|(_, name)| name)
        .into_iter()
        .chain(settings.cody.buttons());
    let has_prefix = |prefix: &String| {
        label
            .to_lowercase()
            .strip_prefix(&prefix.to_lowercase())
            .is_some_and(|rest| !rest.is_empty())
    };
    // Invisible characters could make a label look like a reserved one, and a key could leave in a label.
    let is_plain = crate::markdown::without_invisible_characters(label) == label
        && !crate::secrets::holds_secret(label);
    let is_listed = agent.label_allowlist_prefixes.iter().any(has_prefix)
        || agent
            .label_allowlist_exact
            .iter()
            .any(|name| same_name(name, label));
    is_label_name(label) && is_plain && is_listed && !reserved.any(|name| same_name(name, label))
}

/// The state one step on from `state`. With Cody, that is the next in its sequence.
pub fn forward(state: State, cody: bool, settings: &Settings) -> State {
    let in_sequence = settings
        .cody
        .workflow
        .default_sequence
        .iter()
        .filter(|_| cody);
    *in_sequence
        .chain(&State::ALL)
        .find(|later| **later > state)
        .unwrap_or(&state)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn labels() -> impl Strategy<Value = Vec<String>> {
        let label = "(agent:|AGENT:|cap:|cody:| |)(on|ON|working|needs_human|DEV_CHECKS|planning|READY_TO_CODE|code|enabled|claude|codex|bug|[a-z]{1,3}|\\.\\.|x{60})( |\u{200b}||||)";
        prop::collection::vec(label, 0..30)
    }

    proptest! {
        #![proptest_config(seeded(400))]

        #[test]
        fn no_answer_leaves_the_allowlist_or_skips_a_state(
            labels_add in labels(), labels_remove in labels(), from in 0..3_usize, to in 0..3_usize, needs_human: bool,
        ) {
            let settings = Settings::default();
            let contract = Contract { labels_add, labels_remove, next_state: State::ALL[to], needs_human, ..Contract::default() };
            let verdict = contract.judge(State::ALL[from], forward(State::ALL[from], false, &settings), &settings);
            prop_assert_eq!(verdict.state, State::ALL[to.min(from + usize::from(!verdict.needs_human))]);
            prop_assert!(verdict.needs_human || !needs_human);
            prop_assert!(verdict.labels.len() <= 10);
            for label in verdict.labels.keys().map(|label| label.to_lowercase()) {
                let (prefix, name) = label.split_once(':').unwrap_or(("", &label));
                let reserved = ["on", "working", "needs_human", "dev_checks", "planning", "ready_to_code"];
                let allowed = prefix == "cap" || (prefix == "agent" && !reserved.contains(&name)) || ["claude", "codex"].contains(&&*label);
                prop_assert!(allowed && label.len() <= 50 && !label.ends_with([' ', '\u{200b}']), "{}", label);
            }
        }
    }
}
