//! The hooks of `.pre-commit-config.yaml`, as runs of the tools behind them.

use serde_json::Value;

use super::found::{Install, Role, Run};
use super::scripts::{Place, Reader};
use crate::init::ci::strings;
use crate::init::known_tools::{self, Hook, Origin, Tool};
use crate::init::subproject::{Subproject, quoted};
use crate::init::words;
use crate::text;

const PATH: &str = ".pre-commit-config.yaml";

/// pre-commit's names for kinds of file, where they are not the one ending of such files.
const ENDINGS: [(&str, &[&str]); 6] = [
    ("python", &["py"]),
    ("jupyter", &["ipynb"]),
    ("javascript", &["js", "cjs", "mjs"]),
    ("markdown", &["md"]),
    ("yaml", &["yaml", "yml"]),
    ("rust", &["rs"]),
];

pub fn read<'a>(reader: &mut Reader<'a>, root: Subproject<'a>) {
    if !root.has(PATH) {
        return;
    }
    let settings: Value = match root.checkout.document(PATH).and_then(|it| it.yaml()) {
        Ok(settings) => settings,
        Err(cause) => {
            reader.runs.notes.push(words::unreadable_settings(&cause));
            return;
        }
    };
    for repo in settings["repos"].as_array().into_iter().flatten() {
        for hook in repo["hooks"].as_array().into_iter().flatten() {
            if strings(&hook["stages"]) == ["manual"] || repo["repo"] == "meta" {
                continue;
            }
            let id = hook["id"].as_str().unwrap_or_default();
            let args: Vec<String> = strings(&hook["args"]).into_iter().map(quoted).collect();
            let command = hook["entry"].as_str().or(known_tools::stand_in_for(id));
            if let Some(command) = command {
                let mut place = Place::new(PATH, root, Role::Gate);
                place.gets_files = hook["pass_filenames"] != false && !command.starts_with("cargo");
                reader.script(&format!("{command} {}", args.join(" ")), &mut place);
            } else if let Some(run) = run_of(&settings, repo, hook, &args, root) {
                reader.runs.known.push(run);
            } else {
                reader.runs.pass_over(PATH, id);
            }
        }
    }
}

fn run_of<'a>(
    settings: &Value,
    repo: &Value,
    hook: &Value,
    args: &[String],
    root: Subproject<'a>,
) -> Option<Run<'a>> {
    let (tool, known) = Tool::with_hook(hook["id"].as_str()?)?;
    let additions = strings(&hook["additional_dependencies"]);
    // Node would not find a plug-in that is installed beside the tool.
    if matches!(tool.origin, Origin::Npm(_)) && !additions.is_empty() {
        return None;
    }
    let files = if hook["pass_filenames"] == false {
        None
    } else {
        Some(file_list(settings, hook, known)?)
    };
    Some(Run {
        tool,
        folder: root,
        role: Role::Gate,
        args: Some(
            format!("{} {}", known.args, tool.own_args(args))
                .trim()
                .to_owned(),
        ),
        files,
        install: Install::Alone {
            version: version(repo["rev"].as_str().unwrap_or_default(), &root.text(PATH)),
            additions: additions.into_iter().map(String::from).collect(),
        },
    })
}

/// Lists the files that pre-commit would give the hook. `None` if grep cannot take its patterns.
fn file_list(settings: &Value, hook: &Value, known: &Hook) -> Option<String> {
    let mut types = [strings(&hook["types"]), strings(&hook["types_or"])].concat();
    types.retain(|name| !["file", "text"].contains(name));
    if types.is_empty() {
        types = known.types.to_vec();
    }
    let mut list = "git ls-files -zco --exclude-standard".to_owned();
    for name in &types {
        let endings = match ENDINGS.iter().find(|(known, _)| known == name) {
            Some((_, endings)) => endings,
            None => std::slice::from_ref(name),
        };
        for ending in endings {
            list += &format!(" {}", quoted(&format!("*.{ending}")));
        }
    }
    for place in [settings, hook] {
        for (key, options) in [("files", "-zP"), ("exclude", "-zvP")] {
            let Some(pattern) = place[key].as_str() else {
                continue;
            };
            // In one line, a comment would swallow the rest of the pattern.
            if pattern.contains('#') {
                return None;
            }
            let pattern = quoted(&text::one_line(pattern));
            list += &format!(" | grep {options} -e {pattern}");
        }
    }
    Some(list)
}

/// A hook's tag is its tool's version. `pre-commit autoupdate --freeze` moves it into a comment.
fn version(rev: &str, settings: &str) -> Option<String> {
    let frozen = settings
        .lines()
        .find_map(|line| line.split_once(rev)?.1.split_once("# frozen:"));
    let tag = match frozen {
        Some((_, tag)) => tag.trim(),
        None => rev,
    };
    let version = tag.trim_start_matches('v');
    if version.starts_with(|c: char| c.is_ascii_digit()) && version.contains('.') {
        Some(version.to_owned())
    } else {
        None
    }
}
