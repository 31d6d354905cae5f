"""What skflow and the fake GitHub of `cargo test` say to each other, held against GitHub's own
descriptions of its REST API, its GraphQL API and its webhooks."""

import json
import os
import re
from collections.abc import Iterator
from http.client import HTTPMessage
from typing import Any

import pytest
from jsonschema import ValidationError

from support import graphql, openapi
from support.locations import CHECKOUT, NODE_MODULES
from support.process import run
from support.relay import Request
from support.rest import Json

# Between them, these stories use every route that a pull request needs.
STORIES = (
    *("delivery::", "strangers::", "conversation::stories", "conversation::theirs"),
    *("review::posting::every_kind_of_file", "review::faults::the_text_that"),
    "review::posting::a_suggestion_for_several_lines",
)
WEBHOOKS = NODE_MODULES / "@octokit/webhooks-examples/api.github.com/index.json"


@pytest.fixture(scope="module")
def traffic(tmp_path_factory: pytest.TempPathFactory) -> list[Json]:
    file = tmp_path_factory.mktemp("traffic") / "traffic.jsonl"
    cargo = os.environ.get("CARGO", "cargo")
    command = [cargo, "test", "--offline", "--locked", "--test", "agent"]
    command += ["--", "--include-ignored", *STORIES]
    env = {**os.environ, "SKFLOW_TEST_TRAFFIC": str(file)}
    run(command, cwd=CHECKOUT, env=env, timeout=1800).expect(0)
    return [json.loads(line) for line in set(file.read_text().splitlines())]


def request_of(method: str, target: str, body: Any) -> Request:
    headers = HTTPMessage()
    headers["Content-Type"] = "application/json"
    return Request(method, target, headers, b"" if body is None else json.dumps(body).encode())


def test_each_rest_request_and_reply_is_as_github_describes_it(traffic: list[Json]) -> None:
    used = set()
    for exchange in traffic:
        if not exchange.get("target", "").startswith("/repos/"):
            continue
        request = request_of(exchange["method"], exchange["target"], exchange["body"])
        operation = openapi.check(request)
        # The description leaves out most refusals.
        if exchange["status"] < 400:
            openapi.check_reply(request, exchange["status"], exchange["reply"])
            used.add(operation)
    missing = {
        *("pulls/list-reviews", "pulls/list-review-comments", "pulls/request-reviewers"),
        *("pulls/create-reply-for-review-comment", "pulls/update", "pulls/list"),
        *("pulls/create-review", "pulls/update-review", "pulls/list-files"),
        *("actions/list-workflow-runs-for-repo", "actions/list-jobs-for-workflow-run"),
        *("actions/download-job-logs-for-workflow-run", "repos/get-combined-status-for-ref"),
        *("repos/get-branch", "repos/compare-commits-with-basehead"),
        *("git/create-blob", "git/create-tree", "git/create-commit"),
    } - used
    assert not missing


def test_each_graphql_operation_and_answer_fits_the_schema(traffic: list[Json]) -> None:
    operations = [
        exchange["body"] | {"data": exchange["reply"]["data"]}
        for exchange in traffic
        if exchange.get("target") == "/graphql"
    ]
    assert [faults for faults in graphql.faults(operations) if faults] == []
    assert {operation["query"] for operation in operations} == set(operations_in_the_source())


def operations_in_the_source() -> Iterator[str]:
    for file in (CHECKOUT / "src").rglob("*.rs"):
        for literal in re.findall(r'"((?:query\(|mutation\(|\{ viewer)[^"]*)"', file.read_text()):
            yield re.sub(r"\\\n\s*", "", literal)


def shapes(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each place in a JSON value, with the type of what is there."""
    yield path, type(value).__name__
    if isinstance(value, dict):
        for key, item in value.items():
            yield from shapes(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from shapes(item, f"{path}[]")


@pytest.mark.parametrize("name", ["pull_request_review", "workflow_run"])
def test_the_fakes_payloads_hold_only_what_recorded_ones_hold(
    traffic: list[Json], name: str
) -> None:
    (examples,) = (it["examples"] for it in json.loads(WEBHOOKS.read_text()) if it["name"] == name)
    recorded = {shape for example in examples for shape in shapes(example)}
    places = {path for path, _ in recorded}
    typed = {path for path, kind in recorded if kind != "NoneType"}
    payloads = [it["payload"] for it in traffic if it.get("event") == name]
    assert payloads
    ours = {shape for payload in payloads for shape in shapes(payload)}
    for path, kind in ours - recorded:
        assert path in places
        # The examples are too few to tell which values can be null, or what a null stands for.
        assert kind == "NoneType" or path not in typed, f"{path} is no {kind}"


def test_the_schema_refuses_a_wrong_operation_or_answer() -> None:
    by_id = "query($id: ID!) { node(id: $id) { id } }"
    assert all(
        graphql.faults(
            [
                {"query": "{ viewer { logon } }"},
                {"query": "mutation { resolveReviewThread(input: {id: 1}) { clientMutationId } }"},
                {"query": by_id, "variables": {}, "data": {"node": None}},
                {"query": "{ viewer { login } }", "data": {"viewer": {"login": None}}},
                {"query": "{ viewer { login } }", "data": {"viewer": {"login": "a", "id": "b"}}},
            ]
        )
    )


@pytest.mark.parametrize(
    ("status", "reply"), [(201, {}), (200, {"protected": "yes"}), (200, {"is_protected": True})]
)
def test_the_description_refuses_a_wrong_reply(status: int, reply: Json) -> None:
    request = request_of("GET", "/repos/o/r/branches/main", None)
    openapi.check_reply(request, 200, {"protected": True})
    with pytest.raises((AssertionError, ValidationError)):
        openapi.check_reply(request, status, reply)
