//! What a file is for, as far as its path tells.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Source,
    Test,
    Document,
    Example,
    Settings,
    /// Templates and styles.
    Markup,
    /// Data, images, and what is generated or copied from another project. It is never read.
    Other,
}

impl Kind {
    pub fn of(path: &str) -> Self {
        let path = path.to_ascii_lowercase();
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let by_folder = Self::of_folders(folders);
        let by_name = match extension {
            "json" | "jsonc" | "xml" => Self::of_data(stem, folders),
            _ => Self::of_name(stem, extension),
        };
        match (by_name, by_folder) {
            (Self::Other, _) => Self::Other,
            _ if is_generated(stem, extension) => Self::Other,
            (_, Some(kind @ (Self::Other | Self::Test))) => kind,
            (Self::Source | Self::Markup, Some(kind)) => kind,
            _ => by_name,
        }
    }

    fn of_name(stem: &str, extension: &str) -> Self {
        match extension {
            "py" | "pyi" | "pyx" | "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts"
            | "vue" | "svelte" | "astro" | "coffee" | "rs" | "go" | "java" | "kt" | "scala"
            | "groovy" | "c" | "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" | "inl" | "cu"
            | "cs" | "razor" | "fs" | "vb" | "m" | "mm" | "swift" | "dart" | "rb" | "rake"
            | "php" | "pl" | "pm" | "lua" | "r" | "jl" | "ex" | "exs" | "erl" | "gleam" | "hs"
            | "ml" | "mli" | "clj" | "cljs" | "elm" | "el" | "lisp" | "scm" | "rkt" | "zig"
            | "nim" | "cr" | "d" | "f" | "f90" | "pas" | "adb" | "asm" | "s" | "sol" | "sh"
            | "bash" | "zsh" | "fish" | "ps1" | "bat" | "tcl" | "vim" | "tf" | "nix" | "proto"
            | "graphql" | "y" | "gd" | "glsl" | "v" | "sv" | "vhd" => {
                Self::of_code(stem, extension)
            }
            "html" | "htm" | "css" | "scss" | "sass" | "less" | "erb" | "hbs" | "jinja" | "j2"
            | "twig" | "tpl" | "tmpl" | "xaml" | "cshtml" | "sql" => Self::Markup,
            "txt" if stem.starts_with("requirements") || stem == "cmakelists" => Self::Settings,
            "md" | "mdx" | "rst" | "adoc" | "txt" | "tex" => Self::Document,
            "toml" | "yaml" | "yml" | "ini" | "cfg" | "conf" | "properties" | "gradle" | "kts"
            | "cmake" | "mk" | "mod" | "gemspec" | "csproj" | "bazel" | "bzl" => Self::Settings,
            "" => match stem {
                "readme" | "changelog" | "license" => Self::Document,
                "makefile" | "dockerfile" | "gemfile" | "rakefile" | "justfile" => Self::Settings,
                _ => Self::Other,
            },
            // Such as `.gitignore`.
            _ if stem.is_empty() => Self::Settings,
            _ => Self::Other,
        }
    }

    fn of_code(stem: &str, extension: &str) -> Self {
        match ending(stem) {
            // In these languages, `pod_spec.go` is about a specification.
            "spec" if matches!(extension, "go" | "rs" | "py") && !stem.starts_with("test_") => {
                Self::Source
            }
            "test" | "tests" | "spec" => Self::Test,
            _ if stem.starts_with("test_") || matches!(stem, "tests" | "conftest") => Self::Test,
            _ if stem.starts_with('.') || stem.ends_with(".config") || stem.ends_with(".conf") => {
                Self::Settings
            }
            _ => Self::Source,
        }
    }

    /// Most JSON and XML files are data, which can have any size.
    fn of_data(stem: &str, folders: &str) -> Self {
        let is_settings = folders.is_empty()
            || folders.starts_with('.')
            || matches!(folders, "config" | "conf")
            || stem.contains("config")
            || stem.contains("settings")
            || stem.contains("manifest")
            || matches!(stem, "package" | "composer" | "pom");
        if is_settings {
            Self::Settings
        } else {
            Self::Other
        }
    }

    /// The outermost folder that says anything decides, but copied code is that wherever it lies.
    fn of_folders(folders: &str) -> Option<Self> {
        let mut found = None;
        let mut is_in_product = false;
        for (depth, name) in folders.split('/').enumerate() {
            let kind = match name {
                "node_modules" | "_vendor" | "vendored" | "third_party" | "third-party"
                | "thirdparty" | "testdata" | "__generated__" | "__snapshots__" => {
                    return Some(Self::Other);
                }
                "test" | "tests" | "__tests__" | "__mocks__" => Self::Test,
                "src" | "lib" | "pkg" | "internal" | "app" => {
                    is_in_product = true;
                    continue;
                }
                // There, `vendor` or `example` is as likely the name of a feature or a package.
                _ if is_in_product => continue,
                "vendor" | "dist" | "generated" => return Some(Self::Other),
                "spec" | "e2e" | "fixtures" | "fuzz" | "bench" | "benches" | "benchmark"
                | "benchmarks" => Self::Test,
                _ if ending(name) == "tests" || name.starts_with("tests-") => Self::Test,
                "testing" if depth == 0 => Self::Test,
                "doc" | "docs" | "documentation" => Self::Document,
                "example" | "examples" | "_examples" | "sample" | "samples" | "demo" | "demos" => {
                    Self::Example
                }
                "scripts" | "ci" | ".github" | ".circleci" if depth == 0 => Self::Settings,
                _ => continue,
            };
            found.get_or_insert(kind);
        }
        found
    }

    /// The kind that a title is about if it has this word, in lower case.
    pub fn meant_by(word: &str) -> Option<Self> {
        match word {
            "test" | "tests" | "flaky" | "benchmark" | "benchmarks" => Some(Self::Test),
            "doc" | "docs" | "documentation" | "document" | "documented" | "readme" | "guide"
            | "tutorial" | "manual" | "changelog" | "typo" | "typos" => Some(Self::Document),
            "example" | "examples" | "demo" => Some(Self::Example),
            "ci" | "workflow" | "workflows" | "dependency" | "dependencies" | "bump"
            | "upgrade" | "config" | "configuration" | "settings" | "docker" => {
                Some(Self::Settings)
            }
            "css" | "stylesheet" | "html" | "template" | "page" => Some(Self::Markup),
            _ => None,
        }
    }
}

/// `file_lock.rs` and `arg_min.py` are source, so those endings count only in some formats.
fn is_generated(stem: &str, extension: &str) -> bool {
    match ending(stem) {
        "pb" | "pb2" | "generated" => true,
        "min" => matches!(extension, "js" | "mjs" | "cjs" | "css"),
        "lock" => matches!(extension, "json" | "yaml" | "yml" | "toml"),
        _ => false,
    }
}

/// The last of several words, as in `cart_test` or `app.min`.
fn ending(name: &str) -> &str {
    name.rsplit_once(['.', '_', '-'])
        .map_or("", |(_, last)| last)
}
