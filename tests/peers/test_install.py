"""skflow installed from its crate and from a git URL, away from the checkout."""

import json
import os
import shutil
import tarfile
import uuid
from collections.abc import Callable
from pathlib import Path

import pytest

from support.answer import TEXT, StartAimock, answering
from support.emulator import WRITER, Emulator
from support.git import commit_files, git
from support.locations import CHECKOUT
from support.machine import CARGO_HOME
from support.process import run
from support.release import CARGO, build, cargo_environment, copy_checkout
from support.skflow import Skflow


def install(folder: Path, *source: str | Path) -> None:
    command = [CARGO, "install", "--locked", "--debug", "--root", folder, *source]
    # Another profile keeps this build apart from the checkout's own.
    apart = ["--config", "profile.dev.package.skflow.incremental=false"]
    assert "Compiling skflow" in build([*command, *apart], cwd=folder, folder=folder).stderr


def install_from_crate(folder: Path) -> Path:
    """Gives the folder with the source."""
    package = [CARGO, "package", "--locked", "--allow-dirty", "--no-verify"]
    build(package, cwd=CHECKOUT, folder=folder)
    with tarfile.open(next(folder.glob("target/package/*.crate"))) as crate:
        crate.extractall(folder / "source", filter="data")
    (source,) = (folder / "source").iterdir()
    # A crate's files are dated long ago, which cargo would take for unchanged since the last run.
    (source / "src" / "lib.rs").touch()
    install(folder, "--path", source)
    return source


def install_from_git(folder: Path) -> Path:
    """Gives the folder with the source."""
    source = copy_checkout(folder / f"skflow-{uuid.uuid4().hex}")
    commit_files(source, {})
    # Offline, cargo clones not even a file URL, and online it would ask the registry. So it first
    # clones online, in search of a package that is not there.
    clone = [CARGO, "install", "--git", source.as_uri(), "--root", folder, "absent"]
    try:
        online = cargo_environment(folder) | {"CARGO_NET_OFFLINE": "false"}
        assert "could not find `absent`" in run(clone, cwd=folder, env=online).stderr
        install(folder, "--git", source.as_uri(), "skflow")
    finally:
        for clone_in_cache in CARGO_HOME.glob(f"git/*/{source.name}-*"):
            shutil.rmtree(clone_in_cache)
    return source


@pytest.mark.parametrize("install_in", [install_from_crate, install_from_git])
def test_once_installed_it_codes_sets_up_a_repository_and_answers_an_issue(
    install_in: Callable[[Path], Path], aimock: StartAimock, github: Emulator, tmp_path: Path
) -> None:
    source = install_in(tmp_path)
    examples = shutil.move(source / "examples", tmp_path)
    shutil.rmtree(source)
    skflow = Skflow(tmp_path / "bin" / "skflow", cwd=tmp_path / "app", home=tmp_path)

    demo = run([Path(examples, "demo.sh"), skflow.binary], cwd=tmp_path, env=os.environ).expect(0)
    assert "Would open a draft pull request: Round the total once" in demo.stdout

    commit_files(skflow.cwd, {"README.md": "# Shop\n"})
    git(tmp_path, "clone", "--quiet", "--bare", "app", "server/owner/app.git")
    repo = github.repo(by=WRITER)
    number = repo.open_issue("The total is wrong")
    (tmp_path / "event.json").write_text(json.dumps(repo.label(number, "agent:on")))
    env = github.env() | {
        "ANTHROPIC_API_KEY": "planted-key",
        "ANTHROPIC_BASE_URL": answering(aimock),
        "GITHUB_SERVER_URL": (tmp_path / "server").as_uri(),
    }

    skflow("init").expect(0)
    skflow("agent", "--event", tmp_path / "event.json", env=env).expect(0)

    (answer,) = repo.comments(number)
    assert TEXT in answer["body"]
    assert (skflow.cwd / ".github/workflows/ai-agent.yml").is_file()
