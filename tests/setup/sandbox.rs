//! The `sandbox` that `init` writes from what a project already runs.

use serde_json::{Value, json};

use crate::support::{World, assert_has, assert_lacks};
use crate::{AGENT, CI, CONFIG, changed, config, toolchains, yaml};

const TEST: (&str, &str) = ("tests/test_a.py", "def test_it(): ...");
const PACKAGE: (&str, &str) = ("pyproject.toml", "[build-system]\n[project]");

fn workflow(steps: Value) -> String {
    let mut all = vec![json!({ "uses": "actions/checkout@v7" })];
    all.extend(steps.as_array().unwrap().clone());
    json!({ "name": "CI", "on": "pull_request", "jobs": { "a": { "steps": all } } }).to_string()
}

/// The sandbox, and what `init` printed.
fn init(files: &[(&str, &str)]) -> (Value, String) {
    let world = World::with_files(files);
    let run = world.skflow(&["init"]).run().done();
    (config(&world)["sandbox"].clone(), run.stdout)
}

#[test]
fn a_workflows_formatter_and_linter_keep_their_own_arguments() {
    let ci = workflow(json!([
        { "run": "cargo fmt --all -- --check" },
        { "run": "cargo clippy \"${FEATURES}\"" },
        { "run": "RUSTFLAGS=-g cargo clippy --all-targets \\\n  -- -D warnings 2>&1 | tee log" },
        { "run": "cargo clippy --no-default-features\ncargo test --doc\ncargo deny check" },
        { "uses": "crate-ci/typos@v1" },
    ]));

    let (sandbox, printed) = init(&[
        (CI, &ci),
        ("Cargo.toml", ""),
        ("Cargo.lock", ""),
        ("src/lib.rs", ""),
        ("fuzz/Cargo.toml", "[package.metadata]\ncargo-fuzz = true"),
        ("fuzz/a.rs", ""),
    ]);

    let expected = json!({
        "setup": ["cargo fetch --locked"],
        "format": ["cargo fmt --all"],
        "checks": [
            "rustfmt: cargo fmt --check --all",
            "Clippy: cargo clippy --all-targets -- -D warnings",
            "Cargo tests: cargo test --workspace --locked",
        ],
    });
    assert_eq!(sandbox, expected);
    assert_has(
        &printed,
        &[
            "format  cargo fmt --all\n",
            "ci.yml: cargo clippy --no-default-features, cargo deny check, crate-ci/typos\n",
            "`skflow sandbox`",
        ],
    );
}

#[test]
fn what_would_not_hold_in_the_sandbox_is_left_out() {
    let job = |extra: Value, step: Value| {
        let mut job = extra;
        job["steps"] = json!([{ "uses": "actions/checkout@v7" }, step]);
        job
    };
    let nightly = json!([{ "uses": "dtolnay/rust-toolchain@nightly" }, { "run": "cargo fmt" }]);
    let jobs = json!({
        "nightly": { "steps": nightly },
        "windows": job(json!({ "runs-on": "windows-latest" }), json!({ "run": "cargo clippy" })),
        "allowed": job(json!({}), json!({ "run": "flake8", "continue-on-error": true })),
        "allowed job": job(json!({ "continue-on-error": true }), json!({ "run": "flake8" })),
        "allowed action": job(json!({}), json!({ "uses": "psf/black@26", "continue-on-error": true })),
        "elsewhere": job(json!({}), json!({ "run": "cd \"$OUT\" && mypy ." })),
        "text": job(json!({}), json!({ "run": "echo 'black .'\ncat <<END\nisort .\nEND" })),
        "install": job(json!({}), json!({ "run": "uv run --with black mkdocs build" })),
    });
    let ci = json!({ "on": ["pull_request"], "jobs": jobs }).to_string();
    let release = "on: {push: {tags: ['v*']}}\njobs: {a: {steps: [{run: codespell}]}}";

    let (sandbox, printed) = init(&[
        (CI, &ci),
        (".github/workflows/release.yml", release),
        ("Makefile", "lint:\n\truff check .\n"),
        ("Cargo.toml", ""),
        ("src/lib.rs", ""),
    ]);

    assert_eq!(
        sandbox["checks"],
        json!(["Cargo tests: cargo test --workspace"])
    );
    assert_eq!(sandbox["format"], json!([]));
    assert_has(&printed, &["ci.yml: cargo fmt, mypy ., uv run --with\n"]);
}

