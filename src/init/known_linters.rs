//! The formatters and linters that `init` knows. To teach it another, add a row.
//!
//! In `init`, "linter" stands for formatters and type checkers too.

/// Where a linter's program comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Rust,
    Go,
    PyPi(&'static str),
    Npm(&'static str),
}

pub struct Linter {
    pub name: &'static str,
    pub origin: Origin,
    /// The words that a command starts with when it runs this linter.
    pub commands: &'static [&'static str],
    /// Its options that choose between checking and writing. The templates below make that choice.
    pub modes: &'static [&'static str],
    /// Fails on a fault and changes nothing. `{args}` are the project's own arguments.
    pub check: &'static str,
    /// Mends the files, if the linter can.
    pub format: Option<&'static str>,
    /// They cover a whole project, and stand in where its own arguments cannot be known.
    pub usual_args: &'static str,
    pub hook: Option<Hook>,
}

/// A linter as pre-commit runs it.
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

pub static LINTERS: [Linter; 18] = [
    Linter {
        name: "rustfmt",
        origin: Origin::Rust,
        commands: &["cargo fmt"],
        modes: &["--check"],
        check: "cargo fmt --check {args}",
        format: Some("cargo fmt {args}"),
        usual_args: "--all",
        hook: None,
    },
    Linter {
        name: "Clippy",
        origin: Origin::Rust,
        commands: &["cargo clippy"],
        modes: &["--fix", "--allow-dirty", "--allow-staged"],
        check: "cargo clippy {args}",
        format: None,
        usual_args: "--workspace --all-targets",
        hook: None,
    },
    Linter {
        name: "gofmt",
        origin: Origin::Go,
        commands: &["gofmt"],
        modes: &["-d", "-l", "-w"],
        // Not every version fails when it prints a difference.
        check: "! grep . <<<\"$(gofmt -d {args} 2>&1)\"",
        format: Some("gofmt -w {args}"),
        usual_args: ".",
        hook: None,
    },
    Linter {
        name: "go vet",
        origin: Origin::Go,
        commands: &["go vet"],
        modes: &[],
        check: "go vet {args}",
        format: None,
        usual_args: "./...",
        hook: None,
    },
    Linter {
        name: "isort",
        origin: Origin::PyPi("isort"),
        commands: &["isort"],
        modes: &["--check", "--check-only", "-c", "--diff", "--df"],
        check: "isort --check --diff {args}",
        format: Some("isort {args}"),
        usual_args: ".",
        hook: hook(&["isort"], "--filter-files", PYTHON),
    },
    Linter {
        name: "Black",
        origin: Origin::PyPi("black"),
        commands: &["black"],
        modes: &["--check", "--diff"],
        check: "black --check --diff {args}",
        format: Some("black {args}"),
        usual_args: ".",
        hook: hook(&["black"], "", PYTHON),
    },
    Linter {
        name: "Ruff format",
        origin: Origin::PyPi("ruff"),
        commands: &["ruff format"],
        modes: &["--check", "--diff", "--exit-non-zero-on-format"],
        check: "ruff format --diff {args}",
        format: Some("ruff format {args}"),
        usual_args: ".",
        hook: hook(&["ruff-format"], "--force-exclude", PYTHON),
    },
    Linter {
        name: "Ruff",
        origin: Origin::PyPi("ruff"),
        commands: &["ruff check"],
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
    Linter {
        name: "Flake8",
        origin: Origin::PyPi("flake8"),
        commands: &["flake8"],
        modes: &[],
        check: "flake8 {args}",
        format: None,
        usual_args: ".",
        hook: hook(&["flake8"], "", &["python"]),
    },
    Linter {
        name: "mypy",
        origin: Origin::PyPi("mypy"),
        commands: &["mypy"],
        modes: &["--install-types", "--non-interactive"],
        check: "mypy {args}",
        format: None,
        usual_args: ".",
        hook: hook(&["mypy"], "--ignore-missing-imports", PYTHON),
    },
    Linter {
        name: "codespell",
        origin: Origin::PyPi("codespell"),
        commands: &["codespell"],
        modes: &["-w", "--write-changes"],
        check: "codespell {args}",
        format: None,
        usual_args: "",
        hook: hook(&["codespell"], "", &[]),
    },
    Linter {
        name: "Prettier",
        origin: Origin::Npm("prettier"),
        commands: &["prettier"],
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
    Linter {
        name: "Biome",
        origin: Origin::Npm("@biomejs/biome"),
        commands: &["biome check", "biome ci"],
        modes: &["--write", "--fix", "--unsafe"],
        check: "biome check {args}",
        format: Some("biome check --write {args}"),
        usual_args: ".",
        hook: None,
    },
    Linter {
        name: "Biome format",
        origin: Origin::Npm("@biomejs/biome"),
        commands: &["biome format"],
        modes: &["--write", "--fix"],
        check: "biome format {args}",
        format: Some("biome format --write {args}"),
        usual_args: ".",
        hook: None,
    },
    Linter {
        name: "Biome lint",
        origin: Origin::Npm("@biomejs/biome"),
        commands: &["biome lint"],
        modes: &["--write", "--fix", "--unsafe"],
        check: "biome lint {args}",
        format: None,
        usual_args: ".",
        hook: None,
    },
    Linter {
        name: "oxfmt",
        origin: Origin::Npm("oxfmt"),
        commands: &["oxfmt"],
        modes: &["--check", "--write", "--list-different"],
        check: "oxfmt --check {args}",
        format: Some("oxfmt {args}"),
        usual_args: ".",
        hook: None,
    },
    Linter {
        name: "ESLint",
        origin: Origin::Npm("eslint"),
        commands: &["eslint"],
        modes: &["--fix"],
        check: "eslint {args}",
        format: None,
        usual_args: ".",
        hook: None,
    },
    Linter {
        name: "TypeScript",
        origin: Origin::Npm("typescript"),
        commands: &["tsc"],
        modes: &[],
        check: "tsc {args}",
        format: None,
        usual_args: "--noEmit",
        hook: None,
    },
];

/// The actions and hooks that do no more than run a command, with that command.
const STAND_INS: [(&str, &str); 12] = [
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

impl Linter {
    /// The linter that these words run, and its arguments.
    pub fn called_by(words: &[String]) -> Option<(&'static Self, &[String])> {
        for linter in &LINTERS {
            for command in linter.commands {
                if let Some(arguments) = strip_words(words, command) {
                    return Some((linter, arguments));
                }
            }
        }
        None
    }

    /// The linter behind the pre-commit hook of this id.
    pub fn with_hook(id: &str) -> Option<(&'static Self, &'static Hook)> {
        for linter in &LINTERS {
            if let Some(hook) = &linter.hook
                && hook.ids.contains(&id)
            {
                return Some((linter, hook));
            }
        }
        None
    }

    /// The arguments that say what to look at and how, for [`Linter::check`] and [`Linter::format`].
    pub fn own_args(&self, arguments: &[String]) -> String {
        let mut kept: Vec<&str> = arguments.iter().map(String::as_str).collect();
        kept.retain(|word| !self.modes.contains(word));
        // Such as in `cargo fmt -- --check`, once the mode is gone.
        if kept.last() == Some(&"--") {
            kept.pop();
        }
        kept.join(" ")
    }
}

/// The command that an action or a hook of this name runs.
pub fn stand_in_for(name: &str) -> Option<&'static str> {
    let (_, command) = STAND_INS.into_iter().find(|(known, _)| *known == name)?;
    Some(command)
}

/// The rest of a command that starts with these words.
pub fn strip_words<'a>(words: &'a [String], start: &str) -> Option<&'a [String]> {
    let (first, rest) = words.split_at_checked(start.split(' ').count())?;
    if first.iter().eq(start.split(' ')) {
        Some(rest)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::LINTERS;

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
        let mut known: Vec<_> = LINTERS
            .iter()
            .map(|it| (it.name, it.format.is_some()))
            .collect();
        listed.sort_unstable();
        known.sort_unstable();
        assert_eq!(listed, known);
    }
}
