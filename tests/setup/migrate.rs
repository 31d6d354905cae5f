use skflow::internals::BUILT_IN_PROVIDERS;

use crate::support::{World, assert_has};
use crate::{AGENT, CONFIG, DEV, changed, dev_checks};

const OLD_AGENT: &str =
    "on: issue_comment\njobs: {run: {steps: [{run: node scripts/ai/run_agent.mjs}]}}\n";
const OLD_DEV: &str = r#"on: pull_request_target
jobs:
  checks:
    steps:
      - run: |
          run_cmd() { "${@:2}" && echo "$1|success|" >> artifacts/agent-dev/results.txt; }
          run_cmd "Java: all" mvn -B \
            verify
          run_cmd 'Web' bash -lc "cd web && npm run e2e"
"#;

#[test]
fn the_kits_workflows_are_replaced_only_on_request_and_kept_as_copies() {
    let world = World::with_files(&[
        (AGENT, OLD_AGENT),
        (DEV, OLD_DEV),
        (
            ".github/workflows/nightly.yml",
            "on: schedule # node scripts/ai/run_agent.mjs",
        ),
        (".github/ai/README.md", "Ours"),
        ("web/package.json", r#"{"scripts": {"test": "vitest"}}"#),
    ]);
    world
        .skflow(&["init"])
        .run()
        .invalid("skflow init --migrate");
    assert!(changed(&world).is_empty());

    let run = world.skflow(&["init", "--migrate"]).run().done();

    assert_has(&world.read(AGENT), &["org/skflow-action@v1"]);
    assert_eq!(world.read(&format!("{AGENT}.before-skflow")), OLD_AGENT);
    assert_eq!(world.read(&format!("{DEV}.before-skflow")), OLD_DEV);
    assert_eq!(world.read(".github/ai/README.md"), "Ours");
    assert_eq!(
        dev_checks(&world)
            .iter()
            .map(|line| skflow::internals::one_line(line))
            .collect::<Vec<_>>(),
        [
            "npm install (web): cd web && npm install",
            "Java- all: mvn -B verify",
            r#"Web: bash -c "cd web && npm run e2e""#
        ]
    );
    assert_has(&run.stdout, &["nightly.yml still calls run_agent.mjs"]);
    world
        .skflow(&["init", "--migrate"])
        .run()
        .skipped("already has");
}

#[test]
fn a_renamed_kit_workflow_does_not_go_on_answering_beside_the_new_one() {
    let world = World::with_files(&[(".github/workflows/bot.yaml", OLD_AGENT)]);

    world.skflow(&["init", "--migrate"]).run().done();

    assert!(!world.workspace.join(".github/workflows/bot.yaml").exists());
    assert_eq!(
        world.read(".github/workflows/bot.yaml.before-skflow"),
        OLD_AGENT
    );
}

#[test]
fn a_write_that_fails_takes_back_the_changes_before_it() {
    let world = World::with_files(&[(AGENT, OLD_AGENT), (DEV, OLD_DEV)]);
    // The last files go into a folder that cannot be made.
    let in_the_way = world.write(".github/ai", "");
    world.commit(&[]);
    let migrate = world.skflow(&["init", "--migrate"]);

    migrate.run().failed("nothing was changed: cannot write");

    assert!(changed(&world).is_empty());
    std::fs::remove_file(in_the_way).unwrap();
    migrate.run().done();
    assert_has(&world.read(DEV), &["npm run e2e"]);
}

#[test]
fn a_migration_that_is_half_done_is_not_taken_for_finished() {
    let ours = include_str!("../../examples/workflows/ai-agent.yml");
    let world = World::with_files(&[(AGENT, ours), (DEV, "")]);
    let migrate = world.skflow(&["init", "--migrate"]);
    migrate.run().invalid("ai-agent-dev.yml is empty");

    world.write(DEV, OLD_DEV);
    migrate.run().done();

    assert_has(&world.read(DEV), &["org/skflow-action@v1", "npm run e2e"]);
}

#[test]
fn an_earlier_copy_is_not_overwritten() {
    let world = World::with_files(&[
        (AGENT, OLD_AGENT),
        (&format!("{AGENT}.before-skflow"), "Older"),
    ]);

    world
        .skflow(&["init", "--migrate"])
        .run()
        .invalid("ai-agent.yml.before-skflow");

    assert!(changed(&world).is_empty());
}

#[test]
fn only_a_vendors_retired_model_changes_in_the_configuration() {
    let config = |codex: &str, second: &str| {
        let lines = [
            r#"{ "conversation": {}, "providers": {"#,
            &format!(r#"	"Codex":   {{ "model" : "{codex}" }},"#),
            &format!(r#"	"second":  {{ "model": "{second}", "kind": "anthropic" }},"#),
            r#"	"gateway": { "model": "claude-sonnet-4-5", "kind": "openai-compatible" } },"#,
            r#"  "comment_thread": { "title": "gemini-2.5-flash" } }"#,
        ];
        lines.join("\r\n")
    };
    let world = World::with_files(&[(CONFIG, &config("gpt-5.1-codex-max", "claude-sonnet-4-5"))]);

    let run = world.skflow(&["init", "--migrate"]).run().done();

    let [codex, claude] = [0, 1].map(|index| BUILT_IN_PROVIDERS[index].2.unwrap());
    assert_eq!(world.read(CONFIG), config(codex, claude));
    assert_has(
        &run.stdout,
        &[&format!("second: claude-sonnet-4-5 to {claude}")],
    );
}

#[test]
fn a_migrated_check_keeps_its_folder_and_gets_a_name_of_its_own() {
    let old = r#"jobs:
  checks:
    steps:
      - run: |
          run_cmd () { "${@:2}" >> artifacts/agent-dev/results.txt; }
          run_cmd Tests make test
          cd frontend || exit 1
          run_cmd Tests pnpm test
          cd .. # back
          run_cmd Lint make lint
      - run: run_cmd Tests go test
        working-directory: proxy
"#;
    let world = World::with_files(&[(DEV, old)]);

    let run = world.skflow(&["init", "--migrate"]).run().done();

    assert_eq!(
        dev_checks(&world),
        [
            "Tests: make test",
            "Tests 2: cd frontend && pnpm test",
            "Lint: cd frontend && cd .. && make lint",
            r#"Tests 3: cd "proxy" && go test"#
        ]
    );
    assert_has(&run.stdout, &["Review the commands"]);
}
