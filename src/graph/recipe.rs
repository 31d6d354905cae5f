//! Ready-made plans, and which of them fits a goal. Doc comments on `Recipe` become schema
//! descriptions.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::{Wave, validate};
use crate::config::{Document, Version1, list, or_default};
use crate::error::{did_you_mean, invalid};
use crate::text::{continues_word, one_line};

const BUILT_IN: [(&str, &str); 3] = [
    (
        "debug-flow.yaml",
        include_str!("../../recipes/debug-flow.yaml"),
    ),
    (
        "feature-flow.yaml",
        include_str!("../../recipes/feature-flow.yaml"),
    ),
    (
        "multi-agent-dispatch.yaml",
        include_str!("../../recipes/multi-agent-dispatch.yaml"),
    ),
];

/// A plan for a kind of goal. In its texts, {goal} stands for the goal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    #[serde(default, rename = "$schema")]
    schema: Option<String>,
    #[serde(default)]
    schema_version: Version1,
    /// The file's name, without its extension.
    pub name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    /// Words or phrases that choose this recipe when a goal holds them, in any case.
    #[serde(default, deserialize_with = "list")]
    pub trigger_patterns: Vec<String>,
    pub waves: Vec<Wave>,
}

pub struct Match<'a> {
    pub recipe: &'a Recipe,
    pub phrase: &'a str,
}

pub struct Recipes(BTreeMap<String, Recipe>);

impl Recipe {
    /// Whether a file is meant as one of skflow's recipes, be it right or wrong. Cookbooks, package
    /// builders and other agents keep YAML in `recipes/` too.
    pub fn is_meant(document: &Document) -> bool {
        let file_name = Path::new(&document.name).with_extension("yaml");
        if BUILT_IN.iter().any(|(name, _)| file_name.ends_with(name)) {
            return true;
        }
        // A key such as `saves` resembles `waves` too, so a typo counts only with `tasks` after it.
        let mut has_misspelt_waves = false;
        for key in document.keys() {
            let has_waves = key.name == "waves" || (has_misspelt_waves && key.name == "tasks");
            if has_waves || key.resembles("trigger_patterns") {
                return true;
            }
            if key.resembles("waves") {
                has_misspelt_waves = true;
            }
        }
        false
    }

    fn parse(document: &Document) -> Result<Self> {
        let recipe: Self = document.yaml()?;
        let stem = Path::new(&document.name)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let mut name_fault = None;
        if recipe.name != stem {
            let name = &recipe.name;
            name_fault = Some(format!(
                "the name `{name}` differs from the file's, `{stem}`"
            ));
        }
        validate::check_file(document, &recipe.waves, name_fault)?;
        Ok(recipe)
    }

    pub fn waves_for(&self, goal: &str) -> Vec<Wave> {
        let fill = |text: &mut String| *text = text.replace("{goal}", goal);
        let mut waves = self.waves.clone();
        for wave in &mut waves {
            fill(&mut wave.name);
            for task in &mut wave.tasks {
                fill(&mut task.name);
                fill(&mut task.description);
                fill(&mut task.verification);
            }
        }
        waves
    }
}

impl Recipes {
    /// The built-in recipes, and those in `files`, which replace any of the same name. The faults
    /// of all files are reported together.
    pub fn with(files: Vec<Document>) -> Result<Self> {
        let built_in = BUILT_IN.map(|(name, text)| Document::built_in(name, text));
        let mut recipes = BTreeMap::new();
        let mut faults = Vec::new();
        for document in built_in.into_iter().chain(files) {
            match Recipe::parse(&document) {
                Ok(recipe) => {
                    recipes.insert(recipe.name.clone(), recipe);
                }
                Err(error) => faults.push(error.to_string()),
            }
        }
        if faults.is_empty() {
            Ok(Self(recipes))
        } else {
            Err(invalid!("{}", faults.join("\n")))
        }
    }

    /// In the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = &Recipe> {
        self.0.values()
    }

    pub fn names(&self) -> String {
        let names: Vec<&str> = self.0.keys().map(String::as_str).collect();
        names.join(", ")
    }

    pub fn named(&self, name: &str) -> Result<&Recipe> {
        if let Some(recipe) = self.0.get(name) {
            return Ok(recipe);
        }
        let hint = did_you_mean(name, self.0.keys().map(String::as_str));
        Err(invalid!(
            "there is no recipe `{name}`{hint}; the recipes are {} (a file without `waves` is none)",
            self.names()
        ))
    }

    /// The longest phrase wins, then the most matching patterns, then the first name.
    pub fn matching(&self, goal: &str) -> Option<Match<'_>> {
        let goal = comparable(goal);
        let mut best = None;
        let mut best_score = (0, 0);
        for recipe in self.iter() {
            let mut phrases: Vec<&String> = recipe.trigger_patterns.iter().collect();
            phrases.retain(|phrase| holds_words(&goal, &comparable(phrase)));
            for phrase in &phrases {
                let score = (phrase.chars().count(), phrases.len());
                if score > best_score {
                    best_score = score;
                    best = Some(Match { recipe, phrase });
                }
            }
        }
        best
    }
}

/// The text without differences of case, spacing or Unicode form.
fn comparable(text: &str) -> String {
    one_line(&text.nfkc().collect::<String>().to_lowercase())
}

/// Whether `words` stand in `text`, and not as part of a longer word.
fn holds_words(text: &str, words: &str) -> bool {
    if words.is_empty() {
        return false;
    }
    text.match_indices(words).any(|(start, _)| {
        let before = &text[..start];
        let after = &text[start + words.len()..];
        !run_together(before, words) && !run_together(words, after)
    })
}

fn run_together(left: &str, right: &str) -> bool {
    left.ends_with(continues_word) && right.starts_with(continues_word)
}
