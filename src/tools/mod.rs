//! The tools that a model is offered. Whatever goes wrong in one goes back to the model as text.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use futures_util::future::{LocalBoxFuture, join_all};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{ToolResult, ToolSpec, Tools};
use crate::repo::{Commit, Overlay, Protection};
use crate::{secrets, text};

const READS_AT_ONCE: usize = 8;

#[derive(Deserialize)]
#[serde(
    tag = "tool",
    content = "arguments",
    rename_all = "snake_case",
    deny_unknown_fields
)]
enum Call {
    ListFiles {
        glob: Option<String>,
    },
    Search {
        pattern: String,
        glob: Option<String>,
    },
    ReadFile {
        path: String,
        start_line: Option<usize>,
        end_line: Option<usize>,
    },
    WriteFile {
        path: String,
        content: String,
    },
    EditFile {
        path: String,
        old: String,
        new: String,
        all: Option<bool>,
    },
    MoveFile {
        path: String,
        to: String,
    },
    DeleteFile {
        path: String,
    },
}

pub struct Toolbox {
    overlay: RefCell<Arc<Overlay>>,
    /// Present when the model may write.
    protection: Option<Arc<Protection>>,
    specs: Vec<ToolSpec>,
}

impl Toolbox {
    pub fn for_reading(commit: Arc<Commit>) -> Self {
        Self {
            overlay: RefCell::new(Arc::new(Overlay::new(commit))),
            protection: None,
            specs: read_specs().into(),
        }
    }

    pub fn for_coding(commit: Arc<Commit>, protection: Protection) -> Self {
        let specs = read_specs().into_iter().chain(write_specs()).collect();
        Self {
            protection: Some(Arc::new(protection)),
            specs,
            ..Self::for_reading(commit)
        }
    }

    pub fn overlay(&self) -> Arc<Overlay> {
        self.overlay.borrow().clone()
    }

    /// One round of calls, by name and arguments. Reads run together; a write waits for what came before it.
    async fn run_round(&self, calls: &[(&str, &Value)]) -> Vec<ToolResult> {
        let is_read =
            |(name, _): &(&str, &Value)| read_specs().iter().any(|spec| spec.name == *name);
        let batches = calls
            .chunk_by(|a, b| is_read(a) && is_read(b))
            .flat_map(|reads| reads.chunks(READS_AT_ONCE));
        let mut results = Vec::new();
        for batch in batches {
            results.extend(
                join_all(
                    batch
                        .iter()
                        .map(|(name, arguments)| self.run_one(name, arguments)),
                )
                .await,
            );
        }
        let shown = |text: &str| secrets::redact(text).into_owned();
        let refused =
            |error: anyhow::Error| text::cut(&shown(&format!("{error:#}")), 10_000).into_owned();
        results
            .into_iter()
            .map(|result| result.map(|text| shown(&text)).map_err(refused))
            .collect()
    }

    async fn run_one(&self, name: &str, arguments: &Value) -> Result<String> {
        tracing::info!(
            "tool: {} {}",
            text::cut(name, 40),
            text::cut(&secrets::redact(&subject(arguments)), 120)
        );
        if !self.specs.iter().any(|spec| spec.name == name) {
            let names: Vec<&str> = self.specs.iter().map(|spec| spec.name).collect();
            bail!(
                "there is no tool `{name}`; the tools are {}",
                names.join(", ")
            );
        }
        if !arguments.is_object() {
            bail!("the arguments are not a JSON object");
        }
        let call = Call::deserialize(json!({ "tool": name, "arguments": arguments }))
            .context("the arguments do not fit")?;
        let (before, protection) = (self.overlay(), self.protection.clone());
        let mut overlay = before.clone();
        let work = move || {
            call.apply(&mut overlay, protection.as_deref())
                .map(|report| (report, overlay))
        };
        let (report, after) = tokio::task::spawn_blocking(work).await??;
        if !Arc::ptr_eq(&before, &after) {
            self.overlay.replace(after);
        }
        Ok(report)
    }
}

