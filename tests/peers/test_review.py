"""Reviews: the slower stories, and a real model in llama.cpp, of which only shapes are asserted."""

import json
import os
import re
from pathlib import Path

import pytest

from support.git import git, write_files
from support.llama import Llama
from support.locations import CHECKOUT
from support.process import run
from support.relay import Reply, Request, forward_to, start_relay
from support.rest import Json
from support.skflow import Skflow

CART = "src/cart.py"
LINES = ["def mean(items):", "    return sum(items) / len(items)"]
CONFIG = {"budget": {"max_tool_calls": 0}, "max_output_tokens_ceiling": 300}


def test_the_stories_that_cargo_test_has_no_time_for() -> None:
    cargo = os.environ.get("CARGO", "cargo")
    command = [cargo, "test", "--offline", "--locked", "--test", "agent"]
    env = {**os.environ, "SKFLOW_WHOLE_SWEEP": "1"}
    finished = run([*command, "--", "--ignored", "review::"], cwd=CHECKOUT, env=env, timeout=1800)
    assert re.search(r"ok\. [1-9]\d* passed", finished.expect(0).stdout)


def as_it_is(node: Json) -> Json:
    return node


def bounded(node: Json) -> Json:
    """Left alone, the model would write until it is cut off."""
    limits = {
        "array": {"minItems": 1, "maxItems": 1},
        "string": {"minLength": 5, "maxLength": 30},
        "integer": {"enum": [1, 2, 3]},
    }
    return limits.get(str(node.get("type")), {}) | node


def with_a_true_quote(node: Json) -> Json:
    """The model still chooses the line's number, and which line it quotes."""
    if "quote" in node:
        node |= {"path": {"enum": [CART]}, "quote": {"enum": LINES}}
    return bounded(node)


SCHEMAS = {"free": as_it_is, "bounded": bounded, "quoting": with_a_true_quote}


@pytest.mark.parametrize("schema", SCHEMAS)
def test_a_review_is_valid_or_a_clear_failure(
    schema: str, skflow: Skflow, llama: Llama, tmp_path: Path
) -> None:
    clone = tmp_path / "clone"
    write_files(clone, {".github/ai/agent.config.json": json.dumps(CONFIG)})
    git(clone, "init")
    for files in ({}, {CART: "\n".join(LINES) + "\n"}):
        write_files(clone, files)
        git(clone, "add", "--all")
        git(clone, "commit", "--message=Work out the mean")

    def seeded(request: Request) -> Reply:
        sent = json.loads(request.body, object_hook=SCHEMAS[schema]) | {"seed": 1}
        body = json.dumps(sent).encode()
        request.headers.replace_header("Content-Length", str(len(body)))
        return forward_to(llama.url)(Request(request.method, request.target, request.headers, body))

    with start_relay(seeded) as relay:
        arguments = ("review", "HEAD~", "--provider=local", "--format=json")
        finished = skflow(*arguments, env=Llama(relay.url).env(), cwd=clone, timeout=600)

    print(finished.output)
    if schema == "free" and finished.code != 0:
        assert finished.expect(1).stdout == ""
        assert re.search("was cut off at|still invalid after 2 repairs: .+", finished.stderr)
        return
    review = finished.expect(0).json()
    for finding in review["findings"]:
        assert (finding["path"], finding["quote"]) == (CART, LINES[finding["line"] - 1])
    if schema != "free":
        assert len(review["findings"]) + review["dropped"]["unplaced"] == 1
    if schema == "quoting":
        assert review["findings"]
