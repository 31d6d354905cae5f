"""A runner's folders and a user to run skflow as, for the tests of the sandbox."""

import json
import os
import random
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from support.git import Files, commit_files, write_files
from support.locations import PEERS
from support.process import Command, Environment, Finished, clean_environment, run
from support.rest import Json

SETTINGS = ".github/ai/agent.config.json"
BWRAP = PEERS / "sandbox/bin/bwrap"
PYTHON = PEERS / "python/bin/python"
CARGO_HOME = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
RUSTUP_HOME = Path(os.environ.get("RUSTUP_HOME", Path.home() / ".rustup"))

_NOBODY = 65534
# scripts/peers.sh makes an ordinary user root of a namespace, which has no second account.
_IS_REAL_ROOT = os.geteuid() == 0 and "4294967295" in Path("/proc/self/uid_map").read_text()


class Role(StrEnum):
    ROOT = "root"
    ORDINARY = "ordinary"


@dataclass
class Machine:
    role: Role
    folder: Path
    skflow: Path
    variables: dict[str, str | Path] = field(default_factory=dict)
    mounts: str = ""
    """A script that runs first, as root of a mount namespace that only this command has."""

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def temp(self) -> Path:
        return self.folder / "temp"

    @property
    def workspace(self) -> Path:
        return self.folder / "workspace"

    @property
    def programs(self) -> Path:
        """First on PATH."""
        return self.folder / "programs"

    def stand_in(self, name: str, body: str) -> None:
        """A program that notes each call, and then runs `body`."""
        program = self.programs / name
        program.unlink(missing_ok=True)
        program.write_text(f'#!/bin/bash\necho "{name} $*" >>{self.folder}/calls\n{body}\n')
        program.chmod(0o755)

    def calls(self, name: str) -> list[str]:
        lines = (self.folder / "calls").read_text().splitlines()
        return [line for line in lines if line.startswith(f"{name} ")]

    def project(self, files: Files, **sandbox: Json) -> None:
        """Commits `files` in the workspace, with these settings for the sandbox."""
        commit_files(self.workspace, {**files, **settings(**sandbox)})

    def command(self, *arguments: str | Path, env: Environment | None = None) -> Command:
        """Every step replaces itself with the next, so the process's id is the program's."""
        variables = clean_environment(self.home, {"RUNNER_TEMP": self.temp})
        variables["PATH"] = f"{self.programs}:{variables['PATH']}"
        variables |= {name: str(value) for name, value in {**self.variables, **(env or {})}.items()}
        namespace = ["unshare", "--mount", *([] if _IS_REAL_ROOT else ["--map-root-user"])]
        prelude = self.mounts
        become = []
        if self.role is Role.ORDINARY and _IS_REAL_ROOT:
            prelude += _way_to([PEERS, CARGO_HOME / "bin", RUSTUP_HOME, self.skflow.parent])
            become = ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]
        elif self.role is Role.ORDINARY:
            become = ["unshare", "--map-user=1000", "--map-group=1000"]
        return [
            *(*namespace, "bash", "-ec", f'{prelude}\nexec "$@"', "bash", *become),
            *("env", "--ignore-environment", f"--chdir={self.workspace}"),
            *(f"{name}={value}" for name, value in variables.items()),
            *arguments,
        ]

    @contextmanager
    def handed_over(self) -> Iterator[None]:
        """While this lasts, the machine's user owns its folders."""
        if self.role is Role.ROOT or not _IS_REAL_ROOT:
            yield
            return
        self._change_owner(_NOBODY)
        try:
            yield
        finally:
            self._change_owner(0)

    def _change_owner(self, user: int) -> None:
        chown = ["chown", "--recursive", "--no-dereference", f"{user}:{user}", str(self.folder)]
        run(chown, cwd=self.folder, env=clean_environment(self.home))

    def run(self, *arguments: str | Path, env: Environment | None = None) -> Finished:
        with self.handed_over():
            command = self.command(*arguments, env=env)
            return run(command, cwd=self.folder, env=clean_environment(self.home), timeout=240)

    def sandbox(self, *command: str, env: Environment | None = None) -> Finished:
        return self.run(self.skflow, "sandbox", *command, env=env)

    def leftovers(self) -> list[Path]:
        return list(self.temp.glob("skflow-sandbox-*"))


def settings(**sandbox: Json) -> Files:
    return {SETTINGS: json.dumps({"sandbox": {"read_only": [str(PEERS)]} | sandbox})}


def _way_to(folders: list[Path]) -> str:
    """A script that lets any user reach these folders, also where they are in root's home.

    Such a closed folder is covered with an open one that holds nothing else.
    """
    opened, covers, mounted = "", set(), ""
    for number, folder in enumerate(filter(Path.is_dir, folders), start=20):
        closed = [above for above in folder.parents if not above.stat().st_mode & 0o001]
        if closed:
            place = shlex.quote(str(folder))
            opened += f"\nexec {number}<{place}"
            covers.add(f"\nmount -t tmpfs -o mode=755 cover {shlex.quote(str(closed[-1]))}")
            mounted += f"\nmkdir -p {place}"
            mounted += f"\nmount --no-canonicalize --bind /proc/self/fd/{number} {place}"
            mounted += f"\nexec {number}<&-"
    return opened + "".join(covers) + mounted


@contextmanager
def new_machine(role: Role, skflow: Path) -> Iterator[Machine]:
    assert BWRAP.is_file(), f"{BWRAP} is missing: run scripts/peers.sh install"
    # No folder in /tmp can be shown to a command, so there a canary would prove nothing.
    with tempfile.TemporaryDirectory(prefix="skflow-machine-", dir="/var/tmp") as folder:
        machine = Machine(role, Path(folder), skflow)
        for own in (machine.home, machine.temp, machine.workspace, machine.programs):
            own.mkdir()
        write_files(machine.folder, {"calls": ""})
        (machine.programs / "bwrap").symlink_to(BWRAP)
        # The real ones must never be reached.
        for name in ("sudo", "apt-get", "apparmor_parser"):
            machine.stand_in(name, "exit 1")
        yield machine


def bare_path(machine: Machine) -> Path:
    """A PATH of the machine's stand-ins and a few basic programs, but no system's bubblewrap."""
    for name in ("bash", "cat", "env", "git", "ln", "sleep", "touch"):
        (machine.programs / name).symlink_to(str(shutil.which(name)))
    return machine.programs


class Sleeper:
    """A `sleep` that leaves its session, and can be told from all others by its duration."""

    def __init__(self) -> None:
        self._seconds = f"90.{random.getrandbits(48)}"
        self.start = f"setsid sleep {self._seconds} & sleep 0.1"

    def is_alive(self) -> bool:
        for command_line in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if command_line.read_bytes() == f"sleep\0{self._seconds}\0".encode():
                    return True
        return False