impl Tools for Toolbox {
    fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    fn run<'a>(
        &'a self,
        calls: &'a [(&'a str, &'a Value)],
    ) -> LocalBoxFuture<'a, Result<Vec<ToolResult>>> {
        Box::pin(async { Ok(self.run_round(calls).await) })
    }

    fn changes(&self) -> LocalBoxFuture<'_, Result<String>> {
        let overlay = self.overlay();
        Box::pin(crate::process::in_background(move || overlay.diff()))
    }

    fn reset(&self) {
        self.overlay
            .replace(Arc::new(Overlay::new(self.overlay().base.clone())));
    }
}

fn subject(arguments: &Value) -> String {
    text::one_line(
        ["path", "pattern", "glob"]
            .iter()
            .find_map(|key| arguments[key].as_str())
            .unwrap_or_default(),
    )
}

impl Call {
    fn apply(self, overlay: &mut Arc<Overlay>, protection: Option<&Protection>) -> Result<String> {
        let base = overlay.base.clone();
        let admit = |path: &str| {
            protection
                .ok_or_else(|| anyhow!("files cannot be changed in this step"))?
                .admit(&base, path)
        };
        match self {
            Self::ListFiles { glob } => overlay.list_files(glob.as_deref()),
            Self::Search { pattern, glob } => overlay.search(&pattern, glob.as_deref()),
            Self::ReadFile {
                path,
                start_line,
                end_line,
            } => overlay.read_file(&path, start_line, end_line),
            Self::WriteFile { path, content } => {
                Arc::make_mut(overlay).write_file(admit(&path)?, &content)
            }
            Self::EditFile {
                path,
                old,
                new,
                all,
            } => Arc::make_mut(overlay).edit_file(admit(&path)?, &old, &new, all == Some(true)),
            Self::MoveFile { path, to } => {
                Arc::make_mut(overlay).move_file(admit(&path)?, admit(&to)?)
            }
            Self::DeleteFile { path } => Arc::make_mut(overlay).delete_file(admit(&path)?),
        }
    }
}

/// Parameters are name, type and description; a name that ends in `?` is optional.
fn spec(
    name: &'static str,
    description: &'static str,
    parameters: &[(&str, &str, &str)],
) -> ToolSpec {
    let property = |(name, kind, description): &(&str, &str, &str)| {
        (
            name.trim_end_matches('?').to_owned(),
            json!({ "type": kind, "description": description }),
        )
    };
    let properties: serde_json::Map<String, Value> = parameters.iter().map(property).collect();
    let required: Vec<&str> = parameters
        .iter()
        .map(|(name, ..)| *name)
        .filter(|name| !name.ends_with('?'))
        .collect();
    let parameters = json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
    ToolSpec {
        name,
        description: description.to_owned(),
        parameters,
    }
}

const PATH: (&str, &str, &str) = ("path", "string", "From the repository's root");
const GLOB: (&str, &str, &str) = (
    "glob?",
    "string",
    "Only these files, such as src/**/*.rs, *.md or docs",
);

fn read_specs() -> [ToolSpec; 3] {
    [
        spec(
            "list_files",
            "List the repository's tracked files.",
            &[GLOB],
        ),
        spec(
            "search",
            "Find the lines that match a regular expression, as path:line: text.",
            &[
                (
                    "pattern",
                    "string",
                    "Case-sensitive unless it starts with (?i); no look-around",
                ),
                GLOB,
            ],
        ),
        spec(
            "read_file",
            "Read a text file. Each line starts with its number and a tab, which are not part of the file.",
            &[
                PATH,
                ("start_line?", "integer", "From 1"),
                ("end_line?", "integer", "Inclusive"),
            ],
        ),
    ]
}

fn write_specs() -> [ToolSpec; 4] {
    [
        spec(
            "write_file",
            "Create a file, or replace all of one.",
            &[PATH, ("content", "string", "The whole file")],
        ),
        spec(
            "edit_file",
            "Replace an exact piece of a file. Prefer this for existing files.",
            &[
                PATH,
                (
                    "old",
                    "string",
                    "The text to replace, exactly as it stands, long enough to be unique",
                ),
                ("new", "string", "What takes its place"),
                ("all?", "boolean", "Replace every occurrence"),
            ],
        ),
        spec(
            "move_file",
            "Move or rename a file.",
            &[PATH, ("to", "string", "Its new path")],
        ),
        spec("delete_file", "Delete a file.", &[PATH]),
    ]
}
