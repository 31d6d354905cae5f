//! A goal to a DAG: by recipe where one fits, and by model otherwise.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use chrono::SecondsFormat;
use serde_json::json;

use crate::brief::{self, Brief, Briefing, Candidates, Focus, Template, Topic, data};
use crate::config::{Document, Folder, Settings, Source, Step, Version1, WorkflowConfig};
use crate::error::invalid;
use crate::graph::{self, Dag, Recipe, Recipes, Wave};
use crate::markdown::visible;
use crate::model::{Charge, Expected, Schema, Tools, Usage};
use crate::process::{in_background, until_interrupted};
use crate::repo::{Commit, Project};
use crate::text::{cut, fingerprint};
use crate::tools::Toolbox;

const TEMPLATE_PATH: &str = ".github/ai/prompts/plan-workflow.md";
const BUILT_IN_TEMPLATE: &str = include_str!("../../prompts/plan-workflow.md");
const TEMPLATE_VARIABLES: [&str; 2] = ["GOAL", "PROVIDER"];
const GOAL_LIMIT: usize = 10_000;
const CONTEXT_LIMIT: usize = 100_000;

pub struct Request<'a> {
    pub goal: &'a str,
    pub context: Option<&'a str>,
    pub recipe: RecipeChoice<'a>,
    pub provider: Option<&'a str>,
}

pub enum RecipeChoice<'a> {
    Matching,
    Named(&'a str),
    None,
}

pub struct Plan {
    pub dag: Dag,
    /// The model that had a hand in it, if any.
    pub provider: Option<String>,
    pub usage: Usage,
}

/// The built-in recipes and the project's own.
pub fn project_recipes(files: &dyn Source) -> Result<Recipes> {
    recipes_in(files, &WorkflowConfig::load(files)?.recipes_dir)
}

/// The built-in recipes and those in `folder`, where other tools' files are passed over.
pub fn recipes_in(files: &dyn Source, folder: &str) -> Result<Recipes> {
    let prefix = match folder {
        "" => String::new(),
        _ => format!("{}/", folder.trim_end_matches('/')),
    };
    let mut paths = Vec::new();
    for name in files.file_names(folder)? {
        let lower_case = name.to_lowercase();
        let is_yaml = lower_case.ends_with(".yaml") || lower_case.ends_with(".yml");
        if is_yaml && !name.starts_with('.') {
            paths.push(format!("{prefix}{name}"));
        }
    }
    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    Recipes::with(files.own_documents(&paths, &Recipe::is_meant)?)
}

/// The project's prompt for planning, or else the built-in one.
pub fn template(files: &dyn Source) -> Result<Template> {
    let document = match files.document(TEMPLATE_PATH)? {
        Some(document) => document,
        None => Document::built_in("plan-workflow.md", BUILT_IN_TEMPLATE),
    };
    Template::compile(document, &TEMPLATE_VARIABLES)
}

/// A recipe as the starting point for a model.
pub fn seed(recipe: &Recipe, goal: &str) -> String {
    let heading = format!(
        "The recipe {}: adapt it to this goal and this repository, and drop what does not apply",
        recipe.name
    );
    let waves = json!({ "waves": recipe.waves_for(goal) });
    data(&heading, &cut(&waves.to_string(), CONTEXT_LIMIT))
}

pub async fn plan(request: &Request<'_>, files: &Folder, recipes: &Recipes) -> Result<Plan> {
    let goal = request.goal.trim();
    if goal.is_empty() || goal.chars().count() > GOAL_LIMIT {
        return Err(invalid!(
            "the goal must have 1 to 10,000 characters; put background in --context"
        ));
    }
    let recipe = match request.recipe {
        RecipeChoice::Named(name) => Some(recipes.named(name)?),
        RecipeChoice::None => None,
        RecipeChoice::Matching => matching_recipe(recipes, goal),
    };
    let names_a_model = request
        .provider
        .is_some_and(|name| !name.trim().eq_ignore_ascii_case("offline"));
    if let Some(recipe) = recipe
        && !names_a_model
    {
        tracing::info!("no model was used");
        return Ok(Plan {
            dag: dag(goal, recipe.waves_for(goal)),
            provider: None,
            usage: Usage::default(),
        });
    }
    let settings = Settings::load(files)?;
    let candidates = choose_models(request, recipe, recipes, &settings)?;
    let planning = by_model(request, recipe, files, &settings, &candidates);
    until_interrupted("no plan was made", planning).await
}

