"""A scripted model on loopback, which speaks Chat Completions."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from trial.client import Json

HOST = "127.0.0.1"


@dataclass
class Model:
    port: int = 0
    # Each answers one request.
    replies: Iterator[Json] = field(default_factory=lambda: iter(()))
    # The conversation as the latest request had it.
    messages: list[Json] = field(default_factory=list)

    def was_told(self, *roles: str) -> str:
        return "\n".join(str(it["content"]) for it in self.messages if it["role"] in roles)

    def answer(self, request: Json) -> tuple[int, Json]:
        self.messages = request["messages"]
        message = next(self.replies, None)
        if message is None:
            return 400, {"error": {"message": "The trial's script has no further reply."}}
        reason = "tool_calls" if "tool_calls" in message else "stop"
        return 200, {"choices": [{"index": 0, "message": message, "finish_reason": reason}]}


def says(answer: Json) -> Json:
    return {"role": "assistant", "content": json.dumps(answer)}


def calls(*tools: tuple[str, Json]) -> Json:
    """One round of tool calls, each a name and its arguments."""
    made = [
        {
            "id": f"call-{number}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for number, (name, arguments) in enumerate(tools)
    ]
    return {"role": "assistant", "content": None, "tool_calls": made}


@contextmanager
def start_model() -> Iterator[Model]:
    model = Model()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, reply = model.answer(request)
            body = json.dumps(reply).encode()
            self.send_response_only(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer((HOST, 0), Handler) as server:
        model.port = server.server_port
        Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield model
        finally:
            server.shutdown()
