//! One model turn from a context file to a contract, with GitHub left alone.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Inputs;
use crate::agent::contract::{self, Contract, is_provider_label};
use crate::agent::prompt::{self, Discussion, Remark};
use crate::agent::question::Question;
use crate::agent::situation::states_on;
use crate::agent::turn::Answer;
use crate::agent::wording;
use crate::brief::Briefing;
use crate::config::{ContextLimits, Settings, State, or_default, same_name};
use crate::error::Invalid;
use crate::github::Labels;
use crate::github::runner::Outcome;
use crate::github::sticky::BODY_LIMIT;
use crate::markdown::{Safe, safe};
use crate::model::{Charge, Meter, Usage};
use crate::{brief, plan};

/// An issue and its comments, as the kit's workflow writes them.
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
    fn discussion(&self, limits: &ContextLimits) -> Discussion<'_> {
        let trigger = &self.triggered_by;
        let mut requests = Vec::new();
        if let Some(body) = &trigger.comment_body
            && !body.trim().is_empty()
        {
            requests.push(prompt::request(login(&trigger.actor), body));
        }
        let mut comments = Vec::new();
        for comment in &self.comments {
            let is_request =
                !requests.is_empty() && comment.id.is_some() && comment.id == trigger.comment_id;
            if let Some(body) = &comment.body
                && !is_request
            {
                comments.push(Remark {
                    author: login(&comment.user),
                    body,
                });
            }
        }
        Discussion {
            name: format!("{}/{}#{}", self.repo.owner, self.repo.repo, self.number),
            is_pull_request: self.is_pr,
            title: &self.title,
            body: &self.body,
            url: &self.url,
            author: login(&self.author),
            byline: login(&self.author),
            thread: [prompt::remarks("Comment", &comments, limits), requests].concat(),
        }
    }
}

/// The contract to write, which is valid also when the model failed. Only invalid input is an
/// error.
pub async fn one_turn(inputs: Inputs<'_>, context: &Context) -> Result<(Value, Outcome)> {
    let settings = &inputs.settings;
    let labelled = states_on(&context.labels, settings).first().copied();
    let state = inputs.state.or(labelled).unwrap_or_default();
    let meter = brief::meter(settings, Charge::default());
    let (written, outcome) = match ask(&inputs, context, state, &meter).await {
        Ok((answer, json)) => checked(&answer, json, state, settings, meter.used()),
        Err(error) if error.is::<Invalid>() => return Err(error),
        Err(error) => {
            let cause = Safe::block("text", &format!("{error:#}"));
            let contract = Contract {
                comment_markdown: format!("The model gave no answer.\n\n{cause}"),
                next_state: state,
                needs_human: true,
                ..Contract::default()
            };
            (json!(contract), Outcome::failed(&error))
        }
    };
    let outcome = outcome
        .output("state", written["next_state"].as_str().unwrap_or_default())
        .output("needs_human", &written["needs_human"])
        .outputs(meter.used().outputs());
    Ok((written, outcome))
}

async fn ask(
    inputs: &Inputs<'_>,
    context: &Context,
    state: State,
    meter: &Meter,
) -> Result<(Answer, Value)> {
    let settings = &inputs.settings;
    let template = inputs.template_for(state.step())?;
    let schema = inputs.contract()?;
    let labelled = context
        .labels
        .iter()
        .find(|label| is_provider_label(label, settings));
    let candidates = brief::choose(settings, state.step(), inputs.provider.or(labelled))?;
    let recipes = if candidates.first().is_offline() {
        Some(plan::project_recipes(inputs.files)?)
    } else {
        None
    };
    let question = Question {
        step: state.step(),
        state,
        discussion: context.discussion(&settings.agent.context),
        labels: &context.labels,
        settings,
        template,
        schema,
        recipes: recipes.as_ref(),
        takes_plan: false,
        extra_fields: Vec::new(),
        briefing: &Briefing::default(),
        background: Vec::new(),
        tools: None,
    };
    question.ask(&candidates, meter).await
}

/// The answer's `json` with the rules applied. Fields that a custom contract adds pass through.
fn checked(
    answer: &Answer,
    mut json: Value,
    state: State,
    settings: &Settings,
    usage: Usage,
) -> (Value, Outcome) {
    let contract = &answer.contract;
    let verdict = contract.judge(state, contract::forward(state, false, settings), settings);
    // The kit's workflow sets this label only if the answer lists it.
    let hold = &settings.agent.labels.needs_human;
    let hold = contract
        .labels_add
        .iter()
        .find(|label| same_name(label, hold));
    let comment = Safe::markdown(&contract.comment_markdown, BODY_LIMIT);
    json["comment_markdown"] = comment.as_str().into();
    json["labels_add"] = verdict
        .labels_where(true)
        .chain(hold.map(String::as_str))
        .collect();
    json["labels_remove"] = verdict.labels_where(false).collect();
    json["next_state"] = verdict.state.name().into();
    json["needs_human"] = verdict.needs_human.into();

    let provider = answer.author.provider().unwrap_or_default();
    let outcome = Outcome::done(format!("{provider} answered {state}"))
        .output("provider", provider)
        .summary(safe!("#### {}", wording::heading(state.step())))
        .summary(comment)
        .summary(wording::byline(&answer.author, usage))
        .summary(wording::dropped_labels(&verdict.dropped));
    (json, outcome)
}
