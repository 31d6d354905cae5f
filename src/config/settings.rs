//! The two files under `.github/ai` as one value.

use anyhow::Result;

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
        let mut documents = source.documents(&[AGENT_PATH, CODY_PATH])?.into_iter();
        Self::parse(
            documents.next().flatten().as_ref(),
            documents.next().flatten().as_ref(),
        )
    }

    pub fn parse(agent: Option<&Document>, cody: Option<&Document>) -> Result<Self> {
        let mut settings = Self {
            agent: agent.map(Document::json).transpose()?.unwrap_or_default(),
            cody: cody.map(Document::json).transpose()?.unwrap_or_default(),
        };
        let providers = std::mem::take(&mut settings.agent.providers);
        settings.agent.providers = providers
            .into_iter()
            .map(|(name, config)| (name.to_lowercase(), config))
            .collect();
        let agent_file = agent.map_or(AGENT_PATH, |document| &document.name);
        let cody_file = cody.map_or(CODY_PATH, |document| &document.name);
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
