"""Reaching a model without a stored key, against the vendors' SDKs, moto and act."""

import json
import os
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from moto.core import DEFAULT_ACCOUNT_ID
from moto.core.exceptions import SignatureDoesNotMatchError
from moto.iam.access_control import IAMRequest
from moto.iam.models import iam_backends
from moto.sts.models import sts_backends

from support.act import Act, copy_action
from support.answer import StartAimock, answering
from support.cloud_sdks import ANTHROPIC_IDENTITY, JOB_TOKEN, ROUTES, SECRET, stream
from support.clouds import MINTED, in_front_of, reply
from support.emulator import BOT, WRITER
from support.git import git, write_files
from support.locations import CHECKOUT
from support.relay import Reply, Request, start_relay
from support.rest import Json
from support.script import answer, calls, in_order
from support.site import Site
from support.skflow import Skflow

CONFIG = ".github/ai/agent.config.json"
ANSWER = answer("The total is rounded twice.", "PLANNING")
# Those that say who asks, or change what the request means.
HEADERS = re.compile(r"authorization|content-type|.*api-key|anthropic-.*|x-amz-security-token")


@pytest.fixture(autouse=True)
def no_credentials_but_the_tests(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    for name in list(os.environ):
        if re.match(r"(ANTHROPIC|AWS|AZURE|CLOUD|GEMINI|GOOGLE|OPENAI)|.*_proxy$", name, re.I):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


def essence(request: Request) -> Json:
    headers = {name.lower(): value for name, value in request.headers.items()}
    # A signature covers the time and the client's own headers, so moto judges that part.
    if "authorization" in headers:
        headers["authorization"] = re.sub(
            r"/\d{8}/|, SignedHeaders=.*", " ", headers["authorization"]
        )
    return {
        "line": f"{request.method} {request.target}",
        "headers": {name: value for name, value in headers.items() if HEADERS.fullmatch(name)},
        # Google's APIs take a field under either spelling, and its SDK mixes them.
        "body": json.loads(
            request.body.replace(b"parameters_json_schema", b"parametersJsonSchema")
        ),
    }


@pytest.mark.parametrize("name", ROUTES)
def test_a_streamed_request_is_that_of_the_vendors_sdk(
    name: str, site: Site, aimock: StartAimock, monkeypatch: pytest.MonkeyPatch
) -> None:
    route = ROUTES[name]
    provider = {"via": route.via}
    if route.via == "azure" or "@" in route.model:
        provider["model"] = route.model
    site.start({CONFIG: json.dumps({"providers": {route.provider: provider}}), "cart.py": "1\n"})
    repo = site.github.repo(by=WRITER)
    number = repo.open_issue("Totals are off", "By a cent.", ["agent:on"])
    model = aimock(in_order(calls(("read_file", {"path": "cart.py"})), ANSWER, ANSWER))

    with start_relay(in_front_of(model.url)) as cloud:
        env = route.env(cloud.url)
        site.job("issue_comment", repo.comment(number, "/agent"), "agent", env=env).expect(0)
        *exchange, _first, second = (sent for sent in cloud.requests if sent.method == "POST")
        cloud.requests.clear()
        for variable, value in env.items():
            monkeypatch.setenv(variable, value)
        assert stream(route, cloud.url, second.json()) > 0

    assert "The total is rounded twice." in site.thread(number)["body"]
    assert list(map(essence, [*exchange, second])) == list(map(essence, cloud.requests))


def aws_keys(kind: str) -> dict[str, str]:
    if kind == "a user's":
        iam = iam_backends[DEFAULT_ACCOUNT_ID]["aws"]
        iam.reset()
        iam.create_user("eu-west-1", "agent")
        key = iam.create_access_key("agent")
        session = ""
    else:
        key = sts_backends[DEFAULT_ACCOUNT_ID]["aws"].assume_role_with_web_identity(
            region_name="eu-west-1",
            role_session_name="job",
            role_arn=f"arn:aws:iam::{DEFAULT_ACCOUNT_ID}:role/agent",
            policy=None,
            duration=3600,
            external_id=None,
        )
        session = key.session_token
    return {
        "AWS_ACCESS_KEY_ID": key.access_key_id,
        "AWS_SECRET_ACCESS_KEY": key.secret_access_key,
        "AWS_SESSION_TOKEN": session,
    }


@pytest.mark.parametrize("kind", ["a user's", "a role's"])
@pytest.mark.parametrize("provider", ["claude", "codex"])
@pytest.mark.parametrize("path", ["", "/a gateway/~é:1?b=2&a-b=%2F&a"])
def test_moto_accepts_the_signature_but_not_that_of_a_wrong_secret(
    kind: str, provider: str, path: str, skflow: Skflow, aimock: StartAimock, tmp_path: Path
) -> None:
    model = in_front_of(answering(aimock))

    def judge(request: Request) -> Reply:
        headers = {name.title(): value for name, value in request.headers.items()}
        signed = (request.method, request.target, {}, request.body, headers)
        try:
            IAMRequest(DEFAULT_ACCOUNT_ID, *signed, "CreateInference").check_signature()
        except SignatureDoesNotMatchError as error:
            return reply(403, {"message": error.message})
        return model(request)

    config = {"providers": {provider: {"via": "bedrock", "betas": ["one", "  two"]}}}
    write_files(tmp_path, {CONFIG: json.dumps(config)})
    turn = ("--provider", provider, "--context", CHECKOUT / "examples/context.json")
    with start_relay(judge) as cloud:
        addresses = ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "AWS_BEDROCK_BASE_URL")
        env = aws_keys(kind) | dict.fromkeys(addresses, cloud.url + path)
        env["AWS_REGION"] = "eu-west-1"

        skflow(*turn, env=env).expect(0)
        refused = skflow(*turn, env=env | {"AWS_SECRET_ACCESS_KEY": SECRET}).expect(1)

    assert "AWS_SESSION_TOKEN was rejected" in refused.output
    assert "does not match" in refused.output
    assert len(cloud.requests) == 2


