//! One model turn from a context file to a contract, with GitHub left alone.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Context, Inputs};
use crate::agent::contract::{self, Contract, is_provider_label};
use crate::agent::question::Question;
use crate::agent::situation::states_on;
use crate::agent::turn::Answer;
use crate::agent::wording;
use crate::brief::Briefing;
use crate::config::{Settings, State, same_name};
use crate::error::Invalid;
use crate::github::runner::Outcome;
use crate::github::sticky::BODY_LIMIT;
use crate::markdown::{Safe, safe};
use crate::model::{Charge, Meter, Usage};
use crate::{brief, plan};

/// The contract to write, which is valid also when the model failed. Only invalid input is an
/// error.
pub async fn one_turn(inputs: Inputs<'_>, context: &Context) -> Result<(Value, Outcome)> {
    let settings = &inputs.settings;
    let state = match inputs.state {
        Some(state) => state,
        None => states_on(&context.labels, settings)
            .first()
            .copied()
            .unwrap_or_default(),
    };
    let meter = brief::meter(settings, Charge::default());
    let (written, outcome) = match ask(&inputs, context, state, &meter).await {
        Ok((answer, json)) => apply_rules(&answer, json, state, settings, meter.used()),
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
        .output("needs_human", written["needs_human"].to_string())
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
        inspector: None,
    };
    question.ask(&candidates, meter).await
}

/// The answer's `json` with the rules applied. Fields that a custom contract adds pass through.
fn apply_rules(
    answer: &Answer,
    mut json: Value,
    state: State,
    settings: &Settings,
    usage: Usage,
) -> (Value, Outcome) {
    let contract = &answer.contract;
    let verdict = contract.judge(state, contract::forward(state, false, settings), settings);
    let mut labels_add: Vec<&str> = verdict.labels_where(true).collect();
    // The kit's workflow sets this label only if the answer lists it.
    let needs_human = &settings.agent.labels.needs_human;
    if let Some(label) = contract
        .labels_add
        .iter()
        .find(|label| same_name(label, needs_human))
    {
        labels_add.push(label);
    }
    let comment = Safe::markdown(&contract.comment_markdown, BODY_LIMIT);
    json["comment_markdown"] = comment.as_str().into();
    json["labels_add"] = labels_add.into();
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