#[test]
fn a_check_is_the_call_that_must_pass_and_runs_in_that_calls_folder() {
    let ci = workflow(json!([
        { "run": "cargo clippy --version\ncargo clippy -- -D clippy::pedantic || true" },
        { "run": "cargo fmt --check || :\npushd src\nls\npopd\ncargo clippy --tests" },
    ]));

    let (sandbox, _) = init(&[(CI, &ci), ("Cargo.toml", ""), ("src/lib.rs", "")]);

    let checks = [
        "Clippy: cargo clippy --tests",
        "Cargo tests: cargo test --workspace",
    ];
    assert_eq!(sandbox["checks"], json!(checks));
    assert_eq!(sandbox["format"], json!(["cargo fmt"]));
}

#[test]
fn calls_are_followed_through_actions_targets_environments_and_scripts() {
    let ci = workflow(json!([
        { "uses": "./.github/actions/lint" },
        { "run": "uvx --with tox-uv tox -e types" },
        { "run": "scripts/check && scripts/deploy.sh" },
    ]));
    let makefile = "FILES := src \\\n tests\nlint: style # all\n\t@$(MAKE) lint\n\
                    style:\n\t-uv run black -l 99 --check $(FILES)\n\tyamllint .\n";
    let tox = "[testenv]\ncommands = pytest\n[testenv:types]\ndeps =\n  -rtypes.txt\n  mypy<2\n\
               commands =\n  {envpython} -m mypy {posargs:src}\n";
    let script = "#!/bin/sh -e\nBIN=''\nif [ -d venv ]; then BIN=venv/bin/; fi\n\
                  export FILES='src tests'\n${BIN}ruff check --fix $FILES\n";

    let (sandbox, printed) = init(&[
        (CI, &ci),
        (
            ".github/actions/lint/action.yml",
            "runs: {steps: [{run: make lint}]}",
        ),
        ("Makefile", &makefile.replace('\n', "\r\n")),
        ("tox.ini", tox),
        ("types.txt", ""),
        ("scripts/check", script),
        ("scripts/deploy.sh", "rsync a b\nssh c"),
        PACKAGE,
        TEST,
    ]);

    let pip = "uv pip install --python ~/venv";
    let activate = "source ~/venv/bin/activate &&";
    let expected = json!({
        "setup": [
            "uv venv ~/venv",
            format!("{pip} --editable . --all-extras -r pyproject.toml"),
            format!("{pip} pytest"),
            format!("{pip} black"),
            format!("{pip} ruff"),
            format!("{pip} -r types.txt 'mypy<2' mypy"),
        ],
        "format": [format!("{activate} black -l 99 src tests")],
        "checks": [
            format!("Black: {activate} black --check --diff -l 99 src tests"),
            format!("Ruff: {activate} ruff check --no-fix src tests"),
            format!("mypy: {activate} mypy src"),
            format!("Python tests: {activate} python -m pytest"),
        ],
    });
    assert_eq!(sandbox, expected);
    assert_has(
        &printed,
        &["ci.yml: scripts/deploy.sh\n", "Makefile: yamllint .\n"],
    );
    assert_lacks(&printed, &["rsync"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_hook_runs_at_its_version_on_the_files_that_pre_commit_would_give_it() {
    let hooks = r#"
exclude: ^vendor/
repos:
- repo: https://example.com/flake8
  rev: 0123abcd # frozen: 7.1.0
  hooks:
  - id: flake8
    args: ["--ignore=E1, E2"]
    additional_dependencies: [flake8-bugbear>=24]
    exclude: |
      (?x)^(
        old\.py|
        gen/.*
      )$
  - id: end-of-file-fixer
  - {id: mypy, stages: [manual]}
- repo: https://example.com/prettier
  rev: v3.3.0
  hooks: [{id: prettier, types_or: [yaml, css]}]
"#;
    let world = World::with_files(&[(".pre-commit-config.yaml", hooks)]);
    for path in [
        "a b.py",
        "old.py",
        "gen/a.py",
        "vendor/a.py",
        "a.css",
        "a.md",
    ] {
        world.write(path, "");
    }

    let run = world.skflow(&["init"]).run().done();

    let sandbox = &config(&world)["sandbox"];
    let setup = [
        "uv tool install flake8==7.1.0 --with 'flake8-bugbear>=24'",
        "npm install --global --prefix ~/.local prettier@3.3.0",
    ];
    assert_eq!(sandbox["setup"], json!(setup));
    let given = |check: &Value, program: &str| {
        let (_, command) = check.as_str().unwrap().split_once(": ").unwrap();
        let script = command.replace(&format!("-0r {program}"), "-0r printf '[%s]'");
        let mut bash = std::process::Command::new("bash");
        let output = bash
            .args(["-c", &script])
            .current_dir(&world.workspace)
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    assert_eq!(
        given(&sandbox["checks"][0], "flake8"),
        "[--ignore=E1, E2][a b.py]"
    );
    let prettier = given(&sandbox["checks"][1], "prettier");
    assert_has(
        &prettier,
        &[
            "[--check]",
            "[a.css]",
            "[.pre-commit-config.yaml]",
            "ai-agent.yml]",
        ],
    );
    assert_lacks(&prettier, &["a.md"]);
    assert_has(
        &run.stdout,
        &[".pre-commit-config.yaml: end-of-file-fixer\n"],
    );
}

#[test]
fn a_packages_scripts_are_checked_once_and_lend_their_formatter() {
    let manifest = json!({
        "packageManager": "pnpm@10.1.0+sha512.abc",
        "devDependencies": { "prettier": "3", "eslint": "9", "typescript": "5" },
        "scripts": {
            "lint": "eslint . && pnpm style",
            "style": "prettier -c src",
            "build": "unbuild",
            "test": "vitest",
        },
    });
    let steps = json!([{
        "working-directory": "./web",
        "run": "pnpm style && pnpm tsc --noEmit && pnpm build && pnpm test",
    }]);

    let (sandbox, _) = init(&[
        (CI, &workflow(steps)),
        ("web/package.json", &manifest.to_string()),
        ("web/pnpm-lock.yaml", ""),
    ]);

    let expected = json!({
        "setup": [
            "npm install --global --prefix ~/.local pnpm@10.1.0",
            "cd web && pnpm install --frozen-lockfile",
        ],
        "format": ["cd web && pnpm exec prettier --write src"],
        "checks": [
            "TypeScript (web): cd web && pnpm exec tsc --noEmit",
            "pnpm lint (web): cd web && pnpm run lint",
            "pnpm test (web): cd web && pnpm run build && pnpm run test",
        ],
    });
    assert_eq!(sandbox, expected);
}

#[test]
fn a_modern_yarn_comes_from_its_own_package_and_may_write_a_missing_lock_file() {
    let manifest = r#"{"packageManager": "yarn@4.9.1", "scripts": {"test": "x"}}"#;

    let (sandbox, _) = init(&[("package.json", manifest)]);

    let setup = [
        "npm install --global --prefix ~/.local @yarnpkg/cli-dist@4.9.1",
        "yarn install --no-immutable",
    ];
    assert_eq!(sandbox["setup"], json!(setup));
}

#[test]
fn a_formatter_that_nothing_insists_on_formats_but_is_no_check() {
    let manifest = r#"{"devDependencies": {"prettier": "3"}, "scripts": {"fmt": "prettier -w ."}}"#;

    let (sandbox, _) = init(&[("package.json", manifest), ("go.mod", ""), ("a.go", "")]);

    let format = ["gofmt -w .", "npx --no-install prettier --write ."];
    assert_eq!(sandbox["format"], json!(format));
    assert_eq!(sandbox["checks"], json!(["Go tests: go test ./..."]));
}

#[test]
fn toolchains_name_their_versions_and_read_no_file() {
    let rust = "[toolchain]\n# channel = \"beta\"\nchannel = \"1.85\"\ncomponents = [\n'rust-src']";
    let world = World::with_files(&[
        ("rust-toolchain.toml", rust),
        ("Cargo.toml", ""),
        ("src/lib.rs", ""),
        ("a/go.mod", "go 1.12"),
        ("a/a.go", ""),
        ("b/go.mod", "go 1.23\ntoolchain go1.24.2"),
        ("b/b.go", ""),
        ("java/pom.xml", "<release>25</release>"),
        ("web/package.json", r#"{"scripts": {"test": "x"}}"#),
        (".nvmrc", "v22.1.0\r\n"),
        PACKAGE,
        TEST,
    ]);

    world.skflow(&["init"]).run().done();

    let job = &yaml(world.read(AGENT))["jobs"]["agent"];
    let expected = json!({
        "rustup toolchain install 1.85 --no-self-update --profile minimal \
         --component clippy,rust-src,rustfmt": null,
        "astral-sh/setup-uv": {
            "version": "0.11.7", "enable-cache": "false", "ignore-empty-workdir": "true",
        },
        "actions/setup-go": { "go-version": "1.24.2", "cache": "false" },
        "actions/setup-java": { "distribution": "temurin", "java-version": "25" },
        "actions/setup-node": { "node-version": "v22.1.0", "package-manager-cache": "false" },
    });
    let steps = job["steps"].as_array().unwrap();
    assert_eq!(toolchains(steps), expected);
    for step in &steps[..5] {
        assert_eq!(step["if"], "env.MAY_CODE == 'true'");
    }
    assert_has(
        &config(&world)["sandbox"]["checks"].to_string(),
        &["cd java && mvn -B -ntp test --offline"],
    );
}

#[test]
fn a_version_file_cannot_put_an_expression_into_the_workflow() {
    let hostile = "${{ secrets.OPENAI_API_KEY }}";
    let world = World::with_files(&[
        (".nvmrc", hostile),
        ("rust-toolchain", hostile),
        ("package.json", r#"{"scripts": {"test": "x"}}"#),
        ("Cargo.toml", ""),
        ("src/lib.rs", ""),
    ]);

    world.skflow(&["init"]).run().done();

    assert_eq!(world.read(AGENT).matches(hostile).count(), 1);
    assert_has(&world.read(AGENT), &["node-version: \"24\""]);
}

#[test]
fn an_existing_configuration_keeps_every_byte() {
    let old = "\u{feff}{\r\n\t\"trigger_phrases\" : [ \"/bot }\" ],\r\n\t\"conversation\": {}";
    let world = World::with_files(&[(CONFIG, &format!("{old}\r\n}}\r\n")), ("Makefile", "test:")]);

    world.skflow(&["init"]).run().done();

    let added = ",\n\t\"sandbox\": {\n\t\t\"setup\": [],\n\t\t\"format\": [],\n\t\t\"checks\": [\n\
                 \t\t\t\"Make tests: make test\"\n\t\t]\n\t}\n}\n";
    assert_eq!(
        world.read(CONFIG),
        old.to_owned() + &added.replace('\n', "\r\n")
    );
}

#[test]
fn keys_that_are_there_stay_whatever_their_value() {
    let old = r#"{"sandbox": null, "conversation": {"start": false}}"#;
    let world = World::with_files(&[(CONFIG, old), ("go.mod", ""), ("a.go", "")]);

    let run = world.skflow(&["init"]).run().done();

    assert!(!changed(&world).contains(&CONFIG.to_owned()));
    assert_has(
        &run.stdout,
        &["stays as it is", "Add the label cody:enabled"],
    );
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_costs_only_itself() {
    let (sandbox, printed) = init(&[
        (CI, "on: [pull_request"),
        (".pre-commit-config.yaml", "repos: {"),
        ("Makefile", "lint:\n\tgo vet ./...\n"),
        ("go.mod", ""),
        ("a.go", ""),
    ]);

    assert_eq!(sandbox["checks"][0], "go vet: go vet ./...");
    assert_has(
        &printed,
        &[
            "read: .github/workflows/ci.yml",
            "read: .pre-commit-config.yaml",
        ],
    );
}
