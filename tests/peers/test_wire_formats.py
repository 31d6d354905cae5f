"""Each of the four wire formats against aimock, through a whole turn on an issue."""

import json
import time
from collections.abc import Callable

import pytest

from support import sdk
from support.aimock import Aimock
from support.answer import StartAimock
from support.emulator import WRITER
from support.locations import CHECKOUT
from support.relay import Request, forward_to, start_relay
from support.rest import Json
from support.script import answer, calls, in_order
from support.site import Site
from support.skflow import Skflow

# Each provider's path, and where its request carries the output cap.
FORMATS: dict[str, tuple[str, Callable[[Json], int]]] = {
    "codex": ("/v1/responses", lambda body: body["max_output_tokens"]),
    "claude": ("/v1/messages", lambda body: body["max_tokens"]),
    "gemini": (
        ":streamGenerateContent?alt=sse",
        lambda body: body["generationConfig"]["maxOutputTokens"],
    ),
    "local": ("/v1/chat/completions", lambda body: body["max_tokens"]),
}
ANSWER = answer("The total is rounded twice.", "PLANNING")

type Turn = Callable[..., tuple[list[Request], list[Json]]]


@pytest.fixture(params=FORMATS)
def provider(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def turn(site: Site, aimock: StartAimock, provider: str) -> Turn:
    """A turn that must end with ANSWER. Gives the requests as sent, and as aimock read them."""

    def take(*responses: Json) -> tuple[list[Request], list[Json]]:
        mock = aimock(in_order(*responses))
        repo = site.github.repo(by=WRITER)
        site.start({"src/cart.py": "total = round(price)\n", "docs/prices.md": "In cents.\n"})
        number = repo.open_issue("Totals are off", "By a cent.", ["agent:on"])
        with start_relay(forward_to(mock.url)) as relay:
            env = Aimock(relay.url).env()
            event = repo.comment(number, "/agent")
            site.job("issue_comment", event, "agent", "--provider", provider, env=env).expect(0)

        assert "The total is rounded twice." in site.thread(number)["body"]
        assert repo.labels(number) == ["agent:PLANNING", "agent:on"]
        assert len(relay.requests) == len(responses)
        assert all(sent.target.endswith(FORMATS[provider][0]) for sent in relay.requests)
        sdk.check_request(provider, relay.requests[0].json())
        return relay.requests, [entry["body"] for entry in mock.requests()]

    return take


def test_an_answer_is_posted(turn: Turn) -> None:
    _, (understood,) = turn(ANSWER)

    assert understood["stream"]
    assert [message["role"] for message in understood["messages"]] == ["system", "user"]
    assert "Totals are off" in json.dumps(understood["messages"][1])
    tools = [tool["function"]["name"] for tool in understood["tools"]]
    assert tools == ["list_files", "find_code", "search", "read_file"]


def test_each_tool_call_gets_its_own_result(turn: Turn) -> None:
    reading = calls(("read_file", {"path": "src/cart.py"}), ("search", {"pattern": "cents"}))

    _, (_, understood) = turn(reading, ANSWER)

    messages = understood["messages"]
    asked = [call["id"] for message in messages for call in message.get("tool_calls") or []]
    read, found = (message for message in messages if message["role"] == "tool")
    assert [read["tool_call_id"], found["tool_call_id"]] == asked
    assert "total = round(price)" in read["content"]
    assert "docs/prices.md:1: In cents." in found["content"]


def test_an_answer_that_is_cut_off_is_asked_for_at_the_ceiling(turn: Turn, provider: str) -> None:
    cut_off = {"content": '{"comment_markdown": "The tot', "finishReason": "length"}

    sent, _ = turn(cut_off, ANSWER)

    first, second = (FORMATS[provider][1](request.json()) for request in sent)
    assert first < second == (20_000 if provider == "local" else 64_000)


def test_a_rate_limit_is_waited_out(turn: Turn) -> None:
    error = {"message": "Slow down", "type": "rate_limit_error"}

    (first, second), _ = turn({"error": error, "status": 429, "retryAfter": 0}, ANSWER)

    assert first.body == second.body


def test_split_arguments_are_joined_and_a_broken_stream_is_asked_for_again(
    site: Site, aimock: StartAimock, provider: str
) -> None:
    reading = calls(("read_file", {"path": "docs/größe.md"})) | {"reasoning": "The docs may say."}
    half = answer("Half of an answer that never ends.", "PLANNING")
    fixtures = [fixture | {"chunkSize": 3} for fixture in in_order(reading, half, ANSWER)]
    fixtures[1] |= {"truncateAfterChunks": 12, "latency": 5}
    mock = aimock(fixtures)
    repo = site.github.repo(by=WRITER)
    site.start({"docs/größe.md": "In cents.\n"})
    number = repo.open_issue("Totals are off", "By a cent.", ["agent:on"])

    event = repo.comment(number, "/agent")
    run = site.job("issue_comment", event, "agent", "--provider", provider, env=mock.env())

    assert "the reply broke off" in run.expect(0).stderr
    assert "The total is rounded twice." in site.thread(number)["body"]
    _, broken, repeated = (entry["body"]["messages"] for entry in mock.requests())
    assert broken == repeated
    assert "In cents." in repeated[-1]["content"]


def test_a_stream_may_take_longer_than_the_time_out(
    skflow: Skflow, aimock: StartAimock, provider: str
) -> None:
    slow = {"match": {}, "response": ANSWER, "chunkSize": 8, "latency": 150}
    mock = aimock([slow])
    context = CHECKOUT / "examples/context.json"

    started = time.monotonic()
    env = mock.env() | {"SKFLOW_MODEL_TIMEOUT": "2"}
    skflow("--provider", provider, "--context", context, env=env).expect(0)

    assert time.monotonic() - started > 2
    assert len(mock.requests()) == 1
