//! The formatters and linters that `init` knows. To teach it another, add a row.

/// Where a tool's program comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Rust,
    Go,
    PyPi(&'static str),
    Npm(&'static str),
}

pub struct Tool {
    pub name: &'static str,
    pub origin: Origin,
    /// The words that a command starts with when it runs this tool.
    pub calls: &'static [&'static str],
    /// Its options that choose between checking and writing. The templates below make that choice.
    pub modes: &'static [&'static str],
    /// Fails on a fault and changes nothing. `{args}` are the project's own arguments.
    pub check: &'static str,
    pub format: Option<&'static str>,
    /// For all of a project, where its own arguments cannot be known.
    pub usual_args: &'static str,
    pub hook: Option<Hook>,
}

/// A tool as pre-commit runs it.
pub struct Hook {
    pub ids: &'static [&'static str],
    /// What it is given besides the project's `args`.
    pub args: &'static str,
    /// The kinds of file that it is given, by pre-commit's names. Empty for all files.
    pub types: &'static [&'static str],
}

const fn hook(
    ids: &'static [&'static str],
    args: &'static str,
    types: &'static [&'static str],
) -> Option<Hook> {
    Some(Hook { ids, args, types })
}

const PYTHON: &[&str] = &["python", "pyi"];

pub static TOOLS: [Tool; 18] = [
    Tool {
        name: "rustfmt",
        origin: Origin::Rust,
        calls: &["cargo fmt"],
        modes: &["--check"],
        check: "cargo fmt --check {args}",
        format: Some("cargo fmt {args}"),
        usual_args: "--all",
        hook: None,
    },
    Tool {
        name: "Clippy",
        origin: Origin::Rust,
        calls: &["cargo clippy"],
        modes: &["--fix", "--allow-dirty", "--allow-staged"],
        check: "cargo clippy {args}",
        format: None,
        usual_args: "--workspace --all-targets",
        hook: None,
    },
    Tool {
        name: "gofmt",
        origin: Origin::Go,
        calls: &["gofmt"],
        modes: &["-d", "-l", "-w"],
        // Not every version fails when it prints a difference.
        check: "! grep . <<<\"$(gofmt -d {args} 2>&1)\"",
        format: Some("gofmt -w {args}"),
        usual_args: ".",
        hook: None,
    },
    Tool {
        name: "go vet",
        origin: Origin::Go,
        calls: &["go vet"],
        modes: &[],
        check: "go vet {args}",
        format: None,
        usual_args: "./...",
        hook: None,
    },
    Tool {
        name: "isort",
        origin: Origin::PyPi("isort"),
        calls: &["isort"],
        modes: &["--check", "--check-only", "-c", "--diff", "--df"],
        check: "isort --check --diff {args}",
        format: Some("isort {args}"),
        usual_args: ".",
        hook: hook(&["isort"], "--filter-files", PYTHON),
    },
    Tool {
        name: "Black",
        origin: Origin::PyPi("black"),
        calls: &["black"],
        modes: &["--check", "--diff"],
        check: "black --check --diff {args}",
        format: Some("black {args}"),
        usual_args: ".",
        hook: hook(&["black"], "", PYTHON),
    },
    Tool {
        name: "Ruff format",
        origin: Origin::PyPi("ruff"),
        calls: &["ruff format"],
        modes: &["--check", "--diff", "--exit-non-zero-on-format"],
        check: "ruff format --diff {args}",
        format: Some("ruff format {args}"),
        usual_args: ".",
        hook: hook(&["ruff-format"], "--force-exclude", PYTHON),
    },
    Tool {
        name: "Ruff",
        origin: Origin::PyPi("ruff"),
        calls: &["ruff check"],
        modes: &[
            "--fix",
            "--no-fix",
            "--fix-only",
            "--diff",
            "--exit-non-zero-on-fix",
        ],
        check: "ruff check --no-fix {args}",
        format: None,
        usual_args: ".",
        hook: hook(&["ruff", "ruff-check"], "--force-exclude", PYTHON),
    },
    Tool {
        name: "Flake8",
        origin: Origin::PyPi("flake8"),
        calls: &["flake8"],
        modes: &[],
        check: "flake8 {args}",
        format: None,
        usual_args: ".",
        hook: hook(&["flake8"], "", &["python"]),
    },
    Tool {
        name: "mypy",
        origin: Origin::PyPi("mypy"),
        calls: &["mypy"],
        modes: &["--install-types", "--non-interactive"],
        check: "mypy {args}",
        format: None,
        usual_args: ".",
        hook: hook(&["mypy"], "--ignore-missing-imports", PYTHON),
    },
    Tool {
        name: "codespell",
        origin: Origin::PyPi("codespell"),
        calls: &["codespell"],
        modes: &["-w", "--write-changes"],
        check: "codespell {args}",
        format: None,
        usual_args: "",
        hook: hook(&["codespell"], "", &[]),
    },
    Tool {
        name: "Prettier",
        origin: Origin::Npm("prettier"),
        calls: &["prettier"],
        modes: &["--check", "-c", "--write", "-w", "--list-different", "-l"],
        check: "prettier --check {args}",
        format: Some("prettier --write {args}"),
        usual_args: ".",
        hook: hook(
            &["prettier"],
            "--ignore-unknown --no-error-on-unmatched-pattern",
            &[],
        ),
    },
    Tool {
        name: "Biome",
        origin: Origin::Npm("@biomejs/biome"),
        calls: &["biome check", "biome ci"],
        modes: &["--write", "--fix", "--unsafe"],
        check: "biome check {args}",
        format: Some("biome check --write {args}"),
        usual_args: ".",
        hook: None,
    },
    Tool {
        name: "Biome format",
        origin: Origin::Npm("@biomejs/biome"),
        calls: &["biome format"],
        modes: &["--write", "--fix"],
        check: "biome format {args}",
        format: Some("biome format --write {args}"),
        usual_args: ".",
        hook: None,
    },
    Tool {
        name: "Biome lint",
        origin: Origin::Npm("@biomejs/biome"),
        calls: &["biome lint"],
        modes: &["--write", "--fix", "--unsafe"],
        check: "biome lint {args}",
        format: None,
        usual_args: ".",
        hook: None,
    },
    Tool {
        name: "oxfmt",
        origin: Origin::Npm("oxfmt"),
        calls: &["oxfmt"],
        modes: &["--check", "--write", "--list-different"],
        check: "oxfmt --check {args}",
        format: Some("oxfmt {args}"),
        usual_args: ".",
        hook: None,
    },
    Tool {
        name: "ESLint",
        origin: Origin::Npm("eslint"),
        calls: &["eslint"],
        modes: &["--fix"],
        check: "eslint {args}",
        format: None,
        usual_args: ".",
        hook: None,
    },
    Tool {
        name: "TypeScript",
        origin: Origin::Npm("typescript"),
        calls: &["tsc"],
        modes: &[],
        check: "tsc {args}",
        format: None,
        usual_args: "--noEmit",
        hook: None,
    },
];

