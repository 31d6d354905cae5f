//! One model turn from a context file to a contract, with GitHub left alone.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::contract::{self, Contract};
use super::prompt::{self, Discussion, Remark};
use super::think::{Question, Thought};
use super::{labels, route, wording};
use crate::brief;
use crate::config::{Document, Settings, Source, State, or_default};
use crate::github::Labels;
use crate::github::runner::Outcome;
use crate::github::sticky::BODY_LIMIT;
use crate::markdown::{Safe, safe};
use crate::model::{Charge, Meter};

/// The files and choices of `skflow --check` and of one turn.
pub struct Inputs<'a> {
    pub files: &'a dyn Source,
    pub settings: Settings,
    pub provider: Option<&'a str>,
    pub state: Option<State>,
    pub template: Option<Document>,
    pub schema: Option<Document>,
}

#[derive(Deserialize)]
#[serde(expecting = "a context, which is a JSON object")]
pub struct Context {
    #[serde(default, deserialize_with = "or_default")]
    repo: Repo,
    #[serde(default, deserialize_with = "or_default")]
    number: u64,
    #[serde(default, deserialize_with = "or_default")]
    is_pr: bool,
    /// The one key without which a file is surely something else.
    #[serde(deserialize_with = "or_default")]
    title: String,
    #[serde(default, deserialize_with = "or_default")]
    body: String,
    #[serde(default, deserialize_with = "or_default")]
    labels: Labels,
    #[serde(default, deserialize_with = "or_default")]
    url: String,
    author: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    comments: Vec<Comment>,
    #[serde(default, deserialize_with = "or_default")]
    triggered_by: TriggeredBy,
}

#[derive(Default, Deserialize)]
struct Repo {
    owner: String,
    repo: String,
}

#[derive(Deserialize)]
struct Comment {
    id: Option<u64>,
    user: Option<String>,
    body: Option<String>,
}

#[derive(Default, Deserialize)]
struct TriggeredBy {
    actor: Option<String>,
    comment_id: Option<u64>,
    comment_body: Option<String>,
}

fn login(name: &Option<String>) -> &str {
    name.as_deref().unwrap_or("ghost")
}

impl Context {
    fn discussion(&self) -> Discussion<'_> {
        let trigger = &self.triggered_by;
        let request = trigger
            .comment_body
            .as_deref()
            .filter(|body| !body.trim().is_empty());
        let others = self.comments.iter().filter(|comment| {
            request.is_none() || comment.id.is_none() || comment.id != trigger.comment_id
        });
        Discussion {
            name: format!("{}/{}#{}", self.repo.owner, self.repo.repo, self.number),
            is_pull_request: self.is_pr,
            title: &self.title,
            body: &self.body,
            url: &self.url,
            author: login(&self.author),
            comments: others
                .map(|comment| Remark {
                    author: login(&comment.user),
                    body: comment.body.as_deref().unwrap_or_default(),
                })
                .collect(),
            request: request.map(|body| Remark {
                author: login(&trigger.actor),
                body,
            }),
        }
    }
}

/// The contract to write, which is valid also when the model failed. Only invalid input is an error.
pub async fn one_turn(inputs: Inputs<'_>, context: &Context) -> Result<(Value, Outcome)> {
    let Inputs {
        files,
        ref settings,
        ..
    } = inputs;
    let state = inputs
        .state
        .or(route::states_on(&context.labels, settings).first().copied())
        .unwrap_or_default();
    let question = Question {
        step: state.step(),
        state,
        discussion: &context.discussion(),
        labels: &context.labels,
        settings,
        files,
        template: inputs
            .template
            .map_or_else(|| prompt::template_document(files, state.step()), Ok)?,
        schema: inputs
            .schema
            .map_or_else(|| contract::schema_document(files), Ok)?,
        takes_plan: false,
        before: None,
        after: Vec::new(),
        background: Vec::new(),
        tools: None,
    };
    let meter = brief::meter(settings, Charge::default());
    let named = inputs
        .provider
        .or(labels::provider_label(None, &context.labels, settings));
    let thought = async {
        question
            .put_to(&brief::choose(settings, state.step(), named)?, &meter)
            .await
    };
    let (written, outcome) = match thought.await {
        Ok(thought) => checked(thought, state, settings, &meter),
        Err(error) if crate::error::exit_code(&error) == 2 => return Err(error),
        Err(error) => {
            let cause = safe!(
                "The model gave no answer.\n\n{}",
                Safe::block("text", &format!("{error:#}"))
            );
            let contract = Contract {
                comment_markdown: cause.to_string(),
                next_state: state,
                needs_human: true,
                ..Contract::default()
            };
            (json!(contract), Outcome::failed(&error))
        }
    };
    let outcome = outcome
        .output("state", written["next_state"].as_str().unwrap_or_default())
        .output("needs_human", &written["needs_human"]);
    Ok((written, outcome.outputs(meter.used().outputs())))
}

/// The answer with the rules applied. Fields that a custom contract adds pass through.
fn checked(
    Thought { contract, answer }: Thought,
    state: State,
    settings: &Settings,
    meter: &Meter,
) -> (Value, Outcome) {
    let verdict = contract.judge(state, contract::forward(state, false, settings), settings);
    let labels = |wanted: bool| {
        verdict
            .labels
            .iter()
            .filter(move |(_, is_wanted)| **is_wanted == wanted)
            .map(|(label, _)| label.as_str())
    };
    let hold = contract
        .labels_add
        .iter()
        .filter(|label| crate::config::same_name(label, &settings.agent.labels.needs_human))
        .take(1);
    let comment = Safe::markdown(&contract.comment_markdown, BODY_LIMIT);
    let outcome = Outcome::done(format!("{} answered {state}", answer.provider))
        .output("provider", &answer.provider);
    let outcome = [
        comment.clone(),
        wording::byline(&answer, meter.used()),
        wording::dropped_labels(&verdict.dropped),
    ]
    .into_iter()
    .fold(
        outcome.summary(safe!("#### {}", wording::heading(state.step()))),
        Outcome::summary,
    );
    let mut written = answer.value;
    written["comment_markdown"] = comment.as_str().into();
    written["labels_add"] = labels(true).chain(hold.map(String::as_str)).collect();
    written["labels_remove"] = labels(false).collect();
    written["next_state"] = verdict.state.name().into();
    written["needs_human"] = verdict.needs_human.into();
    (written, outcome)
}
