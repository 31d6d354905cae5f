use anyhow::Result;

use super::*;
use crate::testing::assert_schema_file;

fn agent(json: &'static str) -> Result<Settings> {
    Settings::parse(Some(&Document::built_in("agent.json", json)), None)
}

fn cody_error(json: &'static str) -> String {
    Settings::parse(None, Some(&Document::built_in("cody.json", json)))
        .unwrap_err()
        .to_string()
}

fn workflow(yaml: &'static str) -> Result<WorkflowConfig> {
    WorkflowConfig::parse(&Document::built_in("workflow.yaml", yaml))
}

#[test]
fn schemas_are_current() {
    assert_schema_file::<AgentConfig>("agent.config.schema.json");
    assert_schema_file::<CodyConfig>("cody.schema.json");
    assert_schema_file::<WorkflowConfig>("workflow-config.yaml");
}

#[test]
fn a_file_overrides_only_the_keys_it_has() {
    let settings =
        agent(r#"{"$schema": "x", "labels": {"working": "busy"}, "context": {"max_comments": 5}}"#)
            .unwrap();
    assert_eq!(
        (
            &*settings.agent.labels.working,
            &*settings.agent.labels.agent_on
        ),
        ("busy", "agent:on")
    );
    assert_eq!(
        (
            settings.agent.context.max_comments,
            settings.agent.context.max_body_chars
        ),
        (5, 12_000)
    );
}

#[test]
fn errors_name_the_file_the_place_and_the_nearest_key() {
    let misspelt = agent("{\n\"context\": {\"max_coments\": 5}}")
        .unwrap_err()
        .to_string();
    assert!(
        misspelt.starts_with("agent.json: context.max_coments: unknown field"),
        "{misspelt}"
    );
    assert!(
        misspelt.contains("line 2") && misspelt.ends_with("(did you mean `max_comments`?)"),
        "{misspelt}"
    );
    let mistyped = agent(r#"{"context": {"max_comments": "5"}}"#)
        .unwrap_err()
        .to_string();
    assert!(
        mistyped.contains("context.max_comments: invalid type: string \"5\", expected"),
        "{mistyped}"
    );
    let by_step = agent(r#"{"providers": {"codex": {"max_tokens_by_state": {"ASK": 0}}}}"#)
        .unwrap_err()
        .to_string();
    assert!(
        by_step.contains("providers.codex.max_tokens_by_state.ASK: invalid value"),
        "{by_step}"
    );
    let yaml = workflow("dispatch:\n  job: 2").unwrap_err().to_string();
    assert!(
        yaml.contains("line 2") && yaml.ends_with("(did you mean `jobs`?)"),
        "{yaml}"
    );
}

#[test]
fn no_file_can_name_an_endpoint_or_a_key() {
    for json in [
        r#"{"providers": {"codex": {"base_url": "https://x.example"}}}"#,
        r#"{"providers": {"local": {"api_key_env": "GITHUB_TOKEN"}}}"#,
    ] {
        assert!(
            agent(json)
                .unwrap_err()
                .to_string()
                .contains("unknown field")
        );
    }
}

#[test]
fn settings_that_cannot_work_are_refused() {
    assert!(
        cody_error(r#"{"providers": {"default": "claud"}}"#).contains("(did you mean `claude`?)")
    );
    assert!(
        cody_error(r#"{"providers": {"fallback_order": ["offline"]}}"#).contains("cannot stand in")
    );
    assert!(
        cody_error(r#"{"labels": {"enabled": "AGENT:ON"}}"#).contains("is already labels.agent_on")
    );
    assert!(
        cody_error(r#"{"workflow": {"default_sequence": ["PLANNING", "UNDERSTANDING"]}}"#)
            .contains("in that order")
    );
    assert!(
        cody_error(r#"{"pull_request": {"title_template": "{summary}"}}"#)
            .contains("title_template")
    );
    assert!(cody_error(r#"{"pull_request": {"branch_prefix": "../x"}}"#).contains("branch_prefix"));
    assert!(cody_error(r#"{"comment_thread": {"marker": "hello"}}"#).contains("HTML comment"));
    assert!(agent(r#"{"version": "1"}"#).is_ok());
    assert!(cody_error(r#"{"version": 2}"#).contains("upgrade skflow"));
}

#[test]
fn budgets_and_prices_that_cannot_work_are_refused() {
    for (json, fault) in [
        (r#"{"budget": {"max_minutes": 0}}"#, "budget.max_minutes"),
        (
            r#"{"budget": {"max_cost_per_issue": -1}}"#,
            "budget.max_cost_per_issue",
        ),
        (
            r#"{"providers": {"local": {"prices": {"input": 1}}}}"#,
            "missing field `output`",
        ),
        (
            r#"{"providers": {"local": {"prices": {"input": 1, "output": -2}}}}"#,
            "providers.local: prices",
        ),
        (
            r#"{"providers": {"local": {"context_window": 0}}}"#,
            "context_window",
        ),
    ] {
        let error = agent(json).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}

#[test]
fn other_tools_keys_pass_but_a_slip_of_ours_does_not() {
    assert_eq!(
        workflow("max_waves: 9\nrecipes_dir: flows")
            .unwrap()
            .recipes_dir,
        "flows"
    );
    assert_eq!(workflow("# nothing yet\n").unwrap().recipes_dir, "recipes");
    assert!(
        workflow("recipe_dir: flows")
            .unwrap_err()
            .to_string()
            .contains("did you mean `recipes_dir`")
    );
}

#[test]
fn a_byte_order_mark_crlf_and_utf16_change_nothing() {
    let text = "\u{feff}{\r\n\"comment_thread\": {\"title\": \"é🤖\"}\r\n}";
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.as_bytes(), &little, &big] {
        let document = Document::decode("a".into(), bytes, FILE_LIMIT).unwrap();
        assert_eq!(
            Settings::parse(Some(&document), None).unwrap().title(false),
            "é🤖"
        );
    }
    let latin = Document::decode("a".into(), b"{\n\"\xe9\"", FILE_LIMIT)
        .unwrap_err()
        .to_string();
    assert_eq!(
        latin,
        "a: line 2 is not valid UTF-8; save the file as UTF-8"
    );
}

#[test]
fn nesting_is_limited_to_64_levels() {
    let nested = |depth| Document {
        name: "a".into(),
        text: format!("{}{}", "[".repeat(depth), "]".repeat(depth)).into(),
    };
    assert!(
        nested(64).json::<serde_json::Value>().is_ok()
            && nested(64).yaml::<serde_json::Value>().is_ok()
    );
    assert!(
        nested(65)
            .json::<serde_json::Value>()
            .unwrap_err()
            .to_string()
            .contains("64")
    );
    assert!(
        nested(5_000)
            .yaml::<serde_json::Value>()
            .unwrap_err()
            .to_string()
            .contains("64 levels")
    );
    assert!(
        nested(65)
            .yaml::<serde_json::Value>()
            .unwrap_err()
            .to_string()
            .contains("64")
    );
}
