//! What a target of a Makefile or justfile runs, and what an environment of `tox.ini` does.

#[derive(Default)]
pub struct Recipe {
    /// The targets that are made first.
    pub needs: Vec<String>,
    /// Each runs in a shell of its own.
    pub lines: Vec<String>,
}

/// Variables may name each other this deep.
const EXPANSIONS: usize = 3;
/// A longer line is no call of a linter, and is not expanded further.
const LONGEST_LINE: usize = 2_000;

/// `None` if the file has no such target. It may have several rules for one.
pub fn make_target(file: &str, target: &str) -> Option<Recipe> {
    let file = file.replace("\\\n", " ");
    let mut found: Option<Recipe> = None;
    let mut is_inside = false;
    for line in file.lines() {
        if line.trim().is_empty() || line.starts_with('#') {
            continue;
        }
        if line.starts_with([' ', '\t']) {
            if is_inside && let Some(recipe) = &mut found {
                // These marks tell make how to run the line.
                let command = line.trim_start().trim_start_matches(['@', '-', '+']);
                recipe.lines.push(expand(command, &file));
            }
            continue;
        }
        let (targets, needs) = line.split_once(':').unwrap_or_default();
        let needs = needs.split('#').next().unwrap_or_default();
        // `NAME := VALUE` has a colon too.
        let is_rule = !needs.contains('=');
        is_inside = is_rule && targets.split_whitespace().any(|name| name == target);
        if is_inside {
            let needs = needs.split_whitespace().map(String::from);
            found.get_or_insert_default().needs.extend(needs);
        }
    }
    found
}

/// Puts in the variables that the Makefile sets.
fn expand(command: &str, file: &str) -> String {
    let mut command = command.replace("$(MAKE)", "make");
    for _ in 0..EXPANSIONS {
        if !command.contains('$') {
            break;
        }
        for line in file.lines().filter(|line| !line.starts_with('\t')) {
            let Some((name, value)) = line.split_once('=') else {
                continue;
            };
            let name = name.trim_end_matches([':', '?']).trim();
            let value = value.split('#').next().unwrap_or_default().trim();
            for reference in [format!("$({name})"), format!("${{{name}}}")] {
                if command.len().max(value.len()) < LONGEST_LINE {
                    command = command.replace(&reference, value);
                }
            }
        }
    }
    command
}

/// The environment as one script: its dependencies' install, then its commands.
pub fn tox_environment(file: &str, name: &str) -> String {
    let mut script = String::new();
    for dependency in tox_setting(file, name, "deps").lines().map(str::trim) {
        // A line with a colon holds for only some environments.
        if let Some(list) = dependency.strip_prefix("-r") {
            script += &format!("pip install -r {list}\n");
        } else if !dependency.is_empty() && !dependency.contains([':', '\'', '#']) {
            script += &format!("pip install '{dependency}'\n");
        }
    }
    script += &tox_setting(file, name, "commands");

    let mut script = script
        .replace("{envpython}", "python")
        .replace("{env_python}", "python")
        .replace("{toxinidir}", ".")
        .replace("{tox_root}", ".");
    // With no arguments of its own, tox puts in what follows the colon.
    if let Some((before, rest)) = script.split_once("{posargs")
        && let Some((default, after)) = rest.split_once('}')
    {
        script = format!("{before}{}{after}", default.trim_start_matches(':'));
    }
    // What is left of its placeholders is as unknown as a variable.
    script.replace("{posargs}", "").replace('{', "${")
}

/// The environment's own value, or else the one for all environments.
fn tox_setting(file: &str, environment: &str, key: &str) -> String {
    match ini_value(file, &format!("[testenv:{environment}]"), key) {
        Some(value) => value,
        None => ini_value(file, "[testenv]", key).unwrap_or_default(),
    }
}

/// A value goes on for as long as its lines are indented.
fn ini_value(file: &str, section: &str, key: &str) -> Option<String> {
    let mut lines = file.lines().skip_while(|line| line.trim() != section);
    lines.next()?;
    let mut lines = lines.take_while(|line| !line.starts_with('['));
    let first = lines.find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix('='))?;
    let mut value = format!("{first}\n");
    for line in lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '#'])) {
        value += &format!("{line}\n");
    }
    Some(value)
}
