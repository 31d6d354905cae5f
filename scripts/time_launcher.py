#!/usr/bin/env python3
"""Times the action's launcher on the archives that scripts/build.sh made, served on loopback.

Usage: scripts/time_launcher.py [FOLDER]   (default: dist)
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
DIST = Path(sys.argv[1] if len(sys.argv) > 1 else CHECKOUT / "dist").resolve()
JOBS = 21


class Release(SimpleHTTPRequestHandler):
    def translate_path(self, path: str) -> str:
        return str(DIST / Path(path).name)

    def log_message(self, *_: object) -> None:
        pass


def step(action: Path, runner_temp: str) -> float:
    """The milliseconds from the step's start until `list-recipes` has finished."""
    env = {
        "PATH": os.environ["PATH"],
        "GITHUB_ACTION_PATH": str(action),
        "RUNNER_TEMP": runner_temp,
        "SKFLOW_INPUT_MODE": "list-recipes",
    }
    command = ["bash", "-c", 'exec bash "$GITHUB_ACTION_PATH/action/launch.sh"']
    start = time.perf_counter()
    subprocess.run(command, env=env, cwd=runner_temp, check=True, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - start) * 1000


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Release)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        action = Path(scratch) / "action"
        shutil.copytree(CHECKOUT, action, ignore=shutil.ignore_patterns(".git", "target", "dist"))
        pin = [str(action / "scripts/pin.sh"), str(DIST), f"http://127.0.0.1:{server.server_port}"]
        (action / "action/release.txt").write_bytes(subprocess.check_output(pin))
        first, second = [], []
        for _ in range(JOBS):
            with tempfile.TemporaryDirectory(dir=scratch) as runner_temp:
                first.append(step(action, runner_temp))
                second.append(step(action, runner_temp))
    for name, times in (("first step", first), ("second step", second)):
        print(f"{name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    main()
