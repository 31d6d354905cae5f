"""skflow installed from its crate, away from the checkout."""

import json
import shutil
import tarfile
from pathlib import Path

from support.answer import TEXT, StartAimock, answering
from support.emulator import WRITER, Emulator
from support.git import commit_files, git
from support.locations import CHECKOUT
from support.release import CARGO, build
from support.skflow import Skflow


def install_from_crate(folder: Path) -> Path:
    package = [CARGO, "package", "--locked", "--allow-dirty", "--no-verify"]
    build(package, cwd=CHECKOUT, folder=folder)
    with tarfile.open(next(folder.glob("target/package/*.crate"))) as crate:
        crate.extractall(folder / "source", filter="data")
    (source,) = (folder / "source").iterdir()
    install = [CARGO, "install", "--locked", "--debug", "--path", source, "--root", folder]
    # A crate's files are dated long ago, which cargo would take for unchanged since the last run.
    (source / "src" / "lib.rs").touch()
    # Another profile keeps this build apart from the checkout's own.
    apart = ["--config", "profile.dev.package.skflow.incremental=false"]
    assert "Compiling skflow" in build([*install, *apart], cwd=folder, folder=folder).stderr
    shutil.rmtree(source)
    return folder / "bin" / "skflow"


def test_the_installed_crate_sets_up_a_repository_and_answers_an_issue(
    aimock: StartAimock, github: Emulator, tmp_path: Path
) -> None:
    skflow = Skflow(install_from_crate(tmp_path), cwd=tmp_path / "app", home=tmp_path)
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
