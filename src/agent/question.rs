//! One step's question about an issue, answered by a model or by the recipes. The agent and the
//! kit's one turn both ask it.

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use super::contract::{self, Contract, ExtraField};
use super::prompt::{self, Discussion};
use super::thread::Plan;
use super::turn::{Answer, Author};
use crate::brief::{Brief, Briefing, Candidates, Template};
use crate::config::{Document, Settings, State, Step};
use crate::github::Labels;
use crate::graph::{self, Match, Recipes};
use crate::markdown::{Safe, safe};
use crate::model::{Expected, Inspector, Meter, Tools};
use crate::plan;

pub struct Question<'a> {
    pub step: Step,
    pub state: State,
    pub discussion: Discussion<'a>,
    pub labels: &'a Labels,
    pub settings: &'a Settings,
    pub template: Document,
    pub schema: Document,
    /// Needed for a plan, and by the provider `offline`.
    pub recipes: Option<&'a Recipes>,
    /// Whether the answer may hold a plan in waves. The kit's contract has no place for one.
    pub takes_plan: bool,
    /// What else the answer may hold.
    pub extra_fields: Vec<ExtraField>,
    pub briefing: &'a Briefing,
    /// What only this step sees.
    pub background: Vec<String>,
    pub tools: Option<&'a dyn Tools>,
    pub inspector: Option<&'a dyn Inspector>,
}

impl Question<'_> {
    /// The answer, and its JSON with any fields that a custom contract adds.
    pub async fn ask(self, candidates: &Candidates, meter: &Meter) -> Result<(Answer, Value)> {
        if candidates.first().is_offline() {
            return self.answer_from_recipes();
        }
        let limits = &self.settings.agent.context;
        let template = prompt::template(self.template.clone())?;
        let mut extra_fields = self.extra_fields.clone();
        if self.takes_plan {
            extra_fields.push(contract::plan_field());
        }
        let schema = match self.step {
            Step::Ask => None,
            _ => Some(contract::schema(&self.schema, &extra_fields)?),
        };

        let mut task = self.background.clone();
        task.extend(self.instructions(&template, &candidates.first().name)?);

        let read = |answer: &Value| Contract::read(answer, self.takes_plan, self.settings);
        let check = |answer: &Value| read(answer).err().unwrap_or_default();
        let expected = match &schema {
            Some(schema) => Expected::Json {
                schema,
                check: &check,
            },
            None => Expected::Text,
        };
        let brief = Brief {
            step: self.step,
            briefing: self.briefing,
            shared: self.discussion.parts(limits),
            task,
            expected,
            tools: self.tools,
            inspector: self.inspector,
        };
        let answer = brief.ask(candidates, self.settings, meter).await?;
        let contract = match &answer.value {
            Value::String(text) => Contract {
                comment_markdown: text.clone(),
                next_state: self.state,
                ..Contract::default()
            },
            json => read(json).map_err(|faults| anyhow!(faults.join("; ")))?,
        };
        let author = Author::Model {
            provider: answer.provider,
            model: answer.model,
            passed_over: answer.passed_over,
        };
        Ok((Answer::new(contract, author), answer.value))
    }

    /// The last parts of the prompt: any recipe to start from, the step's template, and what the
    /// contract's fields mean.
    fn instructions(&self, template: &Template, provider: &str) -> Result<Vec<String>> {
        let discussion = &self.discussion;
        let mut parts = Vec::new();
        if self.takes_plan
            && let Some(found) = self.matching_recipe()
        {
            parts.push(plan::seed(found.recipe, &discussion.shown_title()));
        }
        let limits = &self.settings.agent.context;
        parts.push(discussion.instructions(template, self.step, provider, limits)?);
        if self.step != Step::Ask {
            parts.push(prompt::contract_rules(
                self.state,
                self.takes_plan,
                self.labels,
                self.settings,
            ));
        }
        Ok(parts)
    }

    /// A title says more about the kind of work than any word in the body.
    fn matching_recipe(&self) -> Option<Match<'_>> {
        let recipes = self.recipes?;
        recipes
            .matching(&self.discussion.shown_title())
            .or_else(|| recipes.matching(&self.discussion.shown_body(&self.settings.agent.context)))
    }

    fn answer_from_recipes(&self) -> Result<(Answer, Value)> {
        let (Some(recipes), Some(_)) = (self.recipes, self.step.state()) else {
            bail!(
                "{} needs a model, and the provider offline uses none",
                self.step.name()
            );
        };
        let mut waves = Vec::new();
        let found = self.matching_recipe();
        let finding = match &found {
            None => safe!(
                "None of the recipes ({}) matches its words, so a person has to plan it.",
                Safe::text(&recipes.names())
            ),
            Some(Match { recipe, phrase }) => {
                if self.step == Step::Planning {
                    waves = recipe.waves_for(&self.discussion.shown_title());
                }
                safe!(
                    "The phrase {} matches the recipe {}, whose general steps are the plan; check \
                     that they fit.",
                    Safe::code(phrase),
                    Safe::code(&recipe.name)
                )
            }
        };
        let mut contract = Contract {
            comment_markdown: format!(
                "No model was used, so nothing has read or understood this issue. {finding}"
            ),
            next_state: State::ReadyToCode,
            needs_human: found.is_none(),
            ..Contract::default()
        };
        if !self.takes_plan && !waves.is_empty() {
            contract.comment_markdown += &format!("\n\n{}", graph::checklist(&waves));
        } else if !waves.is_empty() {
            contract.plan =
                Some(Plan::new(&contract.comment_markdown, &waves).map_err(anyhow::Error::msg)?);
        }
        let json = serde_json::to_value(&contract)?;
        Ok((Answer::new(contract, Author::Recipes), json))
    }
}
