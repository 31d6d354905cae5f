//! What a mode tells the Actions runner: outputs, the job summary and annotations.

use std::fs::OpenOptions;
use std::io::Write;

use anyhow::{Context, Result};

use super::server_url;
use crate::markdown::{Safe, safe};
use crate::{console, env, error, secrets, text};

/// The runner rejects a larger summary whole.
const SUMMARY_LIMIT: usize = 1 << 20;
/// A job's outputs may be 1 MB in all, counted as UTF-16, and two of them can be long.
const OUTPUT_LIMIT: usize = 240_000;

/// Every output that a mode may set.
pub const OUTPUTS: [&str; 13] = [
    "status",
    "reason",
    "state",
    "provider",
    "needs_human",
    "comment_url",
    "pr_url",
    "input_tokens",
    "cached_tokens",
    "output_tokens",
    "cost_usd",
    "dag",
    "mermaid",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done,
    Skipped,
    Failed { exit_code: u8 },
}

/// How a mode ended.
#[derive(Clone, Debug)]
#[must_use]
pub struct Outcome {
    pub status: Status,
    pub reason: String,
    outputs: Vec<(&'static str, String)>,
    summary: Vec<Safe>,
}

impl Outcome {
    fn new(status: Status, reason: String) -> Self {
        Self {
            status,
            reason,
            outputs: Vec::new(),
            summary: Vec::new(),
        }
    }

    pub fn done(reason: impl Into<String>) -> Self {
        Self::new(Status::Done, reason.into())
    }

    pub fn skipped(reason: impl Into<String>) -> Self {
        Self::new(Status::Skipped, reason.into())
    }

    pub fn failed(error: &anyhow::Error) -> Self {
        Self::new(
            Status::Failed {
                exit_code: error::exit_code(error),
            },
            format!("{error:#}"),
        )
    }

    /// Sets one of [`OUTPUTS`].
    pub fn output(mut self, name: &'static str, value: impl Into<String>) -> Self {
        debug_assert!(OUTPUTS.contains(&name), "{name} is not an output");
        self.outputs.retain(|(earlier, _)| *earlier != name);
        self.outputs.push((name, value.into()));
        self
    }

    pub fn outputs(
        mut self,
        outputs: impl IntoIterator<Item = (&'static str, impl Into<String>)>,
    ) -> Self {
        for (name, value) in outputs {
            self = self.output(name, value);
        }
        self
    }

    /// Adds a paragraph to the job summary.
    pub fn summary(mut self, part: Safe) -> Self {
        self.summary.push(part);
        self
    }

    /// This outcome, with the outputs and the summary of the work that came before it.
    pub fn after(self, earlier: Outcome) -> Self {
        let mut whole = Self {
            status: self.status,
            reason: self.reason,
            ..earlier
        };
        whole.summary.extend(self.summary);
        whole.outputs(self.outputs)
    }

    /// Logs the outcome, hands it to the runner if there is one, and gives the exit code.
    pub fn publish(&self) -> u8 {
        let (status, exit_code) = match self.status {
            Status::Done => ("done", 0),
            Status::Skipped => ("skipped", 0),
            Status::Failed { exit_code } => ("failed", exit_code),
        };
        match self.status {
            Status::Failed { .. } => tracing::error!("{}", self.reason),
            Status::Skipped => tracing::info!("skipped: {}", self.reason),
            Status::Done if self.reason.is_empty() => {}
            Status::Done => tracing::info!("{}", self.reason),
        }
        let reason = text::cut(&console::inert(&self.reason), 4_000).into_owned();
        if exit_code != 0 {
            command("error title=skflow", &reason);
        }
        let outputs = append("GITHUB_OUTPUT", || self.outputs_file(status, &reason));
        let summary = append("GITHUB_STEP_SUMMARY", || self.summary_file(status, &reason));
        if let (Err(error), _) | (_, Err(error)) = (outputs, summary) {
            tracing::error!("{error:#}");
            return exit_code.max(1);
        }
        exit_code
    }

    fn outputs_file(&self, status: &str, reason: &str) -> String {
        let own = [
            ("status", status.to_owned()),
            ("reason", text::one_line(reason)),
        ];
        let mut file = String::new();
        for (name, value) in own.iter().chain(&self.outputs) {
            let value = secrets::redact(value);
            if value.encode_utf16().count() > OUTPUT_LIMIT {
                tracing::warn!(
                    "the output `{name}` is too large for the runner and is left unset; write it \
                     to a file instead"
                );
            } else if value.contains(['\n', '\r']) {
                // A text cannot hold its own hash, so it cannot end the value early.
                let delimiter = format!("skflow_{}", text::fingerprint(&value));
                file += &format!("{name}<<{delimiter}\n{value}\n{delimiter}\n");
            } else {
                file += &format!("{name}={value}\n");
            }
        }
        file
    }

    fn summary_file(&self, status: &'static str, reason: &str) -> String {
        let reason = if reason.contains('\n') {
            Safe::block("text", reason)
        } else {
            Safe::text(reason)
        };
        let mut parts = vec![safe!("### skflow: {}", status), reason];
        let mut room = SUMMARY_LIMIT - 50_000;
        for part in &self.summary {
            let size = part.len() + "\n\n".len();
            if size <= room {
                room -= size;
                parts.push(part.clone());
            } else {
                parts.push(safe!("*A part was too large for this summary.*"));
            }
        }
        format!("{}\n", Safe::paragraphs(parts))
    }
}

/// Sends one of skflow's own runner commands, such as `group`, with `data` as mere text. Outside
/// Actions it does nothing.
pub fn command(name: &'static str, data: &str) {
    if env::in_actions() {
        console::print_trusted(&format!(
            "::{name}::{}",
            console::inert(data)
                .replace('%', "%25")
                .replace('\n', "%0A")
        ));
    }
}

pub fn has_job_summary() -> bool {
    env::var("GITHUB_STEP_SUMMARY").is_some()
}

/// The file of the workflow that this job runs in, from the repository's root.
pub fn workflow_path() -> Option<String> {
    // It has the form OWNER/NAME/PATH@REF.
    let reference = env::var("GITHUB_WORKFLOW_REF")?;
    let place = reference.split('@').next()?;
    place.splitn(3, '/').nth(2).map(str::to_owned)
}

/// The page of this workflow run.
pub fn run_url() -> Option<String> {
    Some(format!(
        "{}/{}/actions/runs/{}",
        server_url(),
        env::var("GITHUB_REPOSITORY")?,
        env::var("GITHUB_RUN_ID")?
    ))
}

fn append(variable: &str, content: impl FnOnce() -> String) -> Result<()> {
    let Some(path) = env::var(variable) else {
        return Ok(());
    };
    let file = OpenOptions::new().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(content().as_bytes()))
        .with_context(|| format!("cannot write {variable}"))
}
