//! What a workflow needs in order to reach a model without a stored key.

use anyhow::Result;

use crate::config::Via;
use crate::error::invalid;

const AWS: &str = "\
- name: Log in to AWS
  uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
  with:
    role-to-assume: ${{ vars.AWS_ROLE_ARN }}
    aws-region: ${{ vars.AWS_REGION }}
";

const GOOGLE: &str = "\
- name: Log in to Google Cloud
  id: login
  uses: google-github-actions/auth@7c6bc770dae815cd3e89ee6cdf493a5fab2cc093 # v3.0.0
  with:
    workload_identity_provider: ${{ vars.GOOGLE_WORKLOAD_IDENTITY_PROVIDER }}
    service_account: ${{ vars.GOOGLE_SERVICE_ACCOUNT }}
    token_format: access_token
    create_credentials_file: false
";

/// Azure's action only signs in `az`, so a second step asks that for a token.
const AZURE: &str = r#"- name: Log in to Azure
  uses: azure/login@f5d393ae46f8fde4be8b75f32e3fc50e654ad0ca # v3.0.1
  with:
    client-id: ${{ vars.AZURE_CLIENT_ID }}
    tenant-id: ${{ vars.AZURE_TENANT_ID }}
    allow-no-subscriptions: true
- name: Get a token for the model
  id: login
  shell: bash
  run: |
    token=$(az account get-access-token --resource RESOURCE --query accessToken --output tsv)
    echo "::add-mask::$token"
    echo "access_token=$token" >>"$GITHUB_OUTPUT"
"#;

const ACCESS_TOKEN: &str = "${{ steps.login.outputs.access_token }}";
const GOOGLE_TOKEN_VARIABLE: &str = "CLOUDSDK_AUTH_ACCESS_TOKEN";

pub struct Login {
    pub via: Via,
    /// The name of a built-in provider.
    pub provider: String,
    /// The YAML of the steps that log in, which go before skflow's. A federation needs none.
    pub steps: String,
    /// Where skflow looks for the token that the steps make.
    token_variable: Option<&'static str>,
    /// The repository's variables that skflow gets under the same names.
    variables: &'static [&'static str],
}

impl Login {
    pub fn new(via: Via, provider: &str) -> Result<Self> {
        let mut login = Self {
            via,
            provider: provider.to_owned(),
            steps: String::new(),
            token_variable: None,
            variables: &[],
        };
        match (via, provider) {
            (Via::Federation, "claude") => {
                login.variables = &[
                    "ANTHROPIC_FEDERATION_RULE_ID",
                    "ANTHROPIC_ORGANIZATION_ID",
                    "ANTHROPIC_SERVICE_ACCOUNT_ID",
                    "ANTHROPIC_WORKSPACE_ID",
                ];
            }
            (Via::Federation, "codex") => {
                login.variables = &["OPENAI_IDENTITY_PROVIDER_ID", "OPENAI_SERVICE_ACCOUNT_ID"];
            }
            (Via::Bedrock, "claude" | "codex") => login.steps = AWS.to_owned(),
            (Via::Vertex, "claude") => {
                login.steps = GOOGLE.to_owned();
                login.token_variable = Some(GOOGLE_TOKEN_VARIABLE);
                login.variables = &["ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION"];
            }
            (Via::Vertex, "codex" | "gemini") => {
                login.steps = GOOGLE.to_owned();
                login.token_variable = Some(GOOGLE_TOKEN_VARIABLE);
                login.variables = &["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"];
            }
            (Via::Azure, "claude") => {
                login.steps = AZURE.replace("RESOURCE", "https://ai.azure.com");
                login.token_variable = Some("ANTHROPIC_FOUNDRY_AUTH_TOKEN");
                login.variables = &["ANTHROPIC_FOUNDRY_RESOURCE"];
            }
            (Via::Azure, "codex") => {
                login.steps = AZURE.replace("RESOURCE", "https://cognitiveservices.azure.com");
                login.token_variable = Some("AZURE_OPENAI_AD_TOKEN");
                login.variables = &["AZURE_OPENAI_ENDPOINT"];
            }
            _ => {
                return Err(invalid!(
                    "--provider must be claude or codex, or gemini with --via vertex"
                ));
            }
        }
        Ok(login)
    }

    /// The action that logs in, without its version.
    pub fn action(&self) -> Option<&str> {
        let (_, rest) = self.steps.split_once("uses: ")?;
        rest.split('@').next()
    }

    /// For `env` of skflow's step.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let mut environment = Vec::new();
        for name in self.variables {
            environment.push((*name, format!("${{{{ vars.{name} }}}}")));
        }
        if let Some(name) = self.token_variable {
            environment.push((name, ACCESS_TOKEN.to_owned()));
        }
        environment
    }

    /// The variables that a person must set in the repository: the steps' own, and skflow's.
    pub fn repository_variables(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for rest in self.steps.split("${{ vars.").skip(1) {
            names.extend(rest.split(' ').next());
        }
        names.extend(self.variables);
        names
    }
}
