"""What the scripted model says in each turn, about the sample in stage/shop."""

from collections.abc import Iterator

from trial.client import Json
from trial.isolation import Lookout
from trial.model import Model, calls, says

CART = "shop/cart.py"
TEST = "shop/test_total.py"

# The lines that `total` ends in, in turn. Only the check on GitHub tries an empty cart.
ORIGINAL = "return sum(round(price, 2) for price in prices)"
FIRST = "return round(sum(prices[1:], prices[0]), 2)"
REPAIRED = "return round(sum(prices), 2)"
SUGGESTED = "return round(sum(prices, 0.0), 2)"

_NEW_TEST = """\
import unittest

from cart import total


class Total(unittest.TestCase):
    def test_is_rounded_once(self) -> None:
        self.assertEqual(total([0.104, 0.104]), 0.21)
"""


def planning() -> list[Json]:
    task = {
        "id": "round-once",
        "name": "Round the total once",
        "agent_type": "build",
        "description": f"In {CART}, with a test",
        "depends_on": [],
        "verification": "The new test passes",
    }
    plan = {"waves": [{"name": "Fix", "parallel": False, "tasks": [task]}]}
    return [
        _answer("Each price is rounded before it is added.", plan=plan),
        _answer("The plan covers the issue."),
    ]


def coding(lookout: Lookout, model: Model) -> Iterator[Json]:
    yield calls(("run", {"command": lookout.command()}))
    yield calls(_edit(ORIGINAL, FIRST), ("write_file", {"path": TEST, "content": _NEW_TEST}))
    # Without a sandbox, skflow takes no proof.
    if lookout.has_run(model.was_told("tool")):
        proof = {"command": "cd shop && python3 -m unittest test_total", "files": [TEST]}
        yield _answer("The total is rounded once.", proof=proof)
    else:
        yield _answer("The total is rounded once.")


def repairing() -> list[Json]:
    return [calls(_edit(FIRST, REPAIRED)), _answer("An empty cart has a total again.")]


def reviewing(line: int) -> list[Json]:
    finding = {
        "path": CART,
        "line": line,
        "start_line": None,
        "quote": f"    {REPAIRED}",
        "severity": "should_fix",
        "body": "An empty cart gives the integer 0, where a float is promised.",
        "suggestion": f"    {SUGGESTED}",
    }
    return [says({"summary": "It rounds once, as the issue asks.", "findings": [finding]})]


def following_up(finding: int) -> list[Json]:
    reply = {"comment_id": finding, "text": "It is a float now.", "resolved": True}
    return [calls(_edit(REPAIRED, SUGGESTED)), _answer("The sum starts at 0.0.", replies=[reply])]


def _edit(old: str, new: str) -> tuple[str, Json]:
    return "edit_file", {"path": CART, "old": old, "new": new}


def _answer(comment: str, **more: object) -> Json:
    contract = {
        "comment_markdown": comment,
        "labels_add": [],
        "labels_remove": [],
        "next_state": "READY_TO_CODE",
        "needs_human": False,
    }
    return says(contract | more)
