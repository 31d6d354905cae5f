"""Child processes: a clean environment, deadlines, and servers on free ports."""

import json
import os
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from support.locations import PEERS
from support.rest import is_up

LOOPBACK = "127.0.0.1"

type Command = Sequence[str | Path]
type Environment = Mapping[str, str | Path]


@dataclass(frozen=True)
class Finished:
    code: int
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    def expect(self, code: int = 0) -> Self:
        assert self.code == code, f"exit code {self.code}, expected {code}:\n{self.output}"
        return self

    def json(self) -> Any:
        return json.loads(self.stdout)


def clean_environment(home: Path, extra: Environment | None = None) -> dict[str, str]:
    """Nothing is inherited, so neither a developer's keys nor a CI runner's variables leak in."""
    return {
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "PATH": f"{PEERS / 'bin'}:/usr/local/bin:/usr/bin:/bin",
        "SKFLOW_PEERS_DIR": str(PEERS),
    } | {name: str(value) for name, value in (extra or {}).items()}


@contextmanager
def spawn(command: Command, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Starts a process in a group of its own, and kills that group on leaving."""
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(
    command: Command, *, cwd: Path, env: Mapping[str, str], stdin: str = "", timeout: float = 120
) -> Finished:
    pipe = subprocess.PIPE
    with spawn(command, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        try:
            stdout, stderr = process.communicate(stdin.encode(), timeout)
        except subprocess.TimeoutExpired as late:
            output = _text((late.stdout or b"") + (late.stderr or b""))
            line = shlex.join(map(str, command))
            raise TimeoutError(f"{line} still ran after {timeout} s:\n{output}") from None
    return Finished(process.returncode, _text(stdout), _text(stderr))


def wait_until(condition: Callable[[], object], what: str, timeout: float = 60) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.02)


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def serve(command: Command, *, folder: Path, ready_path: str) -> Iterator[str]:
    """Runs a server that takes `--host` and `--port`, and yields its URL once it answers.

    Its log is printed at the end, which pytest shows if the test failed.
    """
    port = free_port()
    url = f"http://{LOOPBACK}:{port}"
    log_path = folder / "server.log"
    with (
        log_path.open("wb") as log,
        spawn(
            [*command, "--host", LOOPBACK, "--port", str(port)],
            cwd=folder,
            env=clean_environment(folder),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        ) as process,
    ):

        def is_ready() -> bool:
            assert process.poll() is None, f"{command[0]} exited with {process.returncode}"
            return is_up(url + ready_path)

        try:
            wait_until(is_ready, f"{command[0]} to answer")
            yield url
        finally:
            print(f"--- log of {command[0]} ---\n{_text(log_path.read_bytes())}")


def _text(output: bytes) -> str:
    return output.decode(errors="replace")
