"""What a scripted model says, as aimock fixtures."""

import json

from support.rest import Json

TASK = {
    "id": "round-once",
    "name": "Round the total once",
    "agent_type": "build",
    "description": "In src/cart.py",
    "depends_on": [],
    "verification": "pytest",
}
PLAN = {"waves": [{"name": "Fix", "parallel": False, "tasks": [TASK]}]}


def in_order(*responses: Json) -> list[Json]:
    """Each response answers one request, on whichever API. A further request is an error."""
    return [
        {"match": {"endpoint": "chat", "sequenceIndex": index}, "response": response}
        for index, response in enumerate(responses)
    ]


def answer(comment: str, next_state: str, **more: Json) -> Json:
    contract = {
        "comment_markdown": comment,
        "labels_add": [],
        "labels_remove": [],
        "next_state": next_state,
        "needs_human": False,
    }
    return {"content": json.dumps(contract | more)}


def calls(*tools: tuple[str, Json]) -> Json:
    """One round of tool calls, each a name and its arguments."""
    return {"toolCalls": [{"name": name, "arguments": json.dumps(given)} for name, given in tools]}
