//! A folder of the repository, and whether it may hold a project of its own.

use super::checkout::Checkout;
use super::commands::Check;
use super::quoting::{fits_a_workflow, quoted_path};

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
pub struct Folder<'a> {
    pub checkout: &'a Checkout,
    /// Empty for the root; otherwise it ends in a slash.
    pub prefix: &'a str,
}

impl<'a> Folder<'a> {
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

    /// `None` for the root.
    fn parent(self) -> Option<Self> {
        let (prefix, _) = split(self.prefix.strip_suffix('/')?);
        Some(Self { prefix, ..self })
    }

    /// `None` unless it holds a file of the repository.
    fn child(self, name: &str) -> Option<Self> {
        let wanted = self.path(&format!("{name}/"));
        // The prefix is borrowed from the first path inside, which outlives `wanted`.
        let first = self.checkout.files.range(wanted.clone()..).next()?;
        if !first.starts_with(&wanted) {
            return None;
        }
        let prefix = &first[..wanted.len()];
        Some(Self { prefix, ..self })
    }

    /// The last part of its path. Empty for the root.
    fn name(self) -> &'a str {
        let (_, name) = split(self.prefix.trim_end_matches('/'));
        name
    }

    /// The folders that this one is in, nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        self.self_and_ancestors().skip(1)
    }

    pub fn self_and_ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |folder| folder.parent())
    }

    /// This folder or the nearest one around it that has the file.
    pub fn nearest_with(self, name: &str) -> Option<Self> {
        self.self_and_ancestors().find(|folder| folder.has(name))
    }

    /// The path of the nearest file, here or above, that has one of these names.
    pub fn nearest_path(self, names: &[&str]) -> Option<String> {
        for folder in self.self_and_ancestors() {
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
                ".." => folder.parent()?,
                name => folder.child(name)?,
            };
        }
        Some(folder)
    }

    /// The command, run in this folder from the root.
    pub fn command(self, command: &str) -> String {
        match self.prefix.strip_suffix('/') {
            Some(folder) => format!("cd {} && {command}", quoted_path(folder)),
            None => command.to_owned(),
        }
    }

    /// A check that runs in this folder, and is named after it.
    pub fn check(self, name: &str, command: &str) -> Check {
        match self.prefix.strip_suffix('/') {
            Some(folder) => Check::new(&format!("{name} ({folder})"), self.command(command)),
            None => Check::new(name, command),
        }
    }

    /// Whether a folder around this one has the manifest.
    pub fn is_inside(self, manifest: &str) -> bool {
        self.ancestors().any(|ancestor| ancestor.has(manifest))
    }

    /// The folder of each file in this one or below it, and the file's name.
    pub fn files(self) -> impl Iterator<Item = (Self, &'a str)> {
        let paths = self.checkout.files.range(self.prefix.to_owned()..);
        let inside = paths.take_while(move |path| path.starts_with(self.prefix));
        inside.map(move |path| {
            let (prefix, name) = split(path);
            (Self { prefix, ..self }, name)
        })
    }

    /// The way here from a folder that this one is in; empty from itself.
    pub fn path_from(self, ancestor: Self) -> &'a str {
        self.prefix[ancestor.prefix.len()..].trim_end_matches('/')
    }

    /// Not in a hidden folder, test data or someone else's code.
    pub fn may_be_project(self) -> bool {
        let is_excluded = |part: &str| part.starts_with('.') || NOT_PROJECTS.contains(&part);
        !self.prefix.split('/').any(is_excluded)
    }

    /// Whether commands are written for this folder.
    pub fn gets_commands(self) -> bool {
        self.may_be_project() && fits_a_workflow(self.prefix) && self.sample().is_none()
    }

    /// The outermost folder, this one or one around it, that holds examples or the like.
    pub fn sample(self) -> Option<Self> {
        let folders = self.self_and_ancestors();
        folders.filter(|folder| folder.is_sample()).last()
    }

    fn is_sample(self) -> bool {
        // `docs` itself may be a site with checks of its own.
        if let Some(parent) = self.parent()
            && ["doc", "docs"].contains(&parent.name())
        {
            return true;
        }
        // Such as `{{cookiecutter.name}}`, which is a template for a new project.
        if self.name().contains("{{") {
            return true;
        }
        let name = self.name().to_lowercase();
        let mut words: Vec<&str> = name.split(['-', '_', '.', ' ']).collect();
        words.retain(|word| !word.is_empty());
        let (Some(first), Some(last)) = (words.first(), words.last()) else {
            return false;
        };
        is_sample_word(first) || is_sample_word(last)
    }
}

fn is_sample_word(word: &str) -> bool {
    let singular = word.strip_suffix('s').unwrap_or(word);
    SAMPLES.contains(&singular)
}

/// A path's folder, with its slash, and its name.
fn split(path: &str) -> (&str, &str) {
    match path.rfind('/') {
        Some(slash) => path.split_at(slash + 1),
        None => ("", path),
    }
}