/// The actions and hooks that do no more than run a command, with that command.
pub const STAND_INS: [(&str, &str); 12] = [
    ("astral-sh/ruff-action", "ruff check"),
    ("psf/black", "black"),
    ("isort/isort-action", "isort"),
    ("codespell-project/actions-codespell", "codespell"),
    ("actions-rust-lang/rustfmt", "cargo fmt"),
    ("golangci/golangci-lint-action", "golangci-lint run"),
    ("fmt", "cargo fmt"),
    ("cargo-fmt", "cargo fmt"),
    ("clippy", "cargo clippy"),
    ("cargo-clippy", "cargo clippy"),
    ("go-fmt", "gofmt"),
    ("go-vet", "go vet"),
];

impl Tool {
    /// The tool that these words run, and its arguments.
    pub fn called_by(words: &[String]) -> Option<(&'static Self, &[String])> {
        for tool in &TOOLS {
            for call in tool.calls {
                if let Some(arguments) = after(words, call) {
                    return Some((tool, arguments));
                }
            }
        }
        None
    }

    pub fn with_hook(id: &str) -> Option<(&'static Self, &'static Hook)> {
        for tool in &TOOLS {
            if let Some(hook) = &tool.hook
                && hook.ids.contains(&id)
            {
                return Some((tool, hook));
            }
        }
        None
    }

    /// The arguments that say what to look at and how, for [`Tool::check`] and [`Tool::format`].
    pub fn own_args(&self, arguments: &[String]) -> String {
        let mut kept: Vec<&str> = arguments.iter().map(String::as_str).collect();
        kept.retain(|word| !self.modes.contains(word));
        if kept.last() == Some(&"--") {
            kept.pop();
        }
        kept.join(" ")
    }
}

pub fn stand_in_for(name: &str) -> Option<&'static str> {
    let (_, command) = STAND_INS.into_iter().find(|(known, _)| *known == name)?;
    Some(command)
}

/// The rest of a command that starts with these words.
pub fn after<'a>(words: &'a [String], start: &str) -> Option<&'a [String]> {
    let (first, rest) = words.split_at_checked(start.split(' ').count())?;
    if first.iter().eq(start.split(' ')) {
        Some(rest)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::TOOLS;

    #[test]
    fn the_manual_lists_each_tool_by_what_it_can_do() {
        let manual = include_str!("../../docs/setup.md");
        let (_, table) = manual.split_once("| Only checks |\n").unwrap();
        let mut listed = Vec::new();
        for row in table.lines().skip(1).take_while(|row| !row.is_empty()) {
            let cells: Vec<&str> = row.split('|').map(str::trim).collect();
            listed.extend(cells[2].split(", ").map(|name| (name, true)));
            listed.extend(cells[3].split(", ").map(|name| (name, false)));
        }
        let mut known: Vec<_> = TOOLS
            .iter()
            .map(|it| (it.name, it.format.is_some()))
            .collect();
        listed.sort_unstable();
        known.sort_unstable();
        assert_eq!(listed, known);
    }
}
