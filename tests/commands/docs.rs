//! The manual, held against the product.

use std::collections::BTreeMap;
use std::path::Path;

use skflow::internals::{AgentConfig, CodyConfig, ProviderConfig, SandboxConfig, WorkflowConfig};

use super::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn page(path: &str) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

fn section(page: &str, heading: &str) -> String {
    page.split(&format!("\n## {heading}\n"))
        .nth(1)
        .unwrap()
        .split("\n## ")
        .next()
        .unwrap()
        .to_owned()
}

fn blocks(text: &str, language: &str) -> Vec<String> {
    text.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().to_owned())
        .collect()
}

fn flatten(prefix: &str, value: &Value, keys: &mut BTreeMap<String, Value>) {
    match value.as_object().filter(|fields| !fields.is_empty()) {
        Some(fields) => fields
            .iter()
            .for_each(|(name, value)| flatten(&format!("{prefix}.{name}"), value, keys)),
        // The page leaves the default empty for a provider's keys, since they differ by provider.
        None if prefix.contains(".NAME.") => _ = keys.insert(prefix[1..].to_owned(), Value::Null),
        None if prefix != ".$schema" => _ = keys.insert(prefix[1..].to_owned(), value.clone()),
        None => {}
    }
}

#[test]
fn the_documented_keys_and_defaults_are_the_real_ones() {
    let agent = AgentConfig {
        providers: [("NAME".into(), ProviderConfig::default())].into(),
        sandbox: Some(SandboxConfig::default()),
        ..AgentConfig::default()
    };
    let files = [
        ("agent.config.json", json!(agent)),
        ("cody.json", json!(CodyConfig::default())),
        ("workflow.yaml", json!(WorkflowConfig::default())),
    ];
    for (file, defaults) in files {
        let row = |line: &str| {
            let cells: Vec<&str> = line
                .strip_prefix("| `")?
                .split('|')
                .map(|cell| cell.trim().trim_matches('`'))
                .collect();
            Some((
                cells[0].to_owned(),
                serde_json::from_str(cells[1]).unwrap_or_default(),
            ))
        };
        let documented: BTreeMap<String, Value> = section(&page("docs/configuration.md"), file)
            .lines()
            .filter_map(row)
            .collect();
        let mut real = BTreeMap::new();
        flatten("", &defaults, &mut real);
        assert_eq!(documented, real, "{file}");
    }
}

#[test]
fn the_example_files_load() {
    let world = World::new();
    let configuration = blocks(&page("docs/configuration.md"), "json");
    world.write(CONFIG, &configuration[0]);
    world.write(".github/ai/cody.json", &configuration[1]);
    world.write(
        "recipes/release.yaml",
        &blocks(&page("docs/planning.md"), "yaml")[0],
    );
    world.skflow(&["--check"]).with_keys().run().done();
    assert_has(
        &world.skflow(&["plan", "Ship it today"]).run().done().stdout,
        &["For Ship it today"],
    );

    for name in ["sandbox", "providers", "dispatch"] {
        for example in blocks(&page(&format!("docs/{name}.md")), "json") {
            world.write(CONFIG, &example);
            let check = world.skflow(&["--check", "--provider", "offline"]);
            check.with_keys().run().done();
        }
    }
}

#[test]
fn the_default_models_are_the_documented_ones() {
    let providers = page("docs/providers.md");
    let models = skflow::internals::BUILT_IN_PROVIDERS
        .iter()
        .filter(|(name, ..)| *name != "offline")
        .filter_map(|(.., model)| *model);
    assert_has(&providers, &models.collect::<Vec<_>>());
}

#[test]
fn the_skills_operations_run() {
    let manifest: Value =
        serde_json::from_str(&blocks(&page("SKILL.md"), "skill-manifest")[0]).unwrap();
    let world = World::new();
    world.write(
        "config/workflow.yaml",
        json!({ "dispatch": { "command": ["sh", "-c", r#""$SKFLOW" chain "$SKFLOW_ORDER" "$SKFLOW_STEP""#] } })
            .to_string(),
    );
    world.write(
        "bundle/bundle.yaml",
        "goal: Go\ndownstream_bundles: [{project: config, goal: Go}]",
    );
    let values = [
        ("goal", "--fix it"),
        ("text", "--fix it"),
        ("file", &format!("{ROOT}/tests/fixtures/dag-v1.yaml")),
        ("bundle", "bundle"),
        ("workspace_root", "."),
    ];
    for operation in manifest["operations"].as_object().unwrap().values() {
        let command: Vec<String> = operation["command"]
            .as_array()
            .unwrap()
            .iter()
            .map(|word| skflow::internals::fill(word.as_str().unwrap(), &values))
            .collect();
        let run = world
            .skflow(&command[1..].iter().map(String::as_str).collect::<Vec<_>>())
            .env("SKFLOW", env!("CARGO_BIN_EXE_skflow"))
            .run()
            .done();
        match &operation["output"] {
            Value::Object(promised) => {
                let printed: serde_json::Map<String, Value> =
                    serde_json::from_str(&run.stdout).unwrap();
                assert_eq!(
                    printed.keys().collect::<Vec<_>>(),
                    promised.keys().collect::<Vec<_>>()
                );
            }
            promised => {
                assert_eq!(promised, "Mermaid text");
                assert!(run.stdout.starts_with("flowchart TD\n"), "{}", run.stdout);
                assert_has(&run.stdout, &["survey --> price"]);
            }
        }
    }
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let pages = std::fs::read_dir(Path::new(ROOT).join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"));
    for file in pages.chain(["README.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name))) {
        let text = std::fs::read_to_string(&file).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|link| !link.contains("://"))
        {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() {
                file.clone()
            } else {
                file.with_file_name(path)
            };
            let headings = std::fs::read_to_string(&target)
                .unwrap_or_default()
                .to_lowercase()
                .replace(['.', '`'], "")
                .replace(' ', "-");
            let has_anchor = anchor.is_empty() || headings.contains(&format!("#-{anchor}\n"));
            assert!(target.exists() && has_anchor, "{}: {link}", file.display());
        }
    }
}
