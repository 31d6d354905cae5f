use anyhow::Result;
use serde_json::Value;

use super::*;
use crate::repo::Patterns;
use crate::testing::assert_schema_file;

fn agent(json: &'static str) -> Result<Settings> {
    Settings::parse(Some(&Document::built_in("agent.json", json)), None)
}

fn agent_error(json: &'static str) -> String {
    agent(json).unwrap_err().to_string()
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
    assert_eq!(settings.agent.labels.working, "busy");
    assert_eq!(settings.agent.labels.agent_on, "agent:on");
    assert_eq!(settings.agent.context.max_comments, 5);
    assert_eq!(settings.agent.context.max_body_chars, 12_000);
}

#[test]
fn errors_name_the_file_the_place_and_the_nearest_key() {
    let misspelt = agent_error("{\n\"context\": {\"max_coments\": 5}}");
    assert!(
        misspelt.starts_with("agent.json: context.max_coments: unknown field"),
        "{misspelt}"
    );
    assert!(
        misspelt.contains("line 2") && misspelt.ends_with("(did you mean `max_comments`?)"),
        "{misspelt}"
    );
    let mistyped = agent_error(r#"{"context": {"max_comments": "5"}}"#);
    assert!(
        mistyped.contains("context.max_comments: invalid type: string \"5\", expected"),
        "{mistyped}"
    );
    let by_step = agent_error(r#"{"providers": {"codex": {"max_tokens_by_state": {"ASK": 0}}}}"#);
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
        assert!(agent_error(json).contains("unknown field"));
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
        let error = agent_error(json);
        assert!(error.contains(fault), "{error}");
    }
}

#[test]
fn a_list_is_not_taken_for_an_objects_values() {
    for (json, place) in [
        ("[null]", ""),
        (r#"{"labels": ["bug"]}"#, "labels: "),
        (r#"{"sandbox": [["make"]]}"#, "sandbox: "),
        (
            r#"{"providers": {"Codex": ["openai"]}}"#,
            "providers.Codex: ",
        ),
    ] {
        let expected = format!("agent.json: {place}expected an object, not a list");
        assert_eq!(agent_error(json), expected);
    }
    assert!(cody_error(r#"{"providers": ["claude"]}"#).contains("providers: expected an object"));
}

#[test]
fn a_provider_is_not_lost_to_another_that_differs_only_in_case() {
    let error = agent_error(r#"{"providers": {"Claude": {"model": "a"}, "claude": {}}}"#);
    assert!(error.contains("providers.claude: another name"), "{error}");
}

#[test]
fn a_provider_that_is_named_twice_is_refused_with_its_line() {
    let error = agent_error("{\"providers\": {\"claude\": {\"model\": \"a\"},\n\"claude\": {}}}");
    assert!(
        error.contains("providers: duplicate name `claude` at line 2"),
        "{error}"
    );

    let secrets =
        r#"{"check_mode": {"required_secrets_by_provider": {"codex": ["A"], "codex": []}}}"#;
    let cody = Document::built_in("cody.json", secrets);
    let error = Settings::parse(None, Some(&cody)).unwrap_err().to_string();
    assert!(error.contains("duplicate name `codex`"), "{error}");
}

#[test]
fn errors_speak_of_json_and_not_of_rust() {
    assert!(agent_error(r#"{"sandbox": false}"#).contains("expected an object at line 1"));
    for json in [
        "// a\n{}",
        "{\n  /* a */ }",
        "{\"version\": 1 // a\n}",
        "{} // a",
    ] {
        assert!(
            agent_error(json).ends_with("(JSON has no comments)"),
            "{json}"
        );
    }
}

#[test]
fn a_protected_path_protects_with_any_separator() {
    let json = r#"{"pull_request": {"protected_paths": ["a\\b\\*", "c//d", "e\\.txt"]}}"#;
    let settings = Settings::parse(None, Some(&Document::built_in("cody.json", json))).unwrap();
    let patterns = Patterns::new(&settings.cody.pull_request.protected_paths).unwrap();
    for path in ["a/b/x", "c/d/x", "e.txt"] {
        assert!(patterns.matches(path), "{path}");
    }
    assert!(!patterns.matches("a/x"));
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
    assert!(nested(64).json::<Value>().is_ok() && nested(64).yaml::<Value>().is_ok());
    for refused in [
        nested(65).json::<Value>(),
        nested(65).yaml(),
        nested(5_000).yaml(),
    ] {
        let error = refused.unwrap_err().to_string();
        assert!(error.contains("64") && error.contains("nesting"), "{error}");
    }
}
