"""Checks and coders on a real terminal."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import Popen

import pytest

from support.git import write_files
from support.process import clean_environment, spawn
from support.skflow import Skflow

WIDTH = 80
WAITS = "echo $$ >pid; echo begun; exec sleep 600"
ORDER = {
    "order.yaml": "workspace_root: .\nsteps: [{id: api, project: ., prompt: Serve}]",
    "config/workflow.yaml": f"dispatch: {{command: [bash, -c, '{WAITS}']}}",
}


class Terminal:
    def __init__(self, process: Popen[bytes], device: int) -> None:
        self.process, self.device, self.received = process, device, b""

    def read(self, until: bytes) -> None:
        while until not in self.received:
            assert select.select([self.device], [], [], 30)[0], self.received
            self.received += os.read(self.device, 4096)

    def screen(self) -> list[str]:
        """The rows, after the cursor movements that a progress line uses."""
        rows: dict[int, str] = defaultdict(str)
        row = column = 0
        for count, code, text in re.findall(r"(?s)\x1b\[([\d;]*)(\w)|(.)", self.received.decode()):
            if code in ("A", "B"):
                row += int(count) * (1 if code == "B" else -1)
            elif code == "K":
                rows[row] = ""
            elif text == "\r":
                column = 0
            elif text == "\n":
                row += 1
            elif text:
                row, column = (row + 1, 0) if column == WIDTH else (row, column)
                rows[row] = rows[row].ljust(column)[:column] + text + rows[row][column + 1 :]
                column += 1
        return [rows[row].rstrip() for row in sorted(rows)]


def log_in(terminal: int) -> None:
    # Tests started by `nohup` would pass on an ignored SIGHUP, which no login does.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    os.login_tty(terminal)


@contextmanager
def on_terminal(skflow: Skflow, *arguments: str) -> Iterator[Terminal]:
    device, side = pty.openpty()
    fcntl.ioctl(side, termios.TIOCSWINSZ, struct.pack("HHHH", 24, WIDTH, 0, 0))
    with spawn(
        [skflow.binary, *arguments],
        cwd=skflow.cwd,
        env=clean_environment(skflow.home, {"TERM": "xterm"}),
        preexec_fn=lambda: log_in(side),
    ) as process:
        os.close(side)
        try:
            yield Terminal(process, device)
        finally:
            with suppress(OSError):
                os.close(device)


def test_a_check_that_asks_the_terminal_fails_at_once(skflow: Skflow) -> None:
    with on_terminal(skflow, "checks", "Asks: read -r answer </dev/tty") as terminal:
        terminal.read(until=b"1 of 1 check failed")
        assert b"/dev/tty: No such device" in terminal.received


@pytest.mark.parametrize(
    "arguments", [("checks", "Loud: echo $$ >pid; exec yes begun;"), ("dispatch", "order.yaml")]
)
def test_closing_the_terminal_ends_what_runs(skflow: Skflow, arguments: tuple[str, str]) -> None:
    write_files(skflow.cwd, ORDER)
    with on_terminal(skflow, *arguments) as terminal:
        terminal.read(until=b"begun\r\n" if arguments[0] == "checks" else b"begun")
        os.close(terminal.device)
        assert terminal.process.wait(30) == 1
    assert not Path("/proc", (skflow.cwd / "pid").read_text().strip()).exists()


def test_ctrl_c_leaves_only_the_final_table(skflow: Skflow) -> None:
    write_files(skflow.cwd, ORDER)
    with on_terminal(skflow, "dispatch", "order.yaml") as terminal:
        terminal.read(until=b"begun")
        os.write(terminal.device, b"\x03")
        terminal.read(until=b"resume with")
    shown = [row.split()[:2] for row in terminal.screen() if row.startswith("api")]
    assert shown == [["api", "pending"]]
