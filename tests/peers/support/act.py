"""`act` running workflows directly on this host, from a throw-away repository."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from support.git import Files, commit_files, git
from support.locations import CHECKOUT, SUPPORT
from support.process import LOOPBACK, Environment, Finished, clean_environment, free_port, run
from support.rest import Json

# What the action may read at run time. The rest of the checkout would crowd the test's own files.
ACTION_FILES = ("action.yml", "action", "scripts", "Cargo.toml")

# The real ones are published only as repositories on GitHub, which the tests cannot reach.
# These use the same client library, held in package.json at versions that act's server accepts.
_ARTIFACT_ACTIONS = {
    "actions/upload-artifact": SUPPORT / "artifact_actions" / "upload",
    "actions/download-artifact": SUPPORT / "artifact_actions" / "download",
}
_RUNNERS = ("ubuntu-latest", "ubuntu-24.04", "ubuntu-26.04", "ubuntu-24.04-arm")
_KEYS_ACT_REJECTS = re.compile(r"^ *(queue|cache-mode):.*\n?", re.MULTILINE)
_REMOTE_USES = re.compile(r"""uses:\s*["']?([\w.-]+/[\w.-]+)[\w./-]*@([\w./-]+)""")


def copy_action(destination: Path) -> Path:
    """Copies this checkout's action, committed yet or not, and returns `destination`."""
    listing = ("ls-files", "--cached", "--others", "--exclude-standard", "--", *ACTION_FILES)
    for name in git(CHECKOUT, "-c", f"safe.directory={CHECKOUT}", *listing).splitlines():
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, destination / name)
    return destination


class Act:
    def __init__(self, folder: Path) -> None:
        self.repository = folder / "repository"
        self.artifacts = folder / "artifacts"
        self._folder = folder

    def commit(self, files: Files, *, with_action: bool = True) -> str:
        """Commits `files` and whatever else is in the repository, and returns the SHA.

        `with_action` adds this checkout's action at the top level, for `uses: ./`.
        """
        if with_action:
            copy_action(self.repository)
        return commit_files(self.repository, files)

    def run(
        self,
        event_name: str,
        event: Json,
        *,
        workflow: str = "*",
        env: Environment | None = None,
        secrets: Mapping[str, str] | None = None,
        variables: Mapping[str, str] | None = None,
        actions: Mapping[str, Path] | None = None,
        artifacts: bool = False,
        timeout: float = 300,
    ) -> Finished:
        """Runs the files in `.github/workflows` that match `workflow` on one event.

        A `GITHUB_TOKEN` in `env` becomes the job's token, which steps see only if they ask for it.
        `actions` maps `owner/name` to a folder that serves every ref of that action.
        `artifacts` starts act's artifact server, which keeps its files in `self.artifacts`.
        """
        env = dict(env or {})
        secrets = {"GITHUB_TOKEN": str(env.pop("GITHUB_TOKEN", "unset-token")), **(secrets or {})}
        actions = {**(_ARTIFACT_ACTIONS if artifacts else {}), **(actions or {})}
        server = env.get("GITHUB_SERVER_URL", "https://github.com")
        event_path = self._folder / "event.json"
        event_path.write_text(json.dumps(event))

        command: list[str | Path] = [
            *("act", event_name, "--eventpath", event_path),
            *("--workflows", self._copy_workflows(workflow)),
            *("--actor", event.get("sender", {}).get("login", "nektos/act")),
            *_assignments("--platform", dict.fromkeys(_RUNNERS, "-self-hosted")),
            *("--container-daemon-socket", "-", "--no-cache-server"),
            *("--artifact-server-addr", LOOPBACK, "--artifact-server-port", str(free_port())),
            *(("--artifact-server-path", self.artifacts) if artifacts else ()),
            *_assignments("--env", env),
            *_assignments("--secret", secrets),
            *_assignments("--var", variables or {}),
            *_assignments("--local-repository", self._refs_in_use(server, actions)),
        ]
        home = self._folder / "home"
        home.mkdir(exist_ok=True)
        return run(command, cwd=self.repository, env=clean_environment(home), timeout=timeout)

    def _copy_workflows(self, pattern: str) -> Path:
        copies = self._folder / "workflows"
        shutil.rmtree(copies, ignore_errors=True)
        copies.mkdir()
        originals = list((self.repository / ".github" / "workflows").glob(pattern))
        assert originals, f"no workflow matches {pattern}"
        for original in originals:
            (copies / original.name).write_text(_KEYS_ACT_REJECTS.sub("", original.read_text()))
        return copies

    def _refs_in_use(self, server: str | Path, actions: Mapping[str, Path]) -> dict[str, Path]:
        """act replaces only an exact `owner/name@ref`, so find the refs that the files pin."""
        return {
            f"{server}/{name}@{ref}": actions[name]
            for folder in (self.repository, *actions.values())
            for path in folder.rglob("*.y*ml")
            for name, ref in _REMOTE_USES.findall(path.read_text(errors="replace"))
            if name in actions
        }


def _assignments(flag: str, values: Environment) -> Iterator[str]:
    return (f"{flag}={name}={value}" for name, value in values.items())
