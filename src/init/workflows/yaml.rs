//! Pieces of YAML, for the [`Editor`](super::editor::Editor) to put in.

use crate::init::commands::SetupStep;

/// An item for a job's `steps`. `first_keys` are lines to put before the step's own.
pub fn step(step: &SetupStep, first_keys: &[&str]) -> String {
    let mut lines: Vec<String> = first_keys.iter().map(|key| (*key).to_owned()).collect();
    match step {
        SetupStep::Run(command) => lines.push(format!("run: {command}")),
        SetupStep::Uses { action, inputs } => {
            lines.push(format!("uses: {action}"));
            if !inputs.is_empty() {
                lines.push("with:".into());
            }
            for (key, value) in inputs {
                lines.push(format!("  {key}: {}", string(value)));
            }
        }
    }
    format!("- {}\n", lines.join("\n  "))
}

/// A key whose value is these lines, which YAML joins with spaces.
pub fn folded(key: &str, lines: &[String]) -> String {
    format!("{key}: >-\n  {}", lines.join("\n  "))
}

/// A key with these entries under it.
pub fn nested(key: &str, entries: &str) -> String {
    format!("{key}:\n  {}", entries.replace('\n', "\n  "))
}

/// A string for JSON and for YAML.
fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A list of strings for JSON and for YAML.
pub fn list(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let strings: Vec<String> = texts.into_iter().map(|it| string(it.as_ref())).collect();
    format!("[{}]", strings.join(", "))
}
