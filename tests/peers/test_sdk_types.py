"""The snapshots of skflow's requests, against the vendors' SDKs."""

import json

import pytest
from pydantic import ValidationError

from support import sdk
from support.locations import CHECKOUT
from support.rest import Json

HISTORY = {"codex": "input", "claude": "messages", "gemini": "contents", "local": "messages"}


def snapshot(provider: str) -> Json:
    (file,) = (CHECKOUT / "tests").glob(f"*/snapshots/*__wire_{provider}.snap")
    body = json.loads(file.read_text().split("---\n", 2)[2])
    if provider == "local":
        # It goes back only to a server that has sent it, which OpenAI's does not.
        for message in body["messages"]:
            message.pop("reasoning_content", None)
    return body


@pytest.mark.parametrize("provider", HISTORY)
def test_the_sdk_accepts_the_request(provider: str) -> None:
    sdk.check_request(provider, snapshot(provider))


@pytest.mark.parametrize("provider", HISTORY)
def test_the_sdk_would_notice_an_unknown_field_in_any_message(provider: str) -> None:
    for place in range(len(snapshot(provider)[HISTORY[provider]])):
        body = snapshot(provider)
        body[HISTORY[provider]][place]["unheard_of"] = True
        with pytest.raises(ValidationError):
            sdk.check_request(provider, body)
