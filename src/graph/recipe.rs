//! Ready-made plans, and which of them fits a goal. Doc comments on `Recipe` become schema descriptions.

use std::cmp::Reverse;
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
        let mut has_misspelt_waves = false;
        for key in document.keys() {
            let has_waves = key.name == "waves" || (has_misspelt_waves && key.name == "tasks");
            if has_waves || key.resembles("trigger_patterns") {
                return true;
            }
            has_misspelt_waves |= key.resembles("waves");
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
    /// The built-in recipes with `files` laid over them by name. The faults of all files are reported together.
    pub fn with(files: Vec<Document>) -> Result<Self> {
        let built_in = BUILT_IN.map(|(name, text)| Document::built_in(name, text));
        let mut recipes = BTreeMap::new();
        let mut faults = Vec::new();
        for document in built_in.into_iter().chain(files) {
            match Recipe::parse(&document) {
                Ok(recipe) => _ = recipes.insert(recipe.name.clone(), recipe),
                Err(error) => faults.push(error.to_string()),
            }
        }
        if faults.is_empty() {
            Ok(Self(recipes))
        } else {
            Err(invalid!("{}", faults.join("\n")))
        }
    }

    /// By name.
    pub fn iter(&self) -> impl Iterator<Item = &Recipe> {
        self.0.values()
    }

    pub fn names(&self) -> String {
        self.0
            .keys()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn named(&self, name: &str) -> Result<&Recipe> {
        let hint = || did_you_mean(name, self.0.keys().map(String::as_str));
        self.0.get(name).ok_or_else(|| {
            invalid!(
                "there is no recipe `{name}`{}; the recipes are {} (a file without `waves` is none)",
                hint(),
                self.names()
            )
        })
    }

    /// The longest phrase wins, then the most matching patterns, then the first name.
    pub fn matching(&self, goal: &str) -> Option<Match<'_>> {
        let goal = comparable(goal);
        let candidates = self.iter().filter_map(|recipe| {
            let found: Vec<&String> = recipe
                .trigger_patterns
                .iter()
                .filter(|pattern| holds_words(&goal, &comparable(pattern)))
                .collect();
            let phrase = *found
                .iter()
                .min_by_key(|pattern| Reverse(pattern.chars().count()))?;
            Some((
                Reverse((phrase.chars().count(), found.len())),
                Match { recipe, phrase },
            ))
        });
        candidates
            .min_by_key(|(rank, _)| *rank)
            .map(|(_, found)| found)
    }
}

fn comparable(text: &str) -> String {
    one_line(&text.nfkc().collect::<String>().to_lowercase())
}

fn holds_words(text: &str, words: &str) -> bool {
    !words.is_empty()
        && text.match_indices(words).any(|(at, _)| {
            let joined_before =
                words.starts_with(continues_word) && text[..at].ends_with(continues_word);
            let joined_after = words.ends_with(continues_word)
                && text[at + words.len()..].starts_with(continues_word);
            !joined_before && !joined_after
        })
}
