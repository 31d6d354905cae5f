"""Loopback servers that stand between skflow and a peer, and keep what they were sent."""

import json
import ssl
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPMessage, parse_headers
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

from support.process import LOOPBACK, clean_environment

_OF_ONE_CONNECTION = {"connection", "content-length", "keep-alive", "transfer-encoding"}


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


type Reply = tuple[int, HTTPMessage, bytes]
type Answerer = Callable[[Request], Reply]


@dataclass
class Relay:
    url: str
    requests: list[Request] = field(default_factory=list)


def forward_to(url: str) -> Answerer:
    def answer(request: Request) -> Reply:
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=120)) as peer:
            peer.request(request.method, request.target, request.body, dict(request.headers))
            response = peer.getresponse()
            return response.status, response.headers, response.read()

    return answer


def git_server(root: Path) -> Answerer:
    """git's own HTTP server, over the bare repositories below `root`."""

    def answer(request: Request) -> Reply:
        target = urlsplit(request.target)
        variables = {
            "GIT_PROJECT_ROOT": root,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": request.method,
            "PATH_INFO": target.path,
            "QUERY_STRING": target.query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        env = clean_environment(root, variables)
        command = ["git", "http-backend"]
        reply = BytesIO(subprocess.check_output(command, input=request.body, env=env))
        headers = parse_headers(reply)
        return int(headers.get("Status", "200").split()[0]), headers, reply.read()

    return answer


@contextmanager
def start_relay(answer: Answerer, tls: ssl.SSLContext | None = None) -> Iterator[Relay]:
    """With `tls` it is also a proxy that opens each tunnel itself, as a company's proxy does."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def pass_on(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(self.command, self.path, self.headers, body)
            relay.requests.append(request)
            status, headers, content = answer(request)
            self.send_response_only(status)
            for name, value in headers.items():
                if name.lower() not in _OF_ONE_CONNECTION:
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = pass_on  # noqa: N815

        def do_CONNECT(self) -> None:
            assert tls, "this relay is not a proxy"
            self.send_response_only(200)
            self.end_headers()
            self.close_connection = True
            try:
                with tls.wrap_socket(self.connection, server_side=True) as tunnel:
                    Handler(tunnel, self.client_address, self.server)
            except OSError as refusal:
                print(f"tunnel to {self.path}: {refusal}")

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        relay = Relay(f"http://{LOOPBACK}:{server.server_port}")
        Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield relay
        finally:
            server.shutdown()
