//! One step's question to a model, or to the recipes. Nothing here writes.

use anyhow::{Result, bail};

use super::contract::{self, Contract};
use super::prompt::{self, Discussion};
use crate::brief::{Brief, Candidates};
use crate::config::{Document, Settings, Source, State, Step};
use crate::github::Labels;
use crate::graph::{Match, Recipes};
use crate::markdown::{Safe, safe};
use crate::model::{Answer, Expected, Meter, Tools};
use crate::plan;
use crate::tools::Toolbox;

pub struct Question<'a> {
    pub step: Step,
    pub state: State,
    pub discussion: &'a Discussion<'a>,
    pub labels: &'a Labels,
    pub settings: &'a Settings,
    pub files: &'a dyn Source,
    pub template: Document,
    pub schema: Document,
    /// Whether `PLANNING` may answer with a `plan`.
    pub takes_plan: bool,
    /// What comes before the discussion, what follows it in every step, and what only this step sees.
    pub before: Option<String>,
    pub after: Vec<String>,
    pub background: Vec<String>,
    pub tools: Option<&'a Toolbox>,
}

pub struct Thought {
    /// For `ask`, only its comment means anything.
    pub contract: Contract,
    pub answer: Answer,
}

impl Question<'_> {
    pub async fn put_to(self, candidates: &Candidates, meter: &Meter) -> Result<Thought> {
        if candidates.first().is_offline() {
            return self.answer_offline();
        }
        let (agent, step) = (&self.settings.agent, self.step);
        let with_plan = self.takes_plan && step == Step::Planning;
        let template = prompt::template(self.template.clone())?;
        let schema = (step != Step::Ask)
            .then(|| contract::schema(&self.schema, with_plan))
            .transpose()?;

        let mut task = self.background.clone();
        if with_plan {
            let recipes = plan::project_recipes(self.files)?;
            task.extend(
                self.matching(&recipes)
                    .map(|found| plan::seed(found.recipe, &self.discussion.shown_title())),
            );
        }
        task.push(self.discussion.instructions(
            &template,
            step,
            &candidates.first().name,
            &agent.context,
        )?);
        task.extend(
            schema
                .is_some()
                .then(|| prompt::contract_rules(self.state, with_plan, self.labels, self.settings)),
        );
        let shared = self
            .before
            .into_iter()
            .chain(self.discussion.pieces(&agent.context))
            .chain(self.after);

        let check = |answer: &_| Contract::read(answer, with_plan).err().unwrap_or_default();
        let brief = Brief {
            step,
            shared: shared.collect(),
            task,
            expected: schema
                .as_ref()
                .map_or(Expected::Text, |schema| Expected::Json {
                    schema,
                    check: &check,
                }),
            tools: self.tools.map(|tools| tools as &dyn Tools),
        };
        let answer = brief.ask(candidates, self.settings, meter).await?;
        let contract = match answer.value.as_str() {
            Some(text) => Contract {
                comment_markdown: text.to_owned(),
                next_state: self.state,
                ..Contract::default()
            },
            None => Contract::accepted(&answer.value, with_plan)?,
        };
        Ok(Thought { contract, answer })
    }

    /// A title says more about the kind of work than any word in the body.
    fn matching<'r>(&self, recipes: &'r Recipes) -> Option<Match<'r>> {
        let in_body =
            || recipes.matching(&self.discussion.shown_body(&self.settings.agent.context));
        recipes
            .matching(&self.discussion.shown_title())
            .or_else(in_body)
    }

    fn answer_offline(&self) -> Result<Thought> {
        if self.step.state().is_none() {
            bail!(
                "{} needs a model, and the provider offline uses none",
                self.step.name()
            );
        }
        let recipes = plan::project_recipes(self.files)?;
        let mut contract = Contract {
            next_state: State::ReadyToCode,
            ..Contract::default()
        };
        let finding = match self.matching(&recipes) {
            None => {
                contract.needs_human = true;
                safe!(
                    "None of the recipes ({}) matches its words, so a person has to plan it.",
                    Safe::text(&recipes.names())
                )
            }
            Some(Match { recipe, phrase }) => {
                contract.plan = if self.step == Step::Planning {
                    recipe.waves_for(&self.discussion.shown_title())
                } else {
                    Vec::new()
                };
                let (phrase, name) = (Safe::code(phrase), Safe::code(&recipe.name));
                safe!(
                    "The phrase {} matches the recipe {}, whose general steps are the plan; check that they fit.",
                    phrase,
                    name
                )
            }
        };
        contract.comment_markdown =
            format!("No model was used, so nothing has read or understood this issue. {finding}");
        if !self.takes_plan {
            contract.comment_markdown +=
                &format!("\n\n{}", crate::graph::checklist(&contract.plan));
        }
        let answer = Answer {
            value: serde_json::to_value(&contract)?,
            provider: "offline".into(),
            model: "none".into(),
            passed_over: Vec::new(),
        };
        Ok(Thought { contract, answer })
    }
}