/// Where no model can plan, the error lists the recipes, which need none.
fn choose_models(
    request: &Request<'_>,
    recipe: Option<&Recipe>,
    recipes: &Recipes,
    settings: &Settings,
) -> Result<Candidates> {
    let no_recipe = format!(
        "no recipe was chosen for this goal (name one with --recipe: {})",
        recipes.names()
    );
    let candidates = match brief::choose(settings, Step::Planning, request.provider) {
        Ok(candidates) => candidates,
        Err(error) if request.provider.is_some() => return Err(error),
        Err(error) => return Err(error.context(no_recipe)),
    };
    if candidates.first().is_offline() {
        bail!("{no_recipe}, and the provider offline uses no model");
    }
    if recipe.is_none() && !candidates.has_one_ready() {
        let missing = candidates.first().missing_variables().join(" and ");
        bail!("{no_recipe}, and {missing} is not set");
    }
    Ok(candidates)
}

fn matching_recipe<'a>(recipes: &'a Recipes, goal: &str) -> Option<&'a Recipe> {
    let found = recipes.matching(goal)?;
    tracing::info!(
        "the phrase \"{}\" chose the recipe {}",
        found.phrase,
        found.recipe.name
    );
    Some(found.recipe)
}

async fn by_model(
    request: &Request<'_>,
    recipe: Option<&Recipe>,
    files: &Folder,
    settings: &Settings,
    candidates: &Candidates,
) -> Result<Plan> {
    let goal = visible(request.goal.trim());
    let (briefing, commit) = {
        let files = Folder(files.0.clone());
        let goal = goal.clone();
        let context = visible(request.context.unwrap_or_default());
        in_background(move || read_repository(&files, &goal, &context)).await?
    };

    let mut shared = Vec::new();
    if let Some(context) = request.context {
        shared.push(data("Background", &cut(&visible(context), CONTEXT_LIMIT)));
    }
    if let Some(recipe) = recipe {
        shared.push(seed(recipe, &goal));
    }
    shared.push(data("The maintainer's request, which is the goal", &goal));

    let instructions =
        template(files)?.render(&[("GOAL", &goal), ("PROVIDER", &candidates.first().name)])?;
    let tools = commit.map(Toolbox::for_reading);
    if let Some(tools) = &tools {
        tools.start_from(briefing.prompted());
    }
    let meter = brief::meter(settings, Charge::default());
    let brief = Brief {
        step: Step::Planning,
        briefing: &briefing,
        shared,
        task: vec![format!("# Your task\n\n{instructions}")],
        expected: Expected::Json {
            schema: &Schema::new(&graph::proposal_schema())?,
            check: &|proposal| graph::check_proposal(proposal).err().unwrap_or_default(),
        },
        tools: tools.as_ref().map(|tools| tools as &dyn Tools),
        inspector: None,
    };
    let answer = brief.ask(candidates, settings, &meter).await?;
    tracing::info!(
        "{} ({}) used {}",
        answer.provider,
        answer.model,
        meter.used()
    );
    let waves =
        graph::check_proposal(&answer.value).map_err(|faults| anyhow!(faults.join("; ")))?;
    Ok(Plan {
        dag: dag(request.goal.trim(), waves),
        provider: Some(answer.provider),
        usage: meter.used(),
    })
}

/// What the model is told of the repository, and the commit that its tools read, if there is one.
/// This runs git, and so blocks.
fn read_repository(
    files: &Folder,
    goal: &str,
    context: &str,
) -> Result<(Briefing, Option<Arc<Commit>>)> {
    let commit = Project::checked_out()?;
    let (title, rest) = goal.split_once('\n').unwrap_or((goal, ""));
    let focus = commit.clone().map(|commit| Focus {
        commit,
        what: "the one that is checked out".to_owned(),
        topic: Some(Topic {
            title: title.to_owned(),
            body: format!("{rest}\n\n{context}"),
        }),
    });
    Ok((Briefing::new(files, commit.clone(), focus.as_ref()), commit))
}

fn dag(goal: &str, waves: Vec<Wave>) -> Dag {
    let now = chrono::Utc::now();
    Dag {
        schema: None,
        schema_version: Version1,
        title: None,
        id: format!("plan-{}-{}", now.timestamp(), &fingerprint(goal)[..6]),
        goal: goal.to_owned(),
        created_at: now.to_rfc3339_opts(SecondsFormat::Secs, true),
        waves,
    }
}
