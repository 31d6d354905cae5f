//! The two files under `.github/ai` as one value.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{AgentConfig, CodyConfig, CommentThread, Document, Source, labels, meaning};

pub const AGENT_PATH: &str = ".github/ai/agent.config.json";
const CODY_PATH: &str = ".github/ai/cody.json";

const DEFAULT_MARKER: &str = "<!-- AI_MULTI_AGENT_THREAD v1 -->";

/// The two files under `.github/ai`, checked against each other.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub agent: AgentConfig,
    pub cody: CodyConfig,
}

impl Settings {
    pub fn load(source: &dyn Source) -> Result<Self> {
        let documents = source.documents(&[AGENT_PATH, CODY_PATH])?;
        Self::parse(documents[0].as_ref(), documents[1].as_ref())
    }

    pub fn parse(agent: Option<&Document>, cody: Option<&Document>) -> Result<Self> {
        let mut settings = Self::default();
        let mut agent_file = AGENT_PATH;
        let mut cody_file = CODY_PATH;
        if let Some(document) = agent {
            settings.agent = read(document)?;
            lower_provider_names(&mut settings.agent, document)?;
            agent_file = &document.name;
        }
        if let Some(document) = cody {
            settings.cody = read(document)?;
            add_with_slashes(&mut settings.cody.pull_request.protected_paths);
            cody_file = &document.name;
        }
        meaning::check(&settings.agent, agent_file, &settings.cody, cody_file)?;
        Ok(settings)
    }

    /// Built-in providers first, in lower case.
    pub fn provider_names(&self) -> Vec<&str> {
        self.agent.provider_names()
    }

    /// Every marker that a thread comment of this repository may start with.
    pub fn markers(&self) -> [&str; 2] {
        [self.marker(false), self.marker(true)]
    }

    pub fn marker(&self, cody: bool) -> &str {
        self.thread_setting(cody, |thread| &thread.marker)
            .unwrap_or(DEFAULT_MARKER)
    }

    pub fn title(&self, cody: bool) -> &str {
        self.thread_setting(cody, |thread| &thread.title)
            .unwrap_or("skflow")
    }

    fn thread_setting(
        &self,
        cody: bool,
        key: fn(&CommentThread) -> &Option<String>,
    ) -> Option<&str> {
        if cody && let Some(setting) = key(&self.cody.comment_thread) {
            return Some(setting);
        }
        key(&self.agent.comment_thread).as_deref()
    }

    /// The labels that only skflow and people may set, each with the key that names it.
    pub fn own_labels(&self) -> [(&'static str, &str); 13] {
        labels::own_labels(&self.agent, &self.cody)
    }
}

fn read<T: DeserializeOwned + Serialize>(document: &Document) -> Result<T> {
    let config: T = document.json()?;
    // Serde also fills a struct from a list, field by field. So `"labels": ["bug"]` would make
    // `bug` the label that switches the agent on.
    match list_in_place_of_object(&document.json()?, &json!(config)) {
        None => Ok(config),
        Some(keys) if keys.is_empty() => Err(document.error("expected an object, not a list")),
        Some(keys) => Err(document.error(format!(
            "{}: expected an object, not a list",
            keys.join(".")
        ))),
    }
}

/// The keys that lead to the first list in `written` where `understood` has an object.
fn list_in_place_of_object<'a>(written: &Value, understood: &'a Value) -> Option<Vec<&'a str>> {
    let fields = understood.as_object()?;
    // An empty list fills in nothing, and so does no harm.
    if written.get(0).is_some() {
        return Some(Vec::new());
    }
    for (key, value) in fields {
        if let Some(mut keys) = list_in_place_of_object(&written[key], value) {
            keys.insert(0, key);
            return Some(keys);
        }
    }
    None
}

/// Providers are chosen by labels, which have no case.
fn lower_provider_names(agent: &mut AgentConfig, document: &Document) -> Result<()> {
    let mut providers = BTreeMap::new();
    for (name, provider) in std::mem::take(&mut agent.providers) {
        if providers.insert(name.to_lowercase(), provider).is_some() {
            return Err(document.error(format!(
                "providers.{name}: another name differs from it only in case; expected one of them"
            )));
        }
    }
    agent.providers = providers;
    Ok(())
}

/// `deploy\prod`, as Windows writes it, would match nothing, and so protect nothing. A backslash may
/// also be an escape, so the pattern is added with slashes and stays as it is too.
fn add_with_slashes(patterns: &mut Vec<String>) {
    for pattern in patterns.clone() {
        let mut with_slashes = pattern.replace('\\', "/");
        while with_slashes.contains("//") {
            with_slashes = with_slashes.replace("//", "/");
        }
        if with_slashes != pattern && globset::Glob::new(&with_slashes).is_ok() {
            patterns.push(with_slashes);
        }
    }
}
