"""The vendors' SDKs, set up for each way of reaching a model without a vendor's key.

Each gets dummy credentials as arguments, so that none goes looking for real ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import anthropic
import openai
from anthropic.lib.credentials import WorkloadIdentityCredentials
from google import genai
from google.genai import types as google
from google.oauth2.credentials import Credentials
from openai.providers import bedrock, vertex

from support.rest import Json

JOB_TOKEN = "dummy.job.token"
SECRET = "dummy-secret-0123456789"
AWS_KEYS = {
    "AWS_ACCESS_KEY_ID": "ASIADUMMY",
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "AWS_SESSION_TOKEN": "dummy-session",
}
JOB = {
    "ACTIONS_ID_TOKEN_REQUEST_URL": "{url}/job?api-version=2.0",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "dummy-request-token",
}
ANTHROPIC_IDENTITY = {
    "federation_rule_id": "fdrl_1",
    "organization_id": "org_1",
    "service_account_id": "svac_1",
    "workspace_id": "wrkspc_1",
}
CLAUDE_ON_BEDROCK = {
    "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": "{url}/anthropic",
    "AWS_REGION": "eu-west-1",
}
CODEX_ON_BEDROCK = {"AWS_BEDROCK_BASE_URL": "{url}/openai/v1", "AWS_REGION": "eu-west-1"}
ON_VERTEX = {
    "GOOGLE_VERTEX_BASE_URL": "{url}",
    "GOOGLE_CLOUD_PROJECT": "example.com:shop",
    "GOOGLE_CLOUD_LOCATION": "europe-west4",
    "CLOUDSDK_AUTH_ACCESS_TOKEN": SECRET,
}
ON_FOUNDRY = {"ANTHROPIC_FOUNDRY_BASE_URL": "{url}/anthropic/"}


@dataclass(frozen=True)
class Route:
    provider: str
    via: str
    model: str
    # For skflow and the SDK alike. `{url}` stands for the loopback server.
    variables: dict[str, str]
    client: Callable[[str], Any]

    def env(self, url: str) -> dict[str, str]:
        return {name: value.format(url=url) for name, value in self.variables.items()}


def _federated_anthropic(url: str) -> anthropic.Anthropic:
    credentials = WorkloadIdentityCredentials(
        identity_token_provider=lambda: JOB_TOKEN, **ANTHROPIC_IDENTITY
    )
    return anthropic.Anthropic(credentials=credentials, base_url=url)


def _federated_openai(url: str) -> openai.OpenAI:
    client = openai.OpenAI(
        workload_identity={
            "identity_provider_id": "idp_1",
            "service_account_id": "account_1",
            "provider": {"token_type": "jwt", "get_token": lambda: JOB_TOKEN},
        }
    )
    # The client has no argument for this address.
    assert client._workload_identity_auth.token_exchange_url.endswith(".com/oauth/token")
    client._workload_identity_auth.token_exchange_url = f"{url}/oauth/token"
    return client


def _openai_on_vertex(url: str) -> openai.OpenAI:
    own = openai.OpenAI(provider=vertex(token_provider=lambda: SECRET)).base_url
    return openai.OpenAI(provider=vertex(base_url=url + own.path, token_provider=lambda: SECRET))


def _gemini_on_vertex(url: str) -> genai.Client:
    return genai.Client(
        vertexai=True,
        project=ON_VERTEX["GOOGLE_CLOUD_PROJECT"],
        location=ON_VERTEX["GOOGLE_CLOUD_LOCATION"],
        credentials=Credentials(token=SECRET),
        http_options=google.HttpOptions(base_url=url),
    )


def _openai_on_azure(url: str) -> openai.OpenAI:
    """As the SDK's README has it for Azure's v1 API, which takes a key or a token alike."""
    return openai.OpenAI(api_key=SECRET, base_url=f"{url}/openai/v1/")


ROUTES = {
    "anthropic by federation": Route(
        "claude",
        "federation",
        "claude-sonnet-5-6",
        JOB
        | {"ANTHROPIC_BASE_URL": "{url}"}
        | {f"ANTHROPIC_{name.upper()}": value for name, value in ANTHROPIC_IDENTITY.items()},
        _federated_anthropic,
    ),
    "openai by federation": Route(
        "codex",
        "federation",
        "gpt-6.2-sol",
        JOB
        | {
            "OPENAI_BASE_URL": "{url}/v1",
            "OPENAI_TOKEN_EXCHANGE_URL": "{url}/oauth/token",
            "OPENAI_IDENTITY_PROVIDER_ID": "idp_1",
            "OPENAI_SERVICE_ACCOUNT_ID": "account_1",
        },
        _federated_openai,
    ),
    "anthropic on bedrock, with a key": Route(
        "claude",
        "bedrock",
        "anthropic.claude-sonnet-5-6",
        CLAUDE_ON_BEDROCK | {"AWS_BEARER_TOKEN_BEDROCK": SECRET},
        lambda _: anthropic.AnthropicBedrockMantle(api_key=SECRET),
    ),
    "anthropic on bedrock, signed": Route(
        "claude",
        "bedrock",
        "anthropic.claude-sonnet-5-6",
        CLAUDE_ON_BEDROCK | AWS_KEYS,
        lambda _: anthropic.AnthropicBedrockMantle(
            aws_access_key="ASIADUMMY", aws_secret_key=SECRET, aws_session_token="dummy-session"
        ),
    ),
    "openai on bedrock, with a key": Route(
        "codex",
        "bedrock",
        "openai.gpt-6.2-sol",
        CODEX_ON_BEDROCK | {"AWS_BEARER_TOKEN_BEDROCK": SECRET},
        lambda _: openai.OpenAI(provider=bedrock(api_key=SECRET)),
    ),
    "openai on bedrock, signed": Route(
        "codex",
        "bedrock",
        "openai.gpt-6.2-sol",
        CODEX_ON_BEDROCK | AWS_KEYS,
        lambda _: openai.OpenAI(
            provider=bedrock(
                access_key_id="ASIADUMMY", secret_access_key=SECRET, session_token="dummy-session"
            )
        ),
    ),
    "anthropic on vertex": Route(
        "claude",
        "vertex",
        "claude-haiku-4-5@20251001",
        {
            "ANTHROPIC_VERTEX_BASE_URL": "{url}/v1",
            "ANTHROPIC_VERTEX_PROJECT_ID": "shop",
            "CLOUD_ML_REGION": "us-east5",
            "CLOUDSDK_AUTH_ACCESS_TOKEN": SECRET,
        },
        lambda _: anthropic.AnthropicVertex(access_token=SECRET),
    ),
    "openai on vertex": Route("codex", "vertex", "gpt-6.2-sol", ON_VERTEX, _openai_on_vertex),
    "gemini on vertex": Route(
        "gemini", "vertex", "gemini-4-hydrogen", ON_VERTEX, _gemini_on_vertex
    ),
    "anthropic on azure, with a key": Route(
        "claude",
        "azure",
        "my-deployment",
        ON_FOUNDRY | {"ANTHROPIC_FOUNDRY_API_KEY": SECRET},
        lambda _: anthropic.AnthropicFoundry(api_key=SECRET),
    ),
    "anthropic on azure, with a token": Route(
        "claude",
        "azure",
        "my-deployment",
        ON_FOUNDRY | {"ANTHROPIC_FOUNDRY_AUTH_TOKEN": SECRET},
        lambda _: anthropic.AnthropicFoundry(azure_ad_token_provider=lambda: SECRET),
    ),
    "openai on azure, with a key": Route(
        "codex",
        "azure",
        "my-deployment",
        {"AZURE_OPENAI_ENDPOINT": "{url}/", "AZURE_OPENAI_API_KEY": SECRET},
        _openai_on_azure,
    ),
    "openai on azure, with a token": Route(
        "codex",
        "azure",
        "my-deployment",
        {"AZURE_OPENAI_ENDPOINT": "{url}", "AZURE_OPENAI_AD_TOKEN": SECRET},
        _openai_on_azure,
    ),
}


def stream(route: Route, url: str, body: Json) -> int:
    """Has the SDK stream the conversation in `body` from `url`, and counts the events.

    What a cloud changes in a body is left to the SDK: the model, the version and the streaming.
    """
    with route.client(url) as client:
        if route.provider == "gemini":
            return len(list(_stream_gemini(client, route.model, body)))
        assert str(client.base_url).startswith(url)
        arguments = body | {"model": route.model, "stream": True}
        arguments.pop("anthropic_version", None)
        api = client.messages if route.provider == "claude" else client.responses
        return len(list(api.create(**arguments)))


def _stream_gemini(client: genai.Client, model: str, body: Json) -> Any:
    settings = {name: body[name] for name in ("systemInstruction", "tools", "toolConfig")}
    config = google.GenerateContentConfig.model_validate(body["generationConfig"] | settings)
    contents = [google.Content.model_validate(content) for content in body["contents"]]
    return client.models.generate_content_stream(model=model, contents=contents, config=config)
