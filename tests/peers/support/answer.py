"""One valid answer, for tests in which it does not matter what the model says."""

import json
from collections.abc import Callable

from support.aimock import Aimock
from support.rest import Json

type StartAimock = Callable[[list[Json]], Aimock]

TEXT = "The total should multiply."
CONTRACT = {
    "comment_markdown": TEXT,
    "labels_add": [],
    "labels_remove": [],
    "next_state": "PLANNING",
    "needs_human": False,
}


def answering(aimock: StartAimock) -> str:
    """The URL of a provider that gives this answer to every request."""
    return aimock([{"match": {}, "response": {"content": json.dumps(CONTRACT)}}]).url
