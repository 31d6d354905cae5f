//! `skflow plan`, `skflow visualize` and `skflow list-recipes`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use serde_json::{Value, json};

use super::format::Format;
use crate::config::{Document, FILE_LIMIT, Folder};
use crate::console;
use crate::dispatch::{self, Order};
use crate::error::invalid;
use crate::files::write_result;
use crate::github::runner::{self, Outcome};
use crate::graph::{self, Anchors, Dag, Recipes, mermaid};
use crate::markdown::{Safe, fence, safe};
use crate::plan::{self, RecipeChoice, Request};
use crate::text::one_line;

#[derive(Subcommand)]
pub enum Mode {
    /// Turn a goal into a DAG of tasks and a Mermaid diagram
    #[command(after_help = "Examples:
  skflow plan 'Fix the crash on an empty cart'
  skflow plan 'Move sessions to Redis' --provider claude --out plan.yaml")]
    Plan(Plan),
    /// Draw a DAG or a dispatch order as Mermaid
    #[command(
        after_help = "Example:\n  skflow plan 'Add dark mode' --format yaml | skflow visualize -"
    )]
    Visualize {
        /// The file, or - for standard input
        file: PathBuf,
        /// Add Start and End circles
        #[arg(long)]
        anchors: bool,
    },
    /// List the recipes that `plan` chooses from
    #[command(after_help = "Example:\n  skflow list-recipes --format json")]
    ListRecipes {
        /// A folder of recipes to lay over the built-in ones [default: recipes_dir, or recipes]
        #[arg(long, value_name = "DIR")]
        recipes: Option<PathBuf>,
        #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Text)]
        format: Format,
    },
}

#[derive(Args)]
pub struct Plan {
    goal: String,
    /// Background for the model
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    context: Option<String>,
    /// Use this recipe, whatever the goal says
    #[arg(long, value_name = "NAME", conflicts_with = "no_recipe")]
    recipe: Option<String>,
    /// Have the model plan even if a recipe matches
    #[arg(long)]
    no_recipe: bool,
    /// A folder of recipes to lay over the built-in ones [default: recipes_dir, or recipes]
    #[arg(long, value_name = "DIR")]
    recipes: Option<PathBuf>,
    /// Have this provider plan, or adapt the recipe to the goal
    #[arg(long)]
    provider: Option<String>,
    /// [default: by the extension of --out, or markdown]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<PlanFormat>,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum PlanFormat {
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "yml")]
    Yaml,
    #[value(alias = "mmd")]
    Mermaid,
    Json,
}

impl Mode {
    pub async fn run(self) -> Result<Outcome> {
        match self {
            Self::Plan(plan) => plan.run().await,
            Self::Visualize { file, anchors } => {
                let anchors = if anchors {
                    Anchors::Shown
                } else {
                    Anchors::Hidden
                };
                visualize(&file, anchors)
            }
            Self::ListRecipes {
                recipes: folder,
                format,
            } => Ok(list(&recipes(folder.as_deref())?, format)),
        }
    }
}

fn recipes(folder: Option<&Path>) -> Result<Recipes> {
    match folder {
        Some(folder) if !folder.is_dir() => {
            Err(invalid!("--recipes: {} is not a folder", folder.display()))
        }
        Some(folder) => plan::recipes_in(&Folder(PathBuf::new()), &folder.to_string_lossy()),
        None => plan::project_recipes(&Folder::current()),
    }
}

impl Plan {
    async fn run(self) -> Result<Outcome> {
        let recipe = match &self.recipe {
            Some(name) => RecipeChoice::Named(name),
            None if self.no_recipe => RecipeChoice::None,
            None => RecipeChoice::Matching,
        };
        let request = Request {
            goal: &self.goal,
            context: self.context.as_deref(),
            recipe,
            provider: self.provider.as_deref(),
        };
        let recipes = recipes(self.recipes.as_deref())?;
        let plan::Plan {
            dag,
            provider,
            usage,
        } = plan::plan(&request, &Folder::current(), &recipes).await?;
        let yaml = serde_saphyr::to_string(&dag)?;
        let drawn = mermaid::draw(&dag.waves, Anchors::Hidden);
        let heading = safe!("# Plan: {}", Safe::text(&dag.goal));
        let diagram = graph::diagram(&dag.waves, &drawn, usize::MAX);

        let text = match self.format() {
            PlanFormat::Markdown => format!("{heading}\n\n{diagram}\n\n{}\n", fence("yaml", &yaml)),
            PlanFormat::Yaml => yaml.clone(),
            PlanFormat::Mermaid => drawn.clone(),
            PlanFormat::Json => format!("{:#}\n", json!({ "dag": yaml, "mermaid": drawn })),
        };
        match &self.out {
            // A plan may have been paid for, so it is printed if it cannot be written.
            Some(path) => write_result(path, &text).inspect_err(|_| console::print(&text))?,
            None => console::print(&text),
        }
        let outcome = Outcome::done("")
            .output("dag", yaml)
            .output("mermaid", drawn)
            .outputs(provider.map(|name| ("provider", name)))
            .outputs(usage.outputs());
        // For a large plan the checklist is the slowest part, so it is made only if it is shown.
        if !runner::has_job_summary() {
            return Ok(outcome);
        }
        Ok(outcome
            .summary(heading)
            .summary(diagram)
            .summary(graph::checklist(&dag.waves)))
    }

    fn format(&self) -> PlanFormat {
        if let Some(format) = self.format {
            return format;
        }
        if let Some(extension) = self.out.as_deref().and_then(Path::extension)
            && let Ok(format) = PlanFormat::from_str(&extension.to_string_lossy(), true)
        {
            return format;
        }
        PlanFormat::Markdown
    }
}

fn visualize(file: &Path, anchors: Anchors) -> Result<Outcome> {
    let document = Document::open(file, FILE_LIMIT)?;
    // A DAG is tried first, so that the usual file is parsed only once.
    let waves = match Dag::parse(&document) {
        Ok(dag) => dag.waves,
        Err(_) if Order::is_in(&document)? => dispatch::waves(&Order::parse(&document)?.steps),
        Err(error) => return Err(error),
    };
    let drawn = mermaid::draw(&waves, anchors);
    console::print(&drawn);
    let diagram = graph::diagram(&waves, &drawn, usize::MAX);
    Ok(Outcome::done("").output("mermaid", drawn).summary(diagram))
}

fn list(recipes: &Recipes, format: Format) -> Outcome {
    match format {
        Format::Text => console::print(&as_columns(recipes)),
        Format::Json => {
            let listed: Value = recipes
                .iter()
                .map(|recipe| json!({ "name": recipe.name, "description": recipe.description }))
                .collect();
            console::print(&format!("{:#}", json!({ "recipes": listed })));
        }
    }
    let items = recipes.iter().map(|recipe| {
        safe!(
            "- {}: {}",
            Safe::code(&recipe.name),
            Safe::text(&recipe.description)
        )
    });
    Outcome::done("").summary(Safe::join(items, "\n"))
}

fn as_columns(recipes: &Recipes) -> String {
    let lengths = recipes.iter().map(|recipe| recipe.name.chars().count());
    let width = lengths.max().unwrap_or(0);
    let mut text = String::new();
    for recipe in recipes.iter() {
        text += &format!(
            "{:width$}  {}\n",
            recipe.name,
            one_line(&recipe.description)
        );
    }
    text
}
