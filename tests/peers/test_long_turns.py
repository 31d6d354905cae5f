"""Coding turns that read far more than their model's window holds."""

import json
from collections.abc import Iterator
from http.client import HTTPMessage
from itertools import pairwise

import pytest

from support.aimock import Aimock
from support.answer import StartAimock
from support.emulator import WRITER
from support.git import git
from support.llama import Llama, start_llama
from support.relay import Answerer, Reply, Request, forward_to, start_relay
from support.rest import Json
from support.script import answer, calls, in_order
from support.site import Site

ASKING_FOR_NOTES = "This conversation is nearly full"
NOTES = "I have read up to here."
LLAMA_WINDOW = 4096


def script(count: int) -> list[Json]:
    """So many calls, of which the first and the last write a file, and then the answer."""
    first, last = (
        calls(("write_file", {"path": f"{name}.txt", "content": f"the {name} edit\n"}))
        for name in ("first", "last")
    )
    reading = calls(("read_file", {"path": "long.txt"}))
    return [first, *[reading] * (count - 2), last, answer("Added both.", "READY_TO_CODE")]


def code(
    site: Site, provider: str, window: int | None, text: str, model: Answerer
) -> list[Request]:
    """Runs a coding turn that must commit both edits, and gives its requests."""
    config = {
        "providers": {provider: {"context_window": window}},
        # aimock reports no cached tokens, so every request counts in full.
        "budget": {"max_tokens_per_issue": 100_000_000, "max_cost_per_issue": 1000},
    }
    cody = {"providers": {"default": provider}, "pull_request": {"require_plan": False}}
    site.start(
        {
            ".github/ai/agent.config.json": json.dumps(config),
            ".github/ai/cody.json": json.dumps(cody),
            "long.txt": text,
        }
    )
    repo = site.github.repo(by=WRITER)
    number = repo.open_issue("Add two files", "Read first.", ["agent:on"])
    with start_relay(model) as relay:
        env = Aimock(relay.url).env() | {"LOCAL_API_KEY": Llama.api_key}
        site.job("issue_comment", repo.comment(number, "/agent code"), "agent", env=env).expect(0)

    site.mirror()
    changed = git(site.origin, "diff", "--name-only", "main", f"cody/issue-{number}")
    assert changed.split() == ["first.txt", "last.txt"]
    assert b"+the first edit" in relay.requests[-1].body
    return relay.requests


@pytest.mark.parametrize("window", [32_000, 200_000])
@pytest.mark.parametrize("provider", ["codex", "claude", "gemini", "local"])
def test_200_calls_of_20_kb_finish_within_the_window(
    site: Site, aimock: StartAimock, provider: str, window: int
) -> None:
    notes = {"match": {"userMessage": ASKING_FOR_NOTES}, "response": {"content": NOTES}}
    mock = aimock([notes, *in_order(*script(200))])

    requests = code(site, provider, window, ("x" * 195 + "\n") * 99, forward_to(mock.url))

    handovers = sum(ASKING_FOR_NOTES.encode() in request.body for request in requests)
    assert len(requests) == 201 + handovers
    assert window / 2 < max(len(request.body) for request in requests) / 4 < window * 0.9
    assert NOTES.encode() in requests[-1].body


@pytest.fixture(scope="module")
def small_llama(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Llama]:
    with start_llama(tmp_path_factory.mktemp("llama"), LLAMA_WINDOW) as server:
        yield server


@pytest.mark.parametrize("told", [LLAMA_WINDOW, None])
def test_a_scripted_loop_goes_past_llama_cpps_real_window(
    site: Site, small_llama: Llama, told: int | None
) -> None:
    """llama.cpp counts or refuses every request. Its model calls no tools, so a script answers."""
    steps = iter(script(6))
    counted: list[int] = []
    refusals: list[bytes] = []

    def model(request: Request) -> Reply:
        sent = request.json()
        probe = sent | {"max_tokens": 1, "stream": False}
        body = json.dumps(probe).encode()
        request.headers.replace_header("Content-Length", str(len(body)))
        reply = forward_to(small_llama.url)(Request("POST", request.target, request.headers, body))
        if reply[0] != 200:
            refusals.append(reply[2])
            return reply
        usage = json.loads(reply[2])["usage"] | {"completion_tokens": 50}
        counted.append(usage["prompt_tokens"])
        wants_notes = ASKING_FOR_NOTES in sent["messages"][-1]["content"]
        step = {"content": NOTES} if wants_notes else next(steps)
        tool_calls = [{"function": function} for function in step.get("toolCalls", [])]
        message = {"content": step.get("content"), "tool_calls": tool_calls}
        completion = {"choices": [{"message": message}], "usage": usage}
        return 200, HTTPMessage(), json.dumps(completion).encode()

    line = "The total is the sum of the prices, and is rounded once.\n"
    code(site, "local", told, line * 50, model)

    if told:
        growth = sum(max(later - earlier, 0) for earlier, later in pairwise(counted))
        assert counted[0] + growth > LLAMA_WINDOW
        assert not refusals
    else:
        (refusal,) = refusals
        assert b"exceed_context_size_error" in refusal
