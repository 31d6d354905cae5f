#!/usr/bin/env python3
"""Prints the sizes of the files that scripts/build.sh made, and times the action's launcher on
them, served on loopback. It fails if the download is too large.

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
DOWNLOAD_LIMIT = 5_000_000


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

    name = subprocess.check_output(
        ["bash", "-c", "source action/common.sh && binary_name"], cwd=CHECKOUT, text=True
    )
    zstd = DIST / f"{name.strip()}.zst"
    files = (zstd.with_suffix(""), zstd, zstd.with_suffix(".gz"))
    cells = [f"{file.stat().st_size / 1e6:.2f}" for file in files]
    cells += [f"{statistics.median(times):.0f}" for times in (first, second)]
    print("| Binary, MB | As zstd | As gzip | First step, ms | Second step, ms |")
    print("|--:|--:|--:|--:|--:|")
    print(f"| {' | '.join(cells)} |")
    if zstd.stat().st_size > DOWNLOAD_LIMIT:
        sys.exit(f"{zstd.name} has more than {DOWNLOAD_LIMIT:,} bytes")


if __name__ == "__main__":
    main()
