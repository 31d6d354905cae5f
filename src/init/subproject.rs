//! A folder of the repository, and whether it may hold a project of its own.

use super::checkout::Checkout;
use super::commands::Check;

/// A manifest under one of these is test data or someone else's code.
const NOT_PROJECTS: [&str; 10] = [
    "node_modules",
    "vendor",
    "third_party",
    "third-party",
    "test",
    "tests",
    "testdata",
    "fixtures",
    "__fixtures__",
    "__tests__",
];

/// A folder whose name starts or ends with one of these words, or its plural, shows how to use the
/// project. Such code is often unfinished on purpose.
const SAMPLES: [&str; 8] = [
    "demo", "example", "exercise", "fixture", "sample", "snippet", "template", "tutorial",
];

#[derive(Clone, Copy)]
pub struct Subproject<'a> {
    pub checkout: &'a Checkout,
    /// Empty for the root; otherwise it ends in a slash.
    pub prefix: &'a str,
}

impl<'a> Subproject<'a> {
    pub fn root(checkout: &'a Checkout) -> Self {
        Self {
            checkout,
            prefix: "",
        }
    }

    pub fn path(self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub fn has(self, name: &str) -> bool {
        self.checkout.files.contains(&self.path(name))
    }

    pub fn text(self, name: &str) -> String {
        self.checkout.text(&self.path(name))
    }

    /// The folders that this one is in, nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        self.and_ancestors().skip(1)
    }

    pub fn and_ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |folder| {
            let path = folder.prefix.strip_suffix('/')?;
            Some(Self {
                prefix: split(path).0,
                ..*folder
            })
        })
    }

    /// This folder or the nearest one around it that has the file.
    pub fn nearest_with(self, name: &str) -> Option<Self> {
        self.and_ancestors().find(|folder| folder.has(name))
    }

    /// The path of the nearest file, here or above, that has one of these names.
    pub fn nearest_path(self, names: &[&str]) -> Option<String> {
        for folder in self.and_ancestors() {
            if let Some(name) = names.iter().find(|name| folder.has(name)) {
                return Some(folder.path(name));
            }
        }
        None
    }

    pub fn nearest_text(self, names: &[&str]) -> Option<String> {
        Some(self.checkout.text(&self.nearest_path(names)?))
    }

    /// Where `cd` would lead from here, if that is a folder of the repository.
    pub fn enter(self, relative: &str) -> Option<Self> {
        if relative.starts_with('/') {
            return None;
        }
        let mut folder = self;
        for part in relative.split('/') {
            folder = match part {
                "" | "." => folder,
                ".." => folder.ancestors().next()?,
                name => {
                    let prefix = folder.path(&format!("{name}/"));
                    let first = self.checkout.files.range(prefix.clone()..).next()?;
                    if !first.starts_with(&prefix) {
                        return None;
                    }
                    Self {
                        prefix: &first[..prefix.len()],
                        ..self
                    }
                }
            };
        }
        Some(folder)
    }

    /// The command, run in this folder from the root.
    pub fn command(self, command: &str) -> String {
        match self.prefix.strip_suffix('/') {
            Some(folder) => format!("cd {} && {command}", shell_word(folder)),
            None => command.to_owned(),
        }
    }

    pub fn check(self, name: &str, command: &str) -> Check {
        match self.prefix.strip_suffix('/') {
            Some(folder) => Check::new(&format!("{name} ({folder})"), self.command(command)),
            None => Check::new(name, command),
        }
    }

    pub fn is_inside(self, manifest: &str) -> bool {
        self.ancestors().any(|ancestor| ancestor.has(manifest))
    }

    pub fn wrapper_or(self, wrapper: &str, program: &str) -> String {
        if self.has(wrapper) {
            format!("bash {wrapper}")
        } else {
            program.to_owned()
        }
    }

    /// The folder of each file in this one or below it, and the file's name.
    pub fn files(self) -> impl Iterator<Item = (Self, &'a str)> {
        let inside = self
            .checkout
            .files
            .range(self.path("")..)
            .take_while(move |path| path.starts_with(self.prefix));
        inside
            .map(|path| split(path))
            .map(move |(prefix, name)| (Self { prefix, ..self }, name))
    }

    /// The way here from a folder that this one is in; empty from itself.
    pub fn path_from(self, ancestor: Self) -> &'a str {
        self.prefix[ancestor.prefix.len()..].trim_end_matches('/')
    }

    pub fn may_be_project(self) -> bool {
        !self
            .prefix
            .split('/')
            .any(|part| part.starts_with('.') || NOT_PROJECTS.contains(&part))
    }

    /// Whether commands are written for this folder.
    pub fn counts(self) -> bool {
        self.may_be_project() && fits_a_workflow(self.prefix) && self.sample().is_none()
    }

    /// The outermost folder, this one or one around it, that holds examples or the like.
    pub fn sample(self) -> Option<Self> {
        let is_sample = |folder: &Self| {
            let (outer, name) = split(folder.prefix.trim_end_matches('/'));
            // `docs` itself may be a site with checks of its own.
            let in_docs = ["doc", "docs"].contains(&split(outer.trim_end_matches('/')).1);
            in_docs || name.contains("{{") || names_a_sample(name)
        };
        self.and_ancestors().filter(is_sample).last()
    }
}

/// The runner would evaluate an expression, and a line break would end the check.
pub fn fits_a_workflow(path: &str) -> bool {
    let ends_a_line = |c: char| c.is_control() || (c.is_whitespace() && c != ' ');
    !path.contains("${{") && !path.contains(ends_a_line)
}

fn names_a_sample(folder: &str) -> bool {
    let folder = folder.to_lowercase();
    let words: Vec<&str> = folder
        .split(['-', '_', '.', ' '])
        .filter(|word| !word.is_empty())
        .collect();
    let mut ends = words.first().into_iter().chain(words.last());
    ends.any(|word| SAMPLES.contains(&word.strip_suffix('s').unwrap_or(word)))
}

/// Whether bash takes this for one word as it is, and no program for an option.
pub fn is_plain_word(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "._/-".contains(c))
}

/// A relative path as one word for bash, which no program takes for an option.
pub fn shell_word(path: &str) -> String {
    if is_plain_word(path) {
        path.to_owned()
    } else {
        quoted(&format!("./{path}"))
    }
}

/// Any text as one word for bash.
pub fn quoted(text: &str) -> String {
    let needs_no_quotes = |c: char| c.is_alphanumeric() || "._/-=@,:".contains(c);
    if !text.is_empty() && text.chars().all(needs_no_quotes) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A path's folder, with its slash, and its name.
fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |at| at + 1))
}
