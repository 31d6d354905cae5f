//! The action's inputs as a command line. `action/launch.sh` has already found the binary, and has
//! turned the inputs that are keys into variables.

use anyhow::Result;
use clap::Parser;

use super::arguments::Cli;
use crate::error::{did_you_mean, invalid};
use crate::text;

/// How an input becomes arguments.
#[derive(Clone, Copy)]
enum Input {
    /// `--name=value`.
    Value(&'static str),
    /// `--name`, for `true`.
    Switch(&'static str),
    /// A positional argument that the mode needs.
    Needed(&'static str),
    /// Positional arguments that the mode needs all of, or none.
    Together(&'static str),
    /// One positional argument a line.
    Lines(&'static str),
}
use Input::{Lines, Needed, Switch, Together, Value};

struct Mode {
    name: &'static str,
    /// The argument that selects the mode.
    command: Option<&'static str>,
    inputs: &'static [Input],
}

const fn subcommand(name: &'static str, inputs: &'static [Input]) -> Mode {
    Mode {
        name,
        command: Some(name),
        inputs,
    }
}

#[rustfmt::skip]
const MODES: [Mode; 10] = [
    subcommand("agent", &[Value("provider"), Value("state"), Switch("dry_run")]),
    Mode { name: "check", command: Some("--check"), inputs: &[
        Value("provider"), Value("state"), Value("config"), Value("template"), Value("schema"),
        Value("context"), Value("out"), Switch("live"),
    ] },
    Mode { name: "run", command: None, inputs: &[
        Value("provider"), Value("state"), Value("config"), Value("template"), Value("schema"),
        Value("context"), Value("out"),
    ] },
    subcommand("checks", &[Lines("checks"), Value("out"), Value("timeout"), Switch("parallel")]),
    subcommand("report", &[Value("results"), Value("job_result"), Switch("dry_run")]),
    subcommand("plan", &[
        Needed("goal"), Value("context"), Value("recipe"), Switch("no_recipe"), Value("recipes"),
        Value("provider"), Value("format"), Value("out"),
    ]),
    subcommand("visualize", &[Needed("file"), Switch("anchors")]),
    subcommand("list-recipes", &[Value("recipes"), Value("format")]),
    subcommand("dispatch", &[
        Needed("bundle"), Value("workspace_root"), Value("jobs"), Value("format"),
        Switch("dry_run"),
    ]),
    subcommand("chain", &[
        Together("order"), Together("step"), Value("summary"), Value("failed"), Switch("dry_run"),
    ]),
];

impl Mode {
    fn takes(&self, input: &str) -> bool {
        self.inputs.iter().any(|it| it.name() == input)
    }
}

impl Input {
    fn name(self) -> &'static str {
        let (Value(name) | Switch(name) | Needed(name) | Together(name) | Lines(name)) = self;
        name
    }

    fn flag(self) -> String {
        format!("--{}", self.name().replace('_', "-"))
    }
}

pub fn command_line() -> Result<Cli> {
    let arguments =
        arguments(&|name| std::env::var(format!("SKFLOW_INPUT_{}", name.to_uppercase())).ok())?;
    Cli::try_parse_from(arguments).map_err(|error| {
        let message = error.to_string();
        // clap's further paragraphs are about flags, which a workflow does not have.
        let first_paragraph = message.split("\n\n").next().unwrap_or_default();
        let cause = first_paragraph.trim_start_matches("error: ");
        invalid!(
            "the action's inputs are not valid: {}",
            text::one_line(cause)
        )
    })
}

fn arguments(raw: &dyn Fn(&str) -> Option<String>) -> Result<Vec<String>> {
    // action.yml hands secrets to every mode that is not spelt `checks`, so no other spelling may
    // select that one.
    let mode = match raw("mode").as_deref() {
        None | Some("") => find_mode("agent")?,
        Some(name) => find_mode(name)?,
    };
    let value = |input: Input| match raw(input.name())?.trim() {
        "" => None,
        value => Some(value.to_owned()),
    };
    refuse_other_inputs(mode, &value)?;

    let mut arguments = vec!["skflow".to_owned()];
    arguments.extend(mode.command.map(String::from));
    let mut positional = Vec::new();
    let any_together = mode
        .inputs
        .iter()
        .any(|input| matches!(input, Together(_)) && value(*input).is_some());
    for &input in mode.inputs {
        match (input, value(input)) {
            (Value(_), Some(value)) => arguments.push(format!("{}={value}", input.flag())),
            (Switch(name), Some(value)) => {
                if is_on(name, &value)? {
                    arguments.push(input.flag());
                }
            }
            (Needed(_) | Together(_), Some(value)) => positional.push(value),
            (Lines(_), Some(lines)) => positional.extend(commands(&lines)),
            (Value(_) | Switch(_), None) => {}
            (Together(_), None) if !any_together => {}
            (Needed(name) | Together(name) | Lines(name), None) => {
                return Err(invalid!(
                    "the mode `{}` needs the input `{name}`",
                    mode.name
                ));
            }
        }
    }
    if !positional.is_empty() {
        arguments.push("--".into());
        arguments.extend(positional);
    }
    Ok(arguments)
}

fn find_mode(name: &str) -> Result<&'static Mode> {
    if let Some(mode) = MODES.iter().find(|mode| mode.name == name) {
        return Ok(mode);
    }
    let names = MODES.map(|mode| mode.name);
    Err(invalid!(
        "unknown mode `{name}`{}; expected {}",
        did_you_mean(name, names),
        names.join(", ")
    ))
}

/// Ignoring an input would hide a forgotten `mode`, or run for real under `dry_run`.
fn refuse_other_inputs(mode: &Mode, value: &dyn Fn(Input) -> Option<String>) -> Result<()> {
    for &input in MODES.iter().flat_map(|other| other.inputs) {
        let name = input.name();
        if mode.takes(name) {
            continue;
        }
        let is_given = match (input, value(input)) {
            (Switch(_), Some(value)) => is_on(name, &value)?,
            (_, value) => value.is_some(),
        };
        if is_given {
            let modes: Vec<_> = MODES
                .iter()
                .filter(|other| other.takes(name))
                .map(|other| other.name)
                .collect();
            return Err(invalid!(
                "the mode `{}` takes no input `{name}`; it is for {}",
                mode.name,
                modes.join(", ")
            ));
        }
    }
    Ok(())
}

fn is_on(name: &str, value: &str) -> Result<bool> {
    value
        .to_lowercase()
        .parse()
        .map_err(|_| invalid!("the input `{name}` must be true or false, not `{value}`"))
}

fn commands(lines: &str) -> impl Iterator<Item = String> {
    lines
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(String::from)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::Value as Json;

    use super::*;
    use crate::config::Document;
    use crate::github::runner::OUTPUTS;

    fn manifest() -> Json {
        Document::built_in("action.yml", include_str!("../../action.yml"))
            .yaml()
            .unwrap()
    }

    fn keys(object: &Json) -> Vec<&str> {
        object
            .as_object()
            .unwrap()
            .keys()
            .map(String::as_str)
            .collect()
    }

    /// The first two cells of each row in a section of the manual.
    fn documented(heading: &str) -> Vec<(&'static str, &'static str)> {
        let section = include_str!("../../docs/action.md")
            .split("\n## ")
            .find(|part| part.starts_with(heading));
        let rows = section
            .unwrap()
            .lines()
            .filter_map(|line| line.strip_prefix("| `")?.split_once("` | "));
        rows.map(|(name, rest)| (name, rest.split(" | ").next().unwrap()))
            .collect()
    }

    fn documented_names(heading: &str) -> Vec<&'static str> {
        documented(heading)
            .into_iter()
            .map(|(name, _)| name)
            .collect()
    }

    fn arguments_for(inputs: &[(&str, &str)]) -> Vec<String> {
        let value = |wanted: &str| {
            inputs
                .iter()
                .find(|(name, _)| *name == wanted)
                .map(|(_, value)| value.to_string())
        };
        arguments(&value).unwrap()
    }

    #[test]
    fn the_manual_the_manifest_and_the_code_have_the_same_inputs() {
        let manifest = manifest();
        assert_eq!(documented_names("Modes"), MODES.map(|mode| mode.name));
        assert_eq!(documented_names("Inputs"), keys(&manifest["inputs"]));

        let mut read: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for (mode, input) in MODES
            .iter()
            .flat_map(|mode| mode.inputs.iter().map(move |input| (mode, input)))
        {
            read.entry(input.name())
                .or_default()
                .push(format!("`{}`", mode.name));
        }
        for (name, modes) in documented("Inputs") {
            let variable = format!("SKFLOW_INPUT_{}", name.to_uppercase());
            let expression = manifest["runs"]["steps"][0]["env"][&variable]
                .as_str()
                .unwrap_or_default();
            assert!(
                expression.contains(&format!(" inputs.{name} ")),
                "{name} is not passed on"
            );
            match read.remove(name) {
                Some(actual) => assert_eq!(modes, actual.join(", "), "{name}"),
                None if name == "mode" => {}
                None => assert!(
                    include_str!("../../action/launch.sh").contains(&variable),
                    "nothing reads {name}"
                ),
            }
        }
        assert!(read.is_empty(), "not in action.yml: {read:?}");
    }

    #[test]
    fn the_manual_the_manifest_and_the_code_have_the_same_outputs() {
        let outputs = &manifest()["outputs"];
        assert_eq!(keys(outputs), OUTPUTS);
        assert_eq!(documented_names("Outputs"), OUTPUTS);
        for name in OUTPUTS {
            assert_eq!(
                outputs[name]["value"],
                format!("${{{{ steps.skflow.outputs.{name} }}}}")
            );
        }
    }

    #[test]
    fn every_mode_accepts_each_of_its_inputs() {
        let example = |input: &Input| match (input, input.name()) {
            (Switch(_), _) => "true",
            (_, "state") => "planning",
            (_, "format") => "json",
            _ => "1",
        };
        for mode in &MODES {
            let is_needed = |input: &&Input| {
                !matches!(input, Value(_) | Switch(_))
                    || input.name() == "results"
                    || (mode.name == "run"
                        && ["provider", "state", "context"].contains(&input.name()))
            };
            for input in mode.inputs {
                let given = mode.inputs.iter().filter(is_needed).chain([input]);
                let given: Vec<_> = given.map(|input| (input.name(), example(input))).collect();
                let arguments = arguments_for(&[&[("mode", mode.name)], &given[..]].concat());
                assert!(Cli::try_parse_from(&arguments).is_ok(), "{arguments:?}");
            }
        }
    }

    #[test]
    fn text_that_looks_like_flags_or_shell_stays_one_argument() {
        let text = "--out=x \"a\" 'b'\n$(c)";
        assert_eq!(
            arguments_for(&[
                ("mode", "plan"),
                ("goal", text),
                ("context", text),
                ("no_recipe", "True"),
                ("live", "false")
            ]),
            [
                "skflow",
                "plan",
                &format!("--context={text}"),
                "--no-recipe",
                "--",
                text
            ]
        );
        assert_eq!(
            arguments_for(&[
                ("mode", "checks"),
                ("checks", "A: a # x\r\n\n# B: b\n  C: c\n"),
                ("out", "")
            ]),
            ["skflow", "checks", "--", "A: a # x", "C: c"]
        );
    }
}
