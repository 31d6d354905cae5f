//! Which provider answers, and who may stand in for it.

use anyhow::{Result, bail};

use crate::config::{Settings, Step};
use crate::model::Provider;

/// The chosen provider, then its stand-ins. Never empty.
pub struct Candidates(pub(super) Vec<Provider>);

impl Candidates {
    pub fn first(&self) -> &Provider {
        &self.0[0]
    }

    pub fn has_one_ready(&self) -> bool {
        self.0
            .iter()
            .any(|provider| provider.missing_variables().is_empty())
    }
}

/// A provider that a person `named`, by flag or by label, is never replaced.
pub fn choose(settings: &Settings, step: Step, named: Option<&str>) -> Result<Candidates> {
    let choice = &settings.cody.providers;
    if let Some(name) = named {
        return Ok(Candidates(vec![Provider::named(name, settings)?]));
    }
    if let Some(name) = choice.by_step.get(&step).or(choice.default.as_ref()) {
        let mut candidates: Vec<Provider> = Vec::new();
        for name in [name].into_iter().chain(&choice.fallback_order) {
            let provider = Provider::named(name, settings)?;
            if candidates
                .iter()
                .all(|earlier| earlier.name != provider.name)
            {
                candidates.push(provider);
            }
        }
        return Ok(Candidates(candidates));
    }
    let mut keyless = Vec::new();
    for name in settings.provider_names() {
        let provider = Provider::named(name, settings)?;
        let missing = provider.missing_variables();
        if missing.is_empty() && !provider.is_offline() {
            return Ok(Candidates(vec![provider]));
        }
        if provider.via.is_some() {
            keyless.push(format!("{name} lacks {}", missing.join(", ")));
        }
    }
    if !keyless.is_empty() {
        bail!("no provider is ready: {}", keyless.join("; "));
    }
    bail!(
        "no provider has a key: set OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, or \
         LOCAL_BASE_URL and LOCAL_MODEL"
    )
}
