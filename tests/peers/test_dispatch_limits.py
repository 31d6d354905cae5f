"""How soon a cancel ends `dispatch`, `chain` and `init`, and the memory that an order takes."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.git import commit_files, write_files
from support.process import (
    LOOPBACK,
    Command,
    Environment,
    clean_environment,
    run,
    spawn,
    wait_until,
)
from support.skflow import Skflow

MEGABYTE = 1 << 20
LIMIT = 5 * MEGABYTE
HEAD = "workspace_root: .\nsteps:\n"


def assert_cancelled_soon(skflow: Skflow, arguments: list[str], env: Environment) -> None:
    """The cancel comes once something has made the file `stuck`."""
    log_path = skflow.home / "log"
    environment = clean_environment(skflow.home, env)
    with (
        log_path.open("wb") as log,
        spawn([skflow.binary, *arguments], cwd=skflow.cwd, env=environment, stderr=log) as process,
    ):
        wait_until((skflow.cwd / "stuck").exists, "the point of the cancel")
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=5) == 1
    assert "interrupted by SIGTERM" in log_path.read_text()


def stuck_git(folder: Path) -> Environment:
    write_files(folder, {"bin/git": f"#!/bin/sh\ntouch {folder}/stuck; exec sleep 600\n"})
    (folder / "bin/git").chmod(0o755)
    return {"PATH": f"{folder}/bin:/usr/bin:/bin"}


@pytest.mark.parametrize("stuck_in", ["coder", "verify"])
def test_a_cancel_ends_a_step_that_ignores_it(stuck_in: str, skflow: Skflow) -> None:
    stuck = "trap : TERM; touch stuck; while :; do sleep 1 || :; done"
    report = f"{skflow.binary} chain order.yaml api"
    coder = stuck if stuck_in == "coder" else report
    files = {
        "config/workflow.yaml": f"dispatch: {{command: [sh, -c, '{coder}']}}",
        "order.yaml": f"{HEAD}- {{id: api, project: ., prompt: Serve, verify: '{stuck}'}}",
    }
    write_files(skflow.cwd, files)

    assert_cancelled_soon(skflow, ["dispatch", "order.yaml"], {"OPENAI_API_KEY": "planted-key"})


def test_a_cancel_ends_a_dispatcher_and_its_coders_while_nobody_reads_its_log(
    skflow: Skflow,
) -> None:
    coder = "test $SKFLOW_STEP = slow && exec flock ../busy sleep 600"
    steps = "".join(f"- {{id: {'x' * 90}{at}, project: b, prompt: B}}\n" for at in range(50))
    files = {
        "config/workflow.yaml": f"dispatch: {{command: [sh, -c, '{coder}']}}",
        "order.yaml": f"{HEAD}- {{id: slow, project: a, prompt: A}}\n{steps}",
        "a/README.md": "",
        "b/README.md": "",
    }
    write_files(skflow.cwd, files)
    command: Command = [skflow.binary, "dispatch", "order.yaml"]
    env = clean_environment(skflow.home)

    with spawn(command, cwd=skflow.cwd, env=env, stderr=subprocess.PIPE, pipesize=4096) as process:
        waits_in = Path(f"/proc/{process.pid}/wchan")
        wait_until(lambda: "pipe_w" in waits_in.read_text(), "a full pipe")
        wait_until((skflow.cwd / "busy").exists, "the slow coder")
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=5) == 1

    run(["flock", "--wait=5", "busy", "true"], cwd=skflow.cwd, env=env).expect(0)


def test_a_cancel_ends_init_while_git_is_stuck(skflow: Skflow) -> None:
    commit_files(skflow.cwd, {})

    assert_cancelled_soon(skflow, ["init"], stuck_git(skflow.cwd))

    assert not (skflow.cwd / ".github").exists()


def test_a_cancel_ends_chain_while_git_is_stuck(skflow: Skflow) -> None:
    write_files(skflow.cwd, {"event.json": '{"action": "created"}'})
    with socket.create_server((LOOPBACK, 0)) as silent:
        url = f"http://{LOOPBACK}:{silent.getsockname()[1]}"
        env = {
            "GITHUB_API_URL": url,
            "GITHUB_SERVER_URL": url,
            "GITHUB_TOKEN": "planted-token",
            "GITHUB_REPOSITORY": "owner/app",
            "GITHUB_EVENT_NAME": "issue_comment",
            "GITHUB_EVENT_PATH": "event.json",
        }
        assert_cancelled_soon(skflow, ["chain"], {**env, **stuck_git(skflow.cwd)})


def many_steps(words: int, dependencies: int) -> str:
    """As many as an order may have. All wait for the first."""
    lines = ["- {id: 0, project: ., prompt: Begin}"]
    for step in range(1, 10_000):
        earlier = list(range(min(step, dependencies)))
        lines.append(f"- {{id: {step}, project: ., prompt: {'a ' * words}, depends_on: {earlier}}}")
    return "\n".join(lines)


ORDERS = {
    "one long line": lambda: f"- {{id: 0, project: ., prompt: {'a b ' * 1_150_000}}}",
    "many lines": lambda: "- id: 0\n  project: .\n  prompt: |\n" + "    a\n" * 800_000,
    "many steps": lambda: many_steps(words=190, dependencies=1),
    "many dependencies": lambda: many_steps(words=130, dependencies=15),
    "little but dependencies": lambda: many_steps(words=1, dependencies=45),
}


def peak_memory(skflow: Skflow, arguments: list[str], code: int) -> int:
    """A child's peak starts at its parent's size, so a small Python stands in between."""
    measure = """import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)"""
    command: Command = [sys.executable, "-c", measure, skflow.binary, *arguments]
    measured = run(command, cwd=skflow.cwd, env=clean_environment(skflow.home)).expect(code)
    return int(measured.stdout) * 1024


@pytest.mark.parametrize("shape", ORDERS)
def test_an_order_at_the_limit_takes_at_most_ten_times_that(shape: str, skflow: Skflow) -> None:
    files = {
        "config/workflow.yaml": "dispatch: {command: ['false']}",
        "small.yaml": HEAD + "- {id: 0, project: ., prompt: Begin}",
        "large.yaml": HEAD + ORDERS[shape](),
    }
    write_files(skflow.cwd, files)

    for command, more, code in [
        ("visualize", [], 0),
        ("dispatch", ["--dry-run"], 0),
        ("chain", ["0", "--dry-run"], 0),
        ("dispatch", [], 1),
    ]:
        usual = peak_memory(skflow, [command, "small.yaml", *more], code)
        growth = peak_memory(skflow, [command, "large.yaml", *more], code) - usual
        print(f"{shape}, {command} {more}: {growth / MEGABYTE:.0f} MB more")
        assert growth <= 10 * LIMIT


def test_an_order_past_the_limit_is_refused_unread(skflow: Skflow) -> None:
    (skflow.cwd / "order.yaml").touch()
    os.truncate(skflow.cwd / "order.yaml", 1 << 40)
    started = time.monotonic()

    refused = skflow("dispatch", "order.yaml").expect(2)

    assert "larger than the limit of 5 MB" in refused.stderr
    assert time.monotonic() - started < 5
