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
        let by_name = Self::of_name(stem, extension);
        if by_name == Self::Other {
            return by_name;
        }
        // Further down, these are often a part of the product.
        let mut by_folder = match folders.split('/').next() {
            Some("testing") => Some(Self::Test),
            Some("scripts") => Some(Self::Settings),
            _ => None,
        };
        for folder in folders.split('/') {
            match folder.trim_matches(['_', '.']) {
                "vendor" | "vendored" | "third_party" | "third-party" | "thirdparty"
                | "node_modules" | "dist" | "generated" | "snapshots" | "testdata" => {
                    return Self::Other;
                }
                // Below this come a package's names, as in `com/example`.
                "java" | "kotlin" | "scala" if folders.contains("src/main/") => break,
                folder => by_folder = by_folder.or(Self::of_folder(folder)),
            }
        }
        match (by_name, by_folder) {
            (Self::Source | Self::Markup, Some(kind)) | (_, Some(kind @ Self::Test)) => kind,
            _ => by_name,
        }
    }

    fn of_name(stem: &str, extension: &str) -> Self {
        let last_word = stem.rsplit(['.', '_', '-']).next().unwrap_or_default();
        if last_word != stem && matches!(last_word, "min" | "pb" | "pb2" | "generated" | "lock") {
            return Self::Other;
        }
        match extension {
            "py" | "pyi" | "pyx" | "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts"
            | "vue" | "svelte" | "astro" | "rs" | "go" | "java" | "kt" | "scala" | "groovy"
            | "c" | "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" | "cu" | "cs" | "fs"
            | "vb" | "m" | "mm" | "swift" | "dart" | "rb" | "php" | "pl" | "pm" | "lua" | "r"
            | "jl" | "ex" | "exs" | "erl" | "hs" | "ml" | "mli" | "clj" | "cljs" | "elm" | "el"
            | "lisp" | "zig" | "nim" | "cr" | "d" | "f90" | "sol" | "sh" | "bash" | "zsh"
            | "fish" | "ps1" | "vim" | "tf" | "nix" | "proto" | "graphql" | "y" | "gd" | "v"
            | "sv" | "vhd" => {
                let is_test = stem.starts_with("test_")
                    || matches!(stem, "tests" | "conftest")
                    || (last_word != stem && matches!(last_word, "test" | "tests" | "spec"));
                if is_test {
                    Self::Test
                } else if stem.starts_with('.')
                    || stem.ends_with(".config")
                    || stem.ends_with(".conf")
                {
                    Self::Settings
                } else {
                    Self::Source
                }
            }
            "html" | "htm" | "css" | "scss" | "sass" | "less" | "erb" | "hbs" | "jinja" | "j2"
            | "twig" | "tpl" | "tmpl" | "xaml" | "sql" => Self::Markup,
            "txt" if stem.starts_with("requirements") || stem == "cmakelists" => Self::Settings,
            "md" | "mdx" | "rst" | "adoc" | "txt" | "tex" => Self::Document,
            "toml" | "yaml" | "yml" | "ini" | "cfg" | "conf" | "properties" | "gradle" | "kts"
            | "cmake" | "mk" | "mod" | "gemspec" | "csproj" | "bazel" | "bzl" => Self::Settings,
            // Most files in these formats are data, which can have any size.
            "json" | "jsonc" | "xml" => {
                let is_settings = stem.starts_with('.')
                    || stem.contains("config")
                    || stem.contains("settings")
                    || stem.contains("manifest")
                    || matches!(stem, "package" | "composer" | "deno" | "pom");
                if is_settings {
                    Self::Settings
                } else {
                    Self::Other
                }
            }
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

    fn of_folder(name: &str) -> Option<Self> {
        match name {
            "test" | "tests" | "spec" | "e2e" | "fixtures" | "mocks" | "fuzz" | "bench"
            | "benches" | "benchmark" | "benchmarks" => Some(Self::Test),
            "doc" | "docs" | "documentation" => Some(Self::Document),
            "example" | "examples" | "sample" | "samples" | "demo" | "demos" => Some(Self::Example),
            "github" | "circleci" | "ci" => Some(Self::Settings),
            _ if name.ends_with("_tests") || name.ends_with("-tests") => Some(Self::Test),
            _ if name.ends_with(".tests") || name.starts_with("tests-") => Some(Self::Test),
            _ => None,
        }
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
