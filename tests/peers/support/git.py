"""Throw-away git repositories."""

from collections.abc import Mapping
from pathlib import Path

from support.process import clean_environment, run

type Files = Mapping[str, str]


def git(repository: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    env = clean_environment(repository, {"GIT_CONFIG_NOSYSTEM": "1"})
    return run(["git", *identity, *arguments], cwd=repository, env=env).expect(0).stdout.strip()


def write_files(folder: Path, files: Files) -> None:
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def commit_files(repository: Path, files: Files) -> str:
    """Writes `files`, commits the whole folder (a new repository if need be), returns the SHA."""
    repository.mkdir(parents=True, exist_ok=True)
    if not (repository / ".git").exists():
        git(repository, "init", "--initial-branch=main")
    write_files(repository, files)
    git(repository, "add", "--all")
    git(repository, "commit", "--allow-empty", "--message=Add files")
    return git(repository, "rev-parse", "HEAD")
