//! Toolchain steps as YAML.

use crate::init::commands::Step;

/// `first_keys` are lines to put before the step's own.
pub fn item(step: &Step, first_keys: &[&str]) -> String {
    let mut lines: Vec<String> = first_keys.iter().map(|key| (*key).to_owned()).collect();
    match step {
        Step::Run(command) => lines.push(format!("run: {command}")),
        Step::Uses(action, inputs) => {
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

/// A string for JSON and for YAML.
pub fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A list of strings for JSON and for YAML.
pub fn list(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let strings: Vec<String> = texts.into_iter().map(|it| string(it.as_ref())).collect();
    format!("[{}]", strings.join(", "))
}
