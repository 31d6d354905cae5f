//! Addresses are only built here. Nothing is sent.

use bytes::Bytes;
use http::Method;
use proptest::prelude::*;

use super::credential::Credential;
use super::{Endpoint, endpoint};
use crate::config::ProviderConfig;
use crate::config::ProviderKind::{self, Anthropic, Gemini, Openai};
use crate::config::Via::{self, Azure, Bedrock, Federation, Vertex};
use crate::model::wire::{GenerateContent, Messages, Responses, Wire};
use crate::testing::seeded;

/// Every credential is there, and of the other variables only those that are `given`.
fn build(kind: ProviderKind, via: Via, given: &[(&str, &str)]) -> anyhow::Result<Endpoint> {
    let source = |name: &str| {
        if let Some((_, value)) = given.iter().find(|(variable, _)| *variable == name) {
            return Some((*value).to_owned());
        }
        let is_credential = ["_KEY", "_TOKEN", "_ID"]
            .iter()
            .any(|it| name.ends_with(it));
        match name {
            "ACTIONS_ID_TOKEN_REQUEST_URL" => Some("http://127.0.0.1/token".to_owned()),
            _ if is_credential => Some("dummy".to_owned()),
            _ => None,
        }
    };
    let config = ProviderConfig {
        via: Some(via),
        ..ProviderConfig::default()
    };
    endpoint("name", kind, &config, &source)
}

fn address(endpoint: &Endpoint, target: &str) -> Option<String> {
    let request = endpoint.request(Method::GET, target, Vec::new(), Bytes::new());
    Some(request.ok()?.uri().to_string())
}

/// A variable that goes into an address, and that address with `{}` in the value's places.
const STEERING: [(ProviderKind, Via, &str, &str); 8] = [
    (
        Openai,
        Bedrock,
        "AWS_REGION",
        "https://bedrock-mantle.{}.api.aws/openai/v1",
    ),
    (
        Anthropic,
        Bedrock,
        "AWS_REGION",
        "https://bedrock-mantle.{}.api.aws/anthropic",
    ),
    (
        Anthropic,
        Azure,
        "ANTHROPIC_FOUNDRY_RESOURCE",
        "https://{}.services.ai.azure.com/anthropic",
    ),
    (
        Anthropic,
        Vertex,
        "CLOUD_ML_REGION",
        "https://{}-aiplatform.googleapis.com/v1/projects/dummy/locations/{}/publishers/anthropic",
    ),
    (
        Anthropic,
        Vertex,
        "ANTHROPIC_VERTEX_PROJECT_ID",
        "https://aiplatform.eu.rep.googleapis.com/v1/projects/{}/locations/eu/publishers/anthropic",
    ),
    (
        Gemini,
        Vertex,
        "GOOGLE_CLOUD_LOCATION",
        "https://{}-aiplatform.googleapis.com/v1beta1/projects/shop/locations/{}/publishers/google",
    ),
    (
        Gemini,
        Vertex,
        "GOOGLE_CLOUD_PROJECT",
        "https://aiplatform.googleapis.com/v1beta1/projects/{}/locations/global/publishers/google",
    ),
    (
        Openai,
        Vertex,
        "GOOGLE_CLOUD_PROJECT",
        "https://aiplatform.googleapis.com/v1/projects/{}/locations/global/publishers/openai/v1",
    ),
];

fn steered(kind: ProviderKind, via: Via, variable: &str, value: &str) -> anyhow::Result<String> {
    let others = [("GOOGLE_CLOUD_PROJECT", "shop"), ("CLOUD_ML_REGION", "eu")];
    let endpoint = build(kind, via, &[&[(variable, value)], &others[..]].concat())?;
    Ok(address(&endpoint, "").unwrap())
}

#[test]
fn each_service_has_its_own_address() {
    for (kind, via, variable, expected) in STEERING {
        let found = steered(kind, via, variable, "west-2").unwrap();
        assert_eq!(found, expected.replace("{}", "west-2"));
    }
    let root = "https://shop.openai.azure.com";
    for given in [format!("{root}/"), format!("{root}/openai/v1/")] {
        let azure = build(Openai, Azure, &[("AZURE_OPENAI_ENDPOINT", &given)]).unwrap();
        let found = address(&azure, "/responses").unwrap();
        assert_eq!(found, format!("{root}/openai/v1/responses"));
    }
}

#[test]
fn bedrocks_runtime_hosts_are_signed_for_under_their_own_name() {
    for (url, expected) in [
        ("https://bedrock-runtime.eu-west-1.amazonaws.com", "bedrock"),
        ("https://gateway.example", "bedrock-mantle"),
    ] {
        let given = [
            ("AWS_DEFAULT_REGION", "eu-west-1"),
            ("AWS_BEDROCK_BASE_URL", url),
        ];
        let credential = build(Openai, Bedrock, &given).unwrap().credential;
        let Credential::AwsSignature(scope) = credential else {
            panic!("{credential:?}");
        };
        assert_eq!((&*scope.region, scope.service), ("eu-west-1", expected));
    }
}

#[test]
fn the_jobs_token_never_crosses_a_network_unencrypted() {
    for (kind, variable) in [
        (Anthropic, "ANTHROPIC_BASE_URL"),
        (Openai, "OPENAI_TOKEN_EXCHANGE_URL"),
    ] {
        let with = |url| build(kind, Federation, &[(variable, url)]);
        for url in ["http://gateway.example", "http://127.0.0.1.example"] {
            let error = with(url).unwrap_err().to_string();
            assert!(error.starts_with(variable), "{error}");
        }
        for url in ["https://gateway.example", "http://[::1]:1"] {
            assert!(with(url).is_ok(), "{url}");
        }
    }
}

fn hostile_name() -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "a",
        "west-2",
        "7",
        "-",
        ".",
        "..",
        "/",
        "\\",
        "@",
        ":",
        "?",
        "#",
        "%2e",
        "%2F",
        " ",
        "\t",
        "\n",
        "。",
        "ß",
        "xn--",
        "models/",
        "x.example",
        "[",
        ";",
    ];
    prop::collection::vec(prop::sample::select(PIECES), 1..4).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn no_region_project_or_resource_leads_to_another_host_or_path(name in hostile_name()) {
        for (kind, via, variable, expected) in STEERING {
            match steered(kind, via, variable, &name) {
                Ok(found) => {
                    prop_assert_eq!(found, expected.replace("{}", &name));
                    prop_assert!(!name.contains(['/', '?', '#', '%']));
                    let is_in_host = expected.split('/').nth(2).unwrap().contains("{}");
                    prop_assert!(!is_in_host || !name.contains(['.', '@', ':']));
                }
                Err(error) => prop_assert!(error.to_string().contains(variable), "{}", error),
            }
        }
    }

    #[test]
    fn a_models_name_stays_one_segment_of_the_path(model in hostile_name()) {
        let endpoint = build(Anthropic, Federation, &[]).unwrap();
        let on_vertex = Messages { betas: Vec::new(), is_on_vertex: true };
        let gemini = GenerateContent { version: None };
        for wire in [&on_vertex as &dyn Wire, &gemini, &Responses] {
            let Some(found) = address(&endpoint, &wire.model_path(&model)) else {
                prop_assert!(["", ".", ".."].contains(&model.trim_start_matches("models/")));
                continue;
            };
            let segment = found.strip_prefix("https://api.anthropic.com/models/").unwrap();
            prop_assert!(!segment.is_empty() && !segment.contains(['/', '\\', '?', '#']));
        }
    }
}
