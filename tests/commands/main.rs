//! The commands that need no issue on GitHub, and the manual held against the product.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod clouds;
mod docs;
mod imports;
mod locate;
mod one_turn;
mod planning;
mod preflight;
mod providers;
mod readme;
mod review;
mod stored;

use serde_json::{Value, json};
use support::*;

const CONFIG: &str = ".github/ai/agent.config.json";
const CONTEXT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/context.json");
const PROVIDERS: [&str; 4] = ["codex", "claude", "gemini", "local"];

impl World {
    /// skflow with every provider within reach.
    fn with_models(&self, arguments: &[&str]) -> Skflow {
        self.skflow(arguments)
            .with_keys()
            .env("LOCAL_BASE_URL", format!("{}/v1/", self.model.url()))
            .env("LOCAL_MODEL", "tiny")
    }

    fn turn(&self, provider: &str) -> Skflow {
        self.with_models(&[
            "--provider",
            provider,
            "--state",
            "planning",
            "--context",
            CONTEXT,
        ])
    }

    fn result(&self) -> Value {
        serde_json::from_str(&self.read("ai_result.json")).unwrap()
    }
}
