"""Runs skflow on one event through the action's launcher, as a job without a checkout would."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from trial import model, runs
from trial.client import Json
from trial.repository import Repository, variable

ACTION = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Turn:
    exit_code: int
    # The action's outputs that fit on one line.
    outputs: dict[str, str]
    # Each line, with the time at which it came.
    log: list[tuple[float, str]]

    def time_of(self, words: str) -> float | None:
        return next((at for at, line in self.log if words in line), None)


def launch(repository: Repository, binary: Path, port: int, event_name: str, event: Json) -> Turn:
    with tempfile.TemporaryDirectory(dir=variable("RUNNER_TEMP")) as name:
        folder = Path(name)
        workspace = folder / "workspace"
        workspace.mkdir()
        (folder / "event.json").write_text(json.dumps(event))
        (folder / "outputs").touch()

        # The witness has the triggers of the agent's workflow, and stands for it.
        workflow = f"{repository.job.repository}/.github/workflows/{runs.WITNESS}"
        reference = f"refs/heads/{repository.default_branch}"
        env = os.environ | {
            "GITHUB_ACTION_PATH": str(ACTION),
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_OUTPUT": str(folder / "outputs"),
            "GITHUB_REF": reference,
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_SHA": repository.head(),
            "GITHUB_WORKFLOW_REF": f"{workflow}@{reference}",
            "GITHUB_WORKSPACE": str(workspace),
            "LOCAL_BASE_URL": f"http://{model.HOST}:{port}/v1",
            "LOCAL_MODEL": "scripted",
            "SKFLOW_INPUT_BINARY": str(binary),
            "SKFLOW_INPUT_MODE": "agent",
            "SKFLOW_INPUT_PROVIDER": "local",
            "SKFLOW_JOB_TOKEN": repository.job.token,
        }
        del env["GITHUB_TOKEN"], env["TRIAL_TOKEN"]

        log = []
        with subprocess.Popen(
            ["bash", ACTION / "action/launch.sh"],
            cwd=workspace,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as process:
            for line in process.stdout or ():
                print(line, end="", flush=True)
                log.append((time.monotonic(), line))
        lines = (folder / "outputs").read_text(encoding="utf-8").splitlines()
        outputs = {key: value for key, _, value in (line.partition("=") for line in lines)}
        return Turn(process.returncode, outputs, log)
