"""JSON over HTTP."""

import json
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

type Json = dict[str, Any]

PAGE_SIZE = 100

_without_proxy = build_opener(ProxyHandler({}))


class RestError(Exception):
    def __init__(self, request: Request, status: int, body: str) -> None:
        super().__init__(f"{request.get_method()} {request.full_url} answered {status}: {body}")
        self.status = status


@dataclass(frozen=True)
class Rest:
    url: str
    token: str | None = None

    def request(self, method: str, path: str, body: Json | None = None) -> Any:
        headers = {"Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.url + path, data, headers, method=method)
        try:
            with _without_proxy.open(request, timeout=120) as response:
                return json.loads(response.read() or "null")
        except HTTPError as error:
            with error:
                raise RestError(request, error.code, error.read().decode()) from None

    def get(self, path: str) -> Any:
        return self.request("GET", path)

    def post(self, path: str, body: Json) -> Any:
        return self.request("POST", path, body)

    def get_all(self, path: str) -> list[Json]:
        """Every page of a GitHub listing."""
        paged = f"{path}{'&' if '?' in path else '?'}per_page={PAGE_SIZE}&page="
        items: list[Json] = []
        for number in count(1):
            page = self.get(f"{paged}{number}")
            items += page
            if len(page) < PAGE_SIZE:
                break
        return items


def is_up(url: str) -> bool:
    try:
        _without_proxy.open(url, timeout=2).close()
    except HTTPError as error:
        error.close()
        return False
    except OSError:
        return False
    return True
