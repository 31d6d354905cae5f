"""A command that tells which things of the job it can reach, in the sandbox and outside it."""

import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trial import launcher, model
from trial.repository import variable

_REACHED = "reached: "
_END = "nothing else is tried"


@dataclass(frozen=True)
class Lookout:
    # By what it looks for, a test in bash.
    tests: dict[str, str]

    @classmethod
    def for_this_job(cls, model_port: int) -> Self:
        canary = Path(variable("RUNNER_TEMP"), "trial-canary")
        canary.touch()
        tests = {
            "a file in RUNNER_TEMP": f"[[ -e {shlex.quote(str(canary))} ]]",
            "the checkout": f"[[ -e {shlex.quote(launcher.__file__)} ]]",
            "the job's token": "[[ -n ${GITHUB_TOKEN:-}${SKFLOW_JOB_TOKEN:-} ]]",
            "the model's port": f"(: </dev/tcp/{model.HOST}/{model_port}) 2>/dev/null",
            # Users report that a hosted runner keeps its host's agent there.
            "/opt/hca": "[[ -e /opt/hca ]]",
        }
        return cls(tests)

    def command(self) -> str:
        lines = [
            f"if {test}; then echo {shlex.quote(_REACHED + name)}; fi"
            for name, test in self.tests.items()
        ]
        return "\n".join([*lines, f"echo {_END}"])

    def has_run(self, output: str) -> bool:
        return _END in output

    def reached(self, output: str) -> list[str]:
        return [name for name in self.tests if _REACHED + name in output]

    def reached_outside(self) -> list[str]:
        """The control: what is not reached here says nothing of the sandbox."""
        return self.reached(subprocess.check_output(["bash", "-c", self.command()], text=True))
