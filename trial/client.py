"""GitHub's API for one repository, as one token sees it."""

import json
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

type Json = dict[str, Any]

JSON = "application/vnd.github+json"
TIMEOUT = 30
ATTEMPTS = 4
# GitHub asks for this much when a rate limit names no time.
LIMIT_SECONDS = 60


class RequestError(Exception):
    """`status` is None if no answer came."""

    def __init__(self, request: Request, status: int | None, text: str) -> None:
        super().__init__(f"{request.get_method()} {request.selector}: {status or ''} {text[:300]}")
        self.status = status


@dataclass(frozen=True)
class Client:
    """A path starts at the repository, such as `/pulls`."""

    api_url: str
    graphql_url: str
    repository: str
    token: str = field(repr=False)

    def get(self, path: str) -> Any:
        return self.send("GET", path)

    def find(self, path: str) -> Any:
        """None if there is no such thing."""
        try:
            return self.get(path)
        except RequestError as error:
            if error.status == 404:
                return None
            raise

    def post(self, path: str, body: Json | None = None) -> Any:
        return self.send("POST", path, body)

    def send(self, method: str, path: str, body: Json | None = None, media: str = JSON) -> Any:
        return self._exchange(method, f"{self.api_url}/repos/{self.repository}{path}", body, media)

    def user(self) -> Any:
        return self._exchange("GET", f"{self.api_url}/user", None, JSON)

    def graphql(self, query: str, **variables: str | int) -> Any:
        body = {"query": query, "variables": variables}
        reply = self._exchange("POST", self.graphql_url, body, JSON)
        if reply.get("errors"):
            raise RequestError(Request(self.graphql_url, method="POST"), 200, str(reply["errors"]))
        return reply["data"]

    def _exchange(self, method: str, url: str, body: Json | None, media: str) -> Any:
        headers = {
            "Accept": media,
            "Content-Type": "application/json",
            "User-Agent": "skflow-trial",
        }
        data = None if body is None else json.dumps(body).encode()
        request = Request(url, data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        return json.loads(fetch(request) or "null")


def fetch(request: Request) -> bytes:
    """Waits out a rate limit. Of other failures only a read's is tried again."""
    attempt = 1
    while True:
        try:
            with urlopen(request, timeout=TIMEOUT) as response:
                return bytes(response.read())
        except HTTPError as error:
            with error:
                text = error.read().decode(errors="replace")
            failure = RequestError(request, error.code, text)
            if error.code in (403, 429) and "rate limit" in text.lower():
                delay = int(error.headers.get("Retry-After", LIMIT_SECONDS))
            elif error.code >= 500 and request.get_method() == "GET":
                delay = attempt
            else:
                raise failure from None
        except OSError as error:
            failure = RequestError(request, None, str(error))
            if request.get_method() != "GET":
                raise failure from None
            delay = attempt
        if attempt == ATTEMPTS:
            raise failure
        time.sleep(delay)
        attempt += 1
