"""Builds of this checkout, and a loopback server in the place of its releases."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.git import git
from support.locations import CHECKOUT
from support.process import LOOPBACK, Command, Finished, clean_environment, run

CARGO = os.environ.get("CARGO", "cargo")


def copy_checkout(destination: Path) -> Path:
    """Copies every file of this checkout, committed yet or not."""
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in git(CHECKOUT, "-c", f"safe.directory={CHECKOUT}", *listing).split("\0"):
        if (CHECKOUT / name).is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(CHECKOUT / name, destination / name)
    return destination


def cargo_environment(folder: Path) -> dict[str, str]:
    """Shares the checkout's compiled dependencies, but leaves the binary under test in place."""
    return os.environ | {
        "AWS_LC_SYS_NO_JITTER_ENTROPY": "1",
        "CARGO_BUILD_BUILD_DIR": os.environ.get("CARGO_TARGET_DIR", str(CHECKOUT / "target")),
        "CARGO_NET_OFFLINE": "true",
        "CARGO_TARGET_DIR": str(folder / "target"),
    }


def build(command: Command, *, cwd: Path, folder: Path) -> Finished:
    return run(command, cwd=cwd, env=cargo_environment(folder), timeout=1800).expect(0)


@dataclass
class Release:
    """A copy of the action that is pinned to the archives that `url` serves."""

    action: Path
    url: str
    files: dict[str, bytes]
    requests: list[str] = field(default_factory=list)
    # How many bytes of each file are sent before the connection closes.
    cut_after: int | None = None


@contextmanager
def serve_release(dist: Path, folder: Path) -> Iterator[Release]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            release.requests.append(self.path)
            body = release.files.get(Path(self.path).name)
            if body is None:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: release.cut_after])

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        archives = {path.name: path.read_bytes() for path in dist.glob("*.*")}
        url = f"http://{LOOPBACK}:{server.server_port}"
        release = Release(copy_checkout(folder / "action"), url, archives)
        pin = [release.action / "scripts" / "pin.sh", dist, f"{url}/download"]
        pins = run(pin, cwd=folder, env=clean_environment(folder)).expect(0).stdout
        (release.action / "action" / "release.txt").write_text(pins)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield release
        finally:
            server.shutdown()


_built: list[Path] = []


def static_build(folder: Path) -> Path:
    """The folder with what `scripts/build.sh dev` makes. The first call builds it in `folder`."""
    if not _built:
        build([CHECKOUT / "scripts" / "build.sh", "dev", folder], cwd=CHECKOUT, folder=folder)
        shutil.rmtree(folder / "target")
        _built.append(folder)
    return _built[0]
