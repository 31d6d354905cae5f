"""One loopback server for the job's OIDC token, the vendors' exchanges and the clouds' APIs."""

import json
from dataclasses import replace
from http.client import HTTPMessage

from support.cloud_sdks import JOB_TOKEN
from support.relay import Answerer, Reply, Request, forward_to
from support.rest import Json

MINTED = "dummy-minted-token-0123456789"


def reply(status: int, body: Json) -> Reply:
    headers = HTTPMessage()
    headers["Content-Type"] = "application/json"
    return status, headers, json.dumps(body).encode()


def in_front_of(aimock_url: str) -> Answerer:
    """aimock speaks the formats, but only at the vendors' own paths."""
    forward = forward_to(aimock_url)

    def answer(request: Request) -> Reply:
        path = request.target.partition("?")[0]
        if path == "/job":
            return reply(200, {"value": JOB_TOKEN})
        if path.endswith("/oauth/token"):
            return reply(200, {"access_token": MINTED, "token_type": "Bearer", "expires_in": 600})
        body = request.json()
        if path.endswith(":streamGenerateContent"):
            target = "/v1beta/models/any:streamGenerateContent?alt=sse"
        else:
            target = "/v1/responses" if path.endswith("/responses") else "/v1/messages"
            body["model"] = "any"
        headers = HTTPMessage()
        headers["Content-Type"] = "application/json"
        sent = replace(request, target=target, headers=headers, body=json.dumps(body).encode())
        return forward(sent)

    return answer