def test_the_workflow_from_init_answers_with_no_secret(
    site: Site, act: Act, aimock: StartAimock, tmp_path: Path
) -> None:
    act.commit({"cart.py": "1\n"}, with_action=False)
    site.skflow("init", "--via", "federation", cwd=act.repository).expect(0)
    act.commit({}, with_action=False)
    paths = git(act.repository, "ls-files").splitlines()
    site.start({path: (act.repository / path).read_text() for path in paths})
    site.mirror()
    # The workflow stays as it was written, so the action itself names the binary under test.
    action = copy_action(tmp_path / "action")
    manifest = yaml.safe_load((action / "action.yml").read_text())
    manifest["inputs"]["binary"]["default"] = str(site.skflow.binary)
    (action / "action.yml").write_text(yaml.safe_dump(manifest))
    repo = site.github.repo(by=WRITER)
    number = repo.open_issue("Totals are off", "By a cent.")
    model = aimock(in_order({"content": f"It is rounded twice, says {MINTED}."}))
    identity = {f"ANTHROPIC_{name.upper()}": value for name, value in ANTHROPIC_IDENTITY.items()}

    with start_relay(in_front_of(model.url)) as cloud:
        # act has no OIDC service, so these stand for what a runner sets for `id-token: write`.
        runner = {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{cloud.url}/job?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "dummy-request-token",
            "ANTHROPIC_BASE_URL": cloud.url,
            "GITHUB_TOKEN": site.github.tokens[BOT],
            "SHA_REF": git(site.origin, "rev-parse", "main"),
        }
        job = act.run(
            "issue_comment",
            repo.comment(number, "/agent ask why?"),
            workflow="ai-agent.yml",
            env=site.env() | runner,
            variables=identity,
            actions={"org/skflow-action": action},
        ).expect(0)

    asked, exchange, question = cloud.requests
    audience = {"api-version": ["2.0"], "audience": ["https://api.anthropic.com"]}
    assert parse_qs(urlsplit(asked.target).query) == audience
    assert exchange.json().items() >= (ANTHROPIC_IDENTITY | {"assertion": JOB_TOKEN}).items()
    assert question.headers["Authorization"] == f"Bearer {MINTED}"
    posted = repo.comments(number)[-1]["body"]
    assert "It is rounded twice" in posted
    assert MINTED not in posted + job.output
    assert JOB_TOKEN not in job.output
