//! The hooks of `.pre-commit-config.yaml`, as calls of the linters behind them.

use serde_json::Value;

use super::found::{Call, Install, Role};
use super::scanner::{Scanner, Shell};
use crate::init::folder::Folder;
use crate::init::known_linters::{self, Hook, Linter, Origin};
use crate::init::quoting::quoted;
use crate::init::values::{items, string, strings};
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

pub fn scan<'a>(scanner: &mut Scanner<'a>, root: Folder<'a>) {
    if !root.has(PATH) {
        return;
    }
    let settings = match root.checkout.yaml(PATH) {
        Ok(settings) => settings,
        Err(cause) => {
            scanner.found.unreadable.push(cause);
            return;
        }
    };
    for repo in items(&settings["repos"]) {
        for hook in items(&repo["hooks"]) {
            if strings(&hook["stages"]) == ["manual"] || repo["repo"] == "meta" {
                continue;
            }
            let id = string(&hook["id"]);
            if let Some(command) = hook["entry"].as_str().or(known_linters::stand_in_for(id)) {
                let mut shell = Shell::new(PATH, root, Role::Required);
                // Cargo takes no files, so its hooks are given none.
                shell.gets_more_arguments = gets_files(hook) && !command.starts_with("cargo");
                let script = format!("{command} {}", quoted_args(hook).join(" "));
                scanner.script(&script, &mut shell);
            } else if let Some(call) = call_of(&settings, repo, hook, root) {
                scanner.found.calls.push(call);
            } else {
                scanner.found.pass_over(PATH, id);
            }
        }
    }
}

fn gets_files(hook: &Value) -> bool {
    hook["pass_filenames"] != false
}

fn quoted_args(hook: &Value) -> Vec<String> {
    strings(&hook["args"]).into_iter().map(quoted).collect()
}

/// `None` for a hook that is unknown, or that cannot be run without pre-commit.
fn call_of<'a>(settings: &Value, repo: &Value, hook: &Value, root: Folder<'a>) -> Option<Call<'a>> {
    let (linter, known) = Linter::with_hook(string(&hook["id"]))?;
    let additions = strings(&hook["additional_dependencies"]);
    // Node would not find a plug-in that is installed beside the linter.
    if matches!(linter.origin, Origin::Npm(_)) && !additions.is_empty() {
        return None;
    }
    let mut files = None;
    if gets_files(hook) {
        files = Some(file_list(settings, hook, known)?);
    }
    let args = format!("{} {}", known.args, linter.own_args(&quoted_args(hook)));
    Some(Call {
        linter,
        folder: root,
        role: Role::Required,
        args: Some(args.trim().to_owned()),
        files,
        install: Install::Alone {
            version: version(repo, &root.text(PATH)),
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
    // Both the whole file and the hook may narrow the list.
    for level in [settings, hook] {
        for (key, options) in [("files", "-zP"), ("exclude", "-zvP")] {
            let Some(pattern) = level[key].as_str() else {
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

/// A hook's tag is its linter's version. `pre-commit autoupdate --freeze` moves the tag into a
/// comment, which only the file's text has.
fn version(repo: &Value, text: &str) -> Option<String> {
    let rev = repo["rev"].as_str()?;
    let mut tag = rev;
    for line in text.lines() {
        if let Some((setting, frozen)) = line.split_once("# frozen:")
            && setting.contains(rev)
        {
            tag = frozen.trim();
            break;
        }
    }
    let version = tag.trim_start_matches('v');
    if version.starts_with(|c: char| c.is_ascii_digit()) && version.contains('.') {
        Some(version.to_owned())
    } else {
        None
    }
}
