"""Runs the binary under test."""

from dataclasses import dataclass
from pathlib import Path

from support.process import Environment, Finished, clean_environment, run


@dataclass(frozen=True)
class Skflow:
    binary: Path
    cwd: Path
    home: Path

    def __call__(
        self,
        *arguments: str | Path,
        env: Environment | None = None,
        cwd: Path | None = None,
        stdin: str = "",
        timeout: float = 120,
    ) -> Finished:
        return run(
            [self.binary, *arguments],
            cwd=cwd or self.cwd,
            env=clean_environment(self.home, env),
            stdin=stdin,
            timeout=timeout,
        )
