//! Each service's address and credential, from the variables that its vendor's SDK reads.
//!
//! `tests/peers/test_clouds.py` holds the requests against those of the SDKs.

use anyhow::Result;
use reqwest::Url;

use super::address::below;
use super::credential::{AWS_KEY_ID, AWS_SECRET, Credential, Header};
use super::federation::Federation;
use super::sigv4::Scope;
use super::value::Endpoint;
use super::variables::{Source, Variables};
use crate::config::{GeminiVersion, ProviderConfig, ProviderKind, Via};
use crate::error::invalid;

/// No SDK reads an access token from a variable. This is the one that `gcloud` reads.
const GOOGLE_TOKEN: &str = "CLOUDSDK_AUTH_ACCESS_TOKEN";

/// The address is absent if there is no default, and no variable gives one.
type Service = (Option<Url>, Credential);

pub fn endpoint(
    name: &str,
    kind: ProviderKind,
    config: &ProviderConfig,
    source: Source,
) -> Result<Endpoint> {
    use ProviderKind::{Anthropic, Gemini, Offline, Openai, OpenaiCompatible};

    let mut variables = Variables::new(source);
    let vars = &mut variables;
    let (mut base_url, credential) = match (config.via, kind) {
        (None, Openai) => {
            let key = key(vars, "OPENAI_API_KEY", Header::Bearer);
            (Some(openai_url(vars)?), key)
        }
        (None, Anthropic) => {
            let key = key(vars, "ANTHROPIC_API_KEY", Header::Named(&["x-api-key"]));
            (Some(anthropic_url(vars)?), key)
        }
        (None, Gemini) => {
            let key = key(vars, "GEMINI_API_KEY", Header::Named(&["x-goog-api-key"]));
            let default = "https://generativelanguage.googleapis.com";
            let gateway = vars.address("GOOGLE_GEMINI_BASE_URL")?;
            let url = vars.gateway_or(gateway, default)?;
            (Some(url), key)
        }
        (None, OpenaiCompatible | Offline) => compatible(vars, name)?,
        (Some(Via::Federation), Openai) => {
            let federation = Federation::openai(vars)?;
            (
                Some(openai_url(vars)?),
                Credential::Federation(federation.into()),
            )
        }
        (Some(Via::Federation), Anthropic) => {
            let url = anthropic_url(vars)?;
            let federation = Federation::anthropic(vars, &url)?;
            (Some(url), Credential::Federation(federation.into()))
        }
        (Some(Via::Bedrock), Openai) => bedrock(vars, "AWS_BEDROCK_BASE_URL", "/openai/v1")?,
        (Some(Via::Bedrock), Anthropic) => {
            bedrock(vars, "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "/anthropic")?
        }
        (Some(Via::Vertex), Openai) => vertex(vars, "v1", "openai/v1")?,
        (Some(Via::Vertex), Anthropic) => claude_on_vertex(vars)?,
        (Some(Via::Vertex), Gemini) => match config.api_version {
            GeminiVersion::V1 => vertex(vars, "v1", "google")?,
            GeminiVersion::V1beta => vertex(vars, "v1beta1", "google")?,
        },
        (Some(Via::Azure), Openai) => azure_openai(vars)?,
        (Some(Via::Azure), Anthropic) => foundry(vars)?,
        (Some(_), Gemini | OpenaiCompatible | Offline) => {
            return Err(invalid!(
                "providers.{name}.via in agent.config.json does not go with this kind: openai and \
                 anthropic take any, gemini takes only vertex, and the others take none"
            ));
        }
    };
    if !variables.missing.is_empty() {
        base_url = None;
    }
    Ok(Endpoint {
        base_url,
        credential,
        address_variables: variables.of_the_address.join(" and "),
        missing: variables.missing,
    })
}

/// Such as `MY_LLM_MODEL` for the provider `my-llm`.
pub fn own_variable(name: &str, suffix: &str) -> String {
    format!("{}_{suffix}", name.to_uppercase().replace('-', "_"))
}

fn openai_url(vars: &mut Variables) -> Result<Url> {
    let gateway = vars.address("OPENAI_BASE_URL")?;
    vars.gateway_or(gateway, "https://api.openai.com/v1")
}

fn anthropic_url(vars: &mut Variables) -> Result<Url> {
    let gateway = vars.address("ANTHROPIC_BASE_URL")?;
    vars.gateway_or(gateway, "https://api.anthropic.com")
}

fn key(vars: &mut Variables, variable: &str, header: Header) -> Credential {
    vars.required(variable);
    let variable = variable.to_owned();
    Credential::Key { variable, header }
}

fn token(vars: &mut Variables, variable: &'static str) -> Credential {
    vars.required(variable);
    Credential::Token { variable }
}

fn token_or_key(
    vars: &mut Variables,
    token_variable: &'static str,
    key_variable: &str,
    header: Header,
) -> Credential {
    if vars.has(token_variable) {
        return token(vars, token_variable);
    }
    if !vars.has(key_variable) {
        let either = format!("{token_variable} or {key_variable}");
        vars.missing.push(either);
    }
    let variable = key_variable.to_owned();
    Credential::Key { variable, header }
}

fn compatible(vars: &mut Variables, name: &str) -> Result<Service> {
    let address = own_variable(name, "BASE_URL");
    vars.required(&address);
    let key = Credential::Key {
        variable: own_variable(name, "API_KEY"),
        header: Header::Bearer,
    };
    Ok((vars.address(&address)?, key))
}

fn bedrock(vars: &mut Variables, gateway: &str, path: &str) -> Result<Service> {
    const BEARER: &str = "AWS_BEARER_TOKEN_BEDROCK";
    let region = if vars.has("AWS_DEFAULT_REGION") && !vars.has("AWS_REGION") {
        vars.name("AWS_DEFAULT_REGION")?
    } else {
        vars.name("AWS_REGION")?
    };
    let default = format!("https://bedrock-mantle.{region}.api.aws{path}");
    let gateway = vars.gateway(gateway)?;
    let url = vars.gateway_or(gateway, &default)?;
    if vars.has(BEARER) {
        return Ok((Some(url), key(vars, BEARER, Header::Bearer)));
    }
    if vars.has(AWS_KEY_ID) || vars.has(AWS_SECRET) {
        vars.required(AWS_KEY_ID);
        vars.required(AWS_SECRET);
    } else {
        let either = format!("{BEARER} or {AWS_KEY_ID} with {AWS_SECRET}");
        vars.missing.push(either);
    }
    // Bedrock's other hosts serve the same APIs, under another name in the signature.
    let host = url.host_str().unwrap_or_default();
    let service = if host.contains("bedrock-runtime") {
        "bedrock"
    } else {
        "bedrock-mantle"
    };
    let scope = Scope { region, service };
    Ok((Some(url), Credential::AwsSignature(scope)))
}

fn vertex(vars: &mut Variables, version: &str, publisher: &str) -> Result<Service> {
    const LOCATION: &str = "GOOGLE_CLOUD_LOCATION";
    let project = vars.project("GOOGLE_CLOUD_PROJECT")?;
    let location = if vars.has(LOCATION) {
        vars.name(LOCATION)?
    } else {
        vars.of_the_address.push(LOCATION.to_owned());
        "global".to_owned()
    };
    let gateway = vars.gateway("GOOGLE_VERTEX_BASE_URL")?;
    let root = vars.gateway_or(gateway, &vertex_root(&location))?;
    let path = format!("/{version}/projects/{project}/locations/{location}/publishers/{publisher}");
    Ok((Some(below(&root, &path)), token(vars, GOOGLE_TOKEN)))
}

fn claude_on_vertex(vars: &mut Variables) -> Result<Service> {
    let project = vars.project("ANTHROPIC_VERTEX_PROJECT_ID")?;
    let region = vars.name("CLOUD_ML_REGION")?;
    let default = format!("{}/v1", vertex_root(&region));
    let gateway = vars.gateway("ANTHROPIC_VERTEX_BASE_URL")?;
    let root = vars.gateway_or(gateway, &default)?;
    let path = format!("/projects/{project}/locations/{region}/publishers/anthropic");
    Ok((Some(below(&root, &path)), token(vars, GOOGLE_TOKEN)))
}

fn vertex_root(location: &str) -> String {
    match location {
        "global" => "https://aiplatform.googleapis.com".to_owned(),
        "us" | "eu" => format!("https://aiplatform.{location}.rep.googleapis.com"),
        region => format!("https://{region}-aiplatform.googleapis.com"),
    }
}

fn azure_openai(vars: &mut Variables) -> Result<Service> {
    const ENDPOINT: &str = "AZURE_OPENAI_ENDPOINT";
    const PATH: &str = "/openai/v1";
    vars.required(ENDPOINT);
    let mut url = vars.address(ENDPOINT)?;
    // Azure shows a resource's address both with and without the path.
    if let Some(root) = &url
        && !root.path().trim_end_matches('/').ends_with(PATH)
    {
        url = Some(below(root, PATH));
    }
    let token = "AZURE_OPENAI_AD_TOKEN";
    let credential = token_or_key(vars, token, "AZURE_OPENAI_API_KEY", Header::Bearer);
    Ok((url, credential))
}

fn foundry(vars: &mut Variables) -> Result<Service> {
    let url = match vars.gateway("ANTHROPIC_FOUNDRY_BASE_URL")? {
        Some(url) => url,
        None => {
            let resource = vars.name("ANTHROPIC_FOUNDRY_RESOURCE")?;
            let default = format!("https://{resource}.services.ai.azure.com/anthropic");
            vars.own_address(&default)?
        }
    };
    let token = "ANTHROPIC_FOUNDRY_AUTH_TOKEN";
    let header = Header::Named(&["x-api-key", "api-key"]);
    let credential = token_or_key(vars, token, "ANTHROPIC_FOUNDRY_API_KEY", header);
    Ok((Some(url), credential))
}
