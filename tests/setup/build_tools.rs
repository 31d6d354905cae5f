use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{World, assert_has, seeded};
use crate::{dev_checks, dev_steps, toolchains};

const TEST: &str = "def test_it(): ...";

fn init(files: &[(&str, &str)]) -> World {
    let world = World::with_files(files);
    world.skflow(&["init"]).run().done();
    world
}

/// The dev workflow's steps between the checkout and skflow.
fn set_up(world: &World) -> Value {
    toolchains(&dev_steps(world)[1..])
}

#[test]
fn a_maven_build_with_a_pnpm_front_end() {
    let world = init(&[
        (
            "pom.xml",
            "<properties><java.version>25</java.version></properties>",
        ),
        ("api/pom.xml", ""),
        (
            "frontend/package.json",
            r#"{"packageManager": "pnpm@10.1.0", "scripts": {"lint": "x", "test": "y"}}"#,
        ),
        ("frontend/pnpm-lock.yaml", ""),
        ("frontend/.nvmrc", "22"),
    ]);

    assert_eq!(
        dev_checks(&world),
        [
            "pnpm install (frontend): cd frontend && pnpm install --frozen-lockfile",
            "Maven tests: mvn -B -ntp test",
            "pnpm lint (frontend): cd frontend && pnpm run lint",
            "pnpm test (frontend): cd frontend && pnpm run test",
        ]
    );
    let expected = json!({
        "actions/setup-java": { "distribution": "temurin", "java-version": "25" },
        "actions/setup-node": { "node-version-file": "frontend/.nvmrc", "package-manager-cache": "false" },
        "pnpm/action-setup": { "package_json_file": "frontend/package.json" },
    });
    assert_eq!(set_up(&world), expected);
}

#[test]
fn a_workspace_is_installed_once_and_each_script_runs_once() {
    let member = r#"{"scripts": {"lint": "x", "test": "y"}}"#;
    let world = init(&[
        (
            "package.json",
            r#"{"workspaces": ["packages/*"], "scripts": {"lint": "x"}}"#,
        ),
        ("package-lock.json", "{}"),
        ("packages/a/package.json", member),
        (
            "packages/b/package.json",
            r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#,
        ),
        ("site/package.json", member),
        ("site/yarn.lock", ""),
    ]);

    assert_eq!(
        dev_checks(&world),
        [
            "npm install: npm ci",
            "yarn install (site): cd site && yarn install --frozen-lockfile",
            "npm lint: npm run lint",
            "npm test (packages/a): cd packages/a && npm run test",
            "yarn lint (site): cd site && yarn run lint",
            "yarn test (site): cd site && yarn run test",
        ]
    );
}

#[test]
fn every_subproject_gets_a_check_but_members_samples_and_ignored_folders_do_not() {
    let world = init(&[
        ("Cargo.toml", "[workspace]"),
        ("Cargo.lock", ""),
        ("crates/core/Cargo.toml", ""),
        ("crates/core/src/lib.rs", ""),
        ("app/settings.gradle.kts", ""),
        ("app/build.gradle.kts", "kotlin { jvmToolchain(11) }"),
        ("app/gradlew", ""),
        ("app/ui/build.gradle.kts", ""),
        ("app/ui/src/test/UiTest.kt", ""),
        ("docs/requirements.txt", "sphinx"),
        ("ml/pyproject.toml", "[project]"),
        ("ml/requirements.txt", ""),
        ("ml/tests/test_fit.py", TEST),
        ("proxy/go.mod", ""),
        ("proxy/main.go", ""),
        ("tests/fixtures/go.mod", ""),
        ("tests/fixtures/main.go", ""),
        (".gitignore", "out"),
        ("out/go.mod", ""),
        ("out/main.go", ""),
    ]);

    assert_eq!(
        dev_checks(&world),
        [
            "Cargo tests: cargo test --workspace --locked",
            "Gradle tests (app): cd app && bash gradlew test",
            "Python tests (ml): cd ml && uv run --all-extras --with pytest python -m pytest",
            "Go tests (proxy): cd proxy && go test ./...",
        ]
    );
    let expected = json!({
        "actions/setup-java": { "distribution": "temurin", "java-version": "17" },
        "astral-sh/setup-uv": null,
        "actions/setup-go": { "go-version-file": "proxy/go.mod" },
    });
    assert_eq!(set_up(&world), expected);
}

#[test]
fn a_makefile_counts_where_nothing_else_does() {
    assert_eq!(
        dev_checks(&init(&[("Makefile", "all:\r\ntest: all\r\n")])),
        ["Make tests: make test"]
    );
}

