"""A disk that is really full: a small tmpfs, in a mount namespace of its own."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.git import commit_files, write_files
from support.process import Finished, clean_environment, run, spawn
from support.skflow import Skflow

PAGE = 4096
KIT = {
    ".github/workflows/ai-agent.yml": "on: issue_comment # node run_agent.mjs\n",
    ".github/workflows/ai-agent-dev.yml": """jobs:
  checks:
    steps:
      - run: run_cmd Tests make e2e # artifacts/agent-dev/results.txt
""",
    ".github/ai/agent.config.json": '{"providers": {"claude": {"model": "claude-sonnet-4-5"}}}',
}


@dataclass(frozen=True)
class Disk:
    keeper: int
    """The process that keeps the namespace alive."""
    mount_point: Path
    skflow: Skflow

    @property
    def folder(self) -> Path:
        """The disk, as seen from outside the namespace."""
        return Path(f"/proc/{self.keeper}/root{self.mount_point}")

    def leave_free(self, pages: int) -> None:
        with (self.folder / "filler").open("wb", buffering=0) as filler:
            with pytest.raises(OSError, match="No space left"):
                filler.writelines(iter(lambda: bytes(PAGE), None))
            filler.truncate(filler.tell() - pages * PAGE)

    def run(self, *arguments: str) -> Finished:
        enter = ["nsenter", f"--target={self.keeper}", "--user", "--mount"]
        command = [*enter, "--preserve-credentials", "env", f"--chdir={self.mount_point}"]
        home = self.skflow.home
        return run(
            [*command, self.skflow.binary, *arguments], cwd=home, env=clean_environment(home)
        )

    def files(self, folder: str) -> dict[str, str]:
        found = (path for path in (self.folder / folder).rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder)): path.read_text() for path in found}


@pytest.fixture
def disk(skflow: Skflow, tmp_path: Path) -> Iterator[Disk]:
    script = 'mount -t tmpfs -o size=512k small "$0" && echo mounted && exec sleep infinity'
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(tmp_path)]
    with spawn(unshare, stdout=subprocess.PIPE) as keeper:
        assert keeper.stdout
        assert keeper.stdout.readline() == b"mounted\n", "this needs user namespaces"
        yield Disk(keeper.pid, tmp_path, skflow)


def test_a_plan_that_does_not_fit_leaves_the_earlier_one_and_is_printed(disk: Disk) -> None:
    write_files(disk.folder, {"plans/plan.md": "The earlier plan"})
    disk.leave_free(0)

    failed = disk.run("plan", "Fix the crash", "--out", "plans/plan.md").expect(1)

    assert "plans/plan.md: No space left on device" in failed.stderr
    assert failed.stdout.startswith("# Plan")
    assert disk.files("plans") == {"plans/plan.md": "The earlier plan"}


def test_a_migration_makes_every_change_or_none(disk: Disk, tmp_path: Path) -> None:
    commit_files(tmp_path, KIT)
    run(["cp", "-r", ".", disk.folder], cwd=tmp_path, env=clean_environment(tmp_path)).expect(0)

    # Four new files and the configuration take a page each.
    for pages in range(5):
        disk.leave_free(pages)
        failed = disk.run("init", "--migrate").expect(1)
        assert "nothing was changed" in failed.stderr
        assert "No space left on device" in failed.stderr
        assert disk.files(".github") == KIT

    disk.leave_free(20)
    disk.run("init", "--migrate").expect(0)
    assert "Tests: make e2e" in disk.files(".github")[".github/workflows/ai-agent-dev.yml"]


def test_an_order_stays_whole_and_can_be_resumed(disk: Disk) -> None:
    coder = f'"{disk.skflow.binary}" chain "$SKFLOW_ORDER" "$SKFLOW_STEP" --summary Done'
    order = """workspace_root: ..
steps:
- {id: api, project: ., prompt: Serve it}
- {id: web, project: ., prompt: Read it, depends_on: api}
"""
    config = f"dispatch: {{command: [sh, -c, '{coder}']}}"
    write_files(disk.folder, {"b/dispatch-order.yaml": order, "config/workflow.yaml": config})

    codes = []
    while 0 not in codes:
        assert len(codes) < 30
        disk.leave_free(len(codes))
        codes.append(disk.run("dispatch", "b").code)
        drawn = disk.run("visualize", "b/dispatch-order.yaml").expect(0).stdout
        assert "api --> web" in drawn
        assert (disk.folder / "b/dispatch-order.done").exists() == (codes[-1] == 0)

    assert set(codes[:-1]) == {1}
    assert drawn.count(":::done") == 2
    assert "web (in .): Done" in (disk.folder / "b/dispatch-order.done").read_text()
