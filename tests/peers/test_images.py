"""An issue's image on each wire format, against the vendors' SDKs and aimock."""

import json
import struct
import zlib
from base64 import b64encode
from collections.abc import Callable
from http.client import HTTPMessage

import pytest
from pydantic import ValidationError

from support import sdk
from support.aimock import Aimock
from support.answer import StartAimock
from support.emulator import WRITER
from support.relay import Reply, Request, forward_to, git_server, start_relay
from support.rest import Json
from support.script import answer, calls, in_order
from support.site import Site

PATH = "/user-attachments/assets/0f8fad5b-d9cb-469f-a165-70867728950e"
ANSWER = answer("The total is cut off.", "PLANNING")

# Where each provider's request has the image.
IMAGE: dict[str, Callable[[Json], Json]] = {
    "codex": lambda body: body["input"][0]["content"][1],
    "claude": lambda body: body["messages"][0]["content"][1]["source"],
    "gemini": lambda body: body["contents"][0]["parts"][1]["inlineData"],
    "local": lambda body: body["messages"][1]["content"][1]["image_url"],
}

type Turn = Callable[..., tuple[list[Json], list[Json]]]


def png() -> bytes:
    """One red pixel."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        checksum = zlib.crc32(kind + data)
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum)

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"\0\xff\0\0"))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


@pytest.fixture(params=IMAGE)
def provider(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def turn(site: Site, aimock: StartAimock, provider: str) -> Turn:
    """A turn that must end with ANSWER. Gives the requests as sent, and as aimock read them."""

    def serve(request: Request) -> Reply:
        if request.target != PATH:
            return git_server(site.folder)(request)
        return 200, HTTPMessage(), png()

    def take(*responses: Json) -> tuple[list[Json], list[Json]]:
        mock = aimock(in_order(*responses))
        repo = site.github.repo(by=WRITER)
        site.start({"src/cart.py": "total = round(price)\n"})
        with start_relay(serve) as server, start_relay(forward_to(mock.url)) as relay:
            number = repo.open_issue("Totals are off", f"![]({server.url}{PATH})", ["agent:on"])
            env = Aimock(relay.url).env() | {"GITHUB_SERVER_URL": server.url}
            event = repo.comment(number, "/agent")
            site.job("issue_comment", event, "agent", "--provider", provider, env=env).expect(0)

        assert "The total is cut off." in site.thread(number)["body"]
        (download,) = (sent for sent in server.requests if sent.target == PATH)
        assert "Authorization" not in download.headers
        read = [entry["body"] for entry in mock.requests()]
        return [sent.json() for sent in relay.requests], read

    return take


def test_the_sdk_and_aimock_take_the_image(turn: Turn, provider: str) -> None:
    (first, second), understood = turn(calls(("list_files", {})), ANSWER)

    sdk.check_request(provider, first)
    assert b64encode(png()).decode() in json.dumps(IMAGE[provider](first))
    assert IMAGE[provider](second) == IMAGE[provider](first)
    assert "Totals are off" in json.dumps(understood[0]["messages"][1])

    IMAGE[provider](first)["unheard_of"] = True
    with pytest.raises(ValidationError):
        sdk.check_request(provider, first)


def test_a_model_without_vision_answers_all_the_same(turn: Turn, provider: str) -> None:
    error = {"message": "This is not a multimodal model", "type": "invalid_request_error"}

    (_, second), _ = turn({"error": error, "status": 400}, ANSWER)

    sdk.check_request(provider, second)
    assert b64encode(png()).decode() not in json.dumps(second)
    assert f"{PATH} is left out" in json.dumps(second)