#[test]
fn a_tool_that_would_find_nothing_to_run_gets_no_check() {
    let world = init(&[
        ("site/go.mod", "module site"),
        ("site/_scripts/main.go", ""),
        ("site/testdata/main.go", ""),
        ("site/api/go.mod", ""),
        ("site/api/main.go", "//go:build !windows\npackage main"),
        ("tools/go.mod", ""),
        (
            "tools/tools.go",
            "// Pins.\n\n//go:build tools\npackage tools",
        ),
        ("rust/Cargo.toml", "[workspace]"),
        ("android/build.gradle", ""),
        ("python/requirements.txt", ""),
        ("python/test_data.py", "ROWS = []"),
        (
            "web/package.json",
            r#"{"scripts": {"test": "jest --watch", "lint": "echo Later && exit 1"}}"#,
        ),
    ]);
    assert_eq!(
        dev_checks(&world),
        ["Go tests (site/api): cd site/api && go test ./..."]
    );

    let world = init(&[("Makefile", "test:=unit\nall:\n")]);
    assert!(dev_checks(&world)[0].starts_with("Conflict markers"));
}

#[test]
fn tutorials_and_examples_get_no_check_and_are_named() {
    let samples = [
        "Samples/a",
        "_examples",
        "code-samples",
        "create/template-react",
        "docs/_examples/a",
        "docs/getting-started",
        "tutorial/step-1",
        "{{cookiecutter.name}}",
    ];
    let world = World::with_files(&[
        ("docs/package.json", r#"{"scripts": {"lint": "x"}}"#),
        ("pyproject.toml", "[project]"),
        ("examples/test_a.py", TEST),
    ]);
    for folder in samples {
        world.write(
            &format!("{folder}/package.json"),
            r#"{"scripts": {"test": "x"}}"#,
        );
    }

    let run = world.skflow(&["init"]).run().done();

    assert_eq!(
        dev_checks(&world),
        [
            "npm install (docs): cd docs && npm install",
            "npm lint (docs): cd docs && npm run lint"
        ]
    );
    assert_has(
        &run.stdout,
        &["have no checks: Samples, _examples, code-samples, create/template-react"],
    );
}

#[test]
fn a_projects_own_tests_count_in_any_folder_but_its_examples_are_left_out() {
    let world = init(&[
        (
            "pyproject.toml",
            "[project]\n[dependency-groups]\ndocs = []\ntests = [\n]\n",
        ),
        ("tests/test_templates/test_a.py", TEST),
        ("shop/templates/__init__.py", ""),
        ("shop/templates/test_b.py", TEST),
        ("examples/blog/test_c.py", TEST),
    ]);
    let command =
        "uv run --all-extras --group tests --with pytest python -m pytest --ignore=examples";
    assert_eq!(dev_checks(&world), [format!("Python tests: {command}")]);
}

#[test]
fn the_job_gets_a_go_and_a_jdk_that_every_subproject_runs_on() {
    let old_wrapper = "distributionUrl=https\\://example.com/gradle-7.6.4-bin.zip";
    let gradle = [
        ("app/build.gradle", ""),
        ("app/gradle/wrapper/gradle-wrapper.properties", old_wrapper),
        ("app/src/test/A.java", ""),
    ];
    assert_eq!(
        set_up(&init(&gradle))["actions/setup-java"]["java-version"],
        "17"
    );

    let world = init(&[
        ("a/pom.xml", "<release>17</release>"),
        ("b/pom.xml", "<release>25</release>"),
        ("go.work", "use (\n\t.\n\t./x/\n\t// ./y\n)"),
        ("go.mod", "go 1.9"),
        ("main.go", ""),
        ("x/go.mod", "go 1.24.2"),
        ("x/main.go", ""),
        ("y/go.mod", "go 1.24"),
        ("y/main.go", ""),
    ]);

    assert_eq!(set_up(&world)["actions/setup-java"]["java-version"], "25");
    assert_eq!(
        set_up(&world)["actions/setup-go"]["go-version-file"],
        "x/go.mod"
    );
    let checks = dev_checks(&world).join("\n");
    assert_has(
        &checks,
        &[
            "Go tests: go test",
            "cd x && go test",
            "cd y && GOWORK=off go test",
        ],
    );
}

#[test]
fn a_manifest_in_another_encoding_is_read_all_the_same() {
    let world = World::new();
    world.write("pom.xml", b"<name>Caf\xe9</name><release>25</release>");

    world.skflow(&["init"]).run().done();

    assert_eq!(set_up(&world)["actions/setup-java"]["java-version"], "25");
}

#[test]
fn a_broken_manifest_is_passed_over_aloud() {
    let world = World::with_files(&[
        ("web/package.json", r#"{"name": <%= name %>}"#),
        ("web/app/package.json", r#"{"scripts": {"test": "x"}}"#),
    ]);

    let run = world.skflow(&["init"]).run().done();

    assert_has(&run.stdout, &["has no check", "web/package.json"]);
    assert_eq!(
        dev_checks(&world),
        [
            "npm install (web/app): cd web/app && npm install",
            "npm test (web/app): cd web/app && npm run test"
        ]
    );
}

#[test]
fn only_what_a_workspaces_patterns_match_is_installed_through_it() {
    let patterns = r#"["./packages/*/", "apps/**", "!packages/old"]"#;
    let roots = [
        (format!(r#"{{"workspaces": {patterns}}}"#), String::new()),
        (
            format!(r#"{{"workspaces": {{"packages": {patterns}}}}}"#),
            String::new(),
        ),
        ("{}".into(), format!("packages: {patterns}")),
    ];
    for (manifest, pnpm) in &roots {
        let paths = [
            "apps/a/b",
            "docs",
            "packages/a",
            "packages/a/inner",
            "packages/old",
        ]
        .map(|at| format!("{at}/package.json"));
        let mut files = vec![
            ("package.json", manifest.as_str()),
            ("pnpm-workspace.yaml", pnpm.as_str()),
        ];
        files.extend(
            paths
                .iter()
                .map(|path| (path.as_str(), r#"{"scripts": {"test": "x"}}"#)),
        );

        let checks = dev_checks(&init(&files));

        let installs: Vec<_> = checks
            .iter()
            .filter_map(|check| check.split(':').next()?.strip_prefix("npm install"))
            .collect();
        assert_eq!(
            installs,
            ["", " (docs)", " (packages/a/inner)", " (packages/old)"]
        );
    }
}

#[test]
fn each_python_test_is_run_once_by_its_nearest_manifest() {
    let world = init(&[
        ("pyproject.toml", "[tool.ruff]"),
        ("backend/requirements.txt", ""),
        ("backend/tests/requirements.txt", ""),
        ("backend/tests/test_a.py", TEST),
    ]);
    assert_eq!(
        dev_checks(&world),
        [
            "Python tests (backend): cd backend && uv run --no-project --with-requirements requirements.txt \
             --with-requirements tests/requirements.txt --with pytest python -m pytest"
        ]
    );

    let world = init(&[
        ("pyproject.toml", "[project]\n[tool.uv.workspace]"),
        ("tests/test_a.py", TEST),
        ("libs/b/pyproject.toml", "[project]"),
        ("libs/b/test_b.py", TEST),
    ]);
    assert_eq!(
        dev_checks(&world),
        [
            "Python tests: uv run --all-extras --with pytest python -m pytest --ignore=libs/b",
            "Python tests (libs/b): cd libs/b && uv run --all-extras --with pytest python -m pytest",
        ]
    );
}

#[test]
fn a_python_package_is_installed_for_its_tests() {
    let editable = "uv run --no-project --with-editable . --with pytest python -m pytest";
    for (manifest, command) in [
        (("setup.py", "from setuptools import setup"), editable),
        (("pyproject.toml", "[build-system]"), editable),
        (
            ("pyproject.toml", "[tool.poetry]\n[build-system]"),
            "uvx poetry install && uvx poetry run pytest",
        ),
    ] {
        let world = init(&[
            manifest,
            ("shop/setup.py", "def connect(): ..."),
            ("shop/test_a.py", TEST),
        ]);
        assert_eq!(dev_checks(&world), [format!("Python tests: {command}")]);
    }
}

#[cfg(unix)]
#[test]
fn a_folder_that_the_runner_would_evaluate_is_passed_over_aloud() {
    let world = World::with_files(&[
        ("${{ github.token }}/go.mod", ""),
        ("a\nb/go.mod", ""),
        ("go.mod", ""),
        ("main.go", ""),
    ]);

    let run = world.skflow(&["init"]).run().done();

    assert_eq!(dev_checks(&world), ["Go tests: go test ./..."]);
    assert_has(
        &run.stdout,
        &[
            r#""${{ github.token }}/go.mod" has no check"#,
            r#""a\nb/go.mod" has no check"#,
        ],
    );
}

#[cfg(unix)]
proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn a_check_enters_its_folder_whatever_that_is_called(folder in r#"[-a é'"$()`:|#&;*\\]{1,8}"#) {
        let manifest = format!("{folder}/go.mod");
        let world = init(&[(&manifest, "module here"), (&format!("{folder}/main.go"), "")]);

        let checks = dev_checks(&world);
        let (name, command) = checks[0].split_once(':').unwrap();
        let script = format!("go() {{ cat go.mod; }}; {command}");
        let output = std::process::Command::new("bash").args(["-c", &script]).current_dir(&world.workspace).output();

        prop_assert!(!name.contains('|'));
        prop_assert_eq!(output.unwrap().stdout, b"module here");
        prop_assert_eq!(&set_up(&world)["actions/setup-go"]["go-version-file"], &json!(manifest));
    }
}
