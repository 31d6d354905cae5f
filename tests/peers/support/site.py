"""A repository on the emulator, the git server that the emulator lacks, and jobs that use both."""

import json
from base64 import b64decode
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from support.emulator import OWNER, Emulator
from support.git import Files, git
from support.process import Environment, Finished, clean_environment, run
from support.rest import Json
from support.skflow import Skflow

STATES = ("UNDERSTANDING", "PLANNING", "READY_TO_CODE")
THREAD_MARKER = "<!-- AI_MULTI_AGENT_THREAD v1 -->"


@dataclass(frozen=True)
class Site:
    github: Emulator
    skflow: Skflow
    folder: Path
    # The objects that `origin` has.
    _stored: set[str] = field(default_factory=set)

    @property
    def origin(self) -> Path:
        return self.folder / f"{self.github.repo().full_name}.git"

    def env(self) -> dict[str, str]:
        # Without GraphQL, the emulator tells the right login only for a user's token.
        token = self.github.tokens[OWNER]
        server = self.folder.as_uri()
        return self.github.env() | {"GITHUB_TOKEN": token, "GITHUB_SERVER_URL": server}

    def start(self, files: Files, executable: Collection[str] = ()) -> str:
        """Makes `main` one commit that holds only `files`, and returns its SHA."""
        api = self.github.repo().api
        first = {"message": "Start", "tree": self.tree(files, executable), "parents": []}
        sha: str = api.post("/git/commits", first)["sha"]
        api.request("PATCH", "/git/refs/heads/main", {"sha": sha, "force": True})
        return sha

    def tree(self, files: Files, executable: Collection[str] = ()) -> str:
        modes = dict.fromkeys(files, "100644") | dict.fromkeys(executable, "100755")
        entries = [
            {"path": path, "mode": modes[path], "type": "blob", "content": text}
            for path, text in files.items()
        ]
        return str(self.github.repo().api.post("/git/trees", {"tree": entries})["sha"])

    def job(self, name: str, event: Json, *arguments: str, env: Environment) -> Finished:
        """Runs skflow on an event as a runner would, in a job without a checkout."""
        self.mirror()
        payload = self.folder / "event.json"
        payload.write_text(json.dumps(event))
        runner = {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": payload}
        return self.skflow(*arguments, env={**self.env(), **runner, **env})

    def thread(self, number: int) -> Json:
        """skflow's comment on an issue, which must be its only one."""
        comments = self.github.repo().comments(number)
        (thread,) = (comment for comment in comments if comment["user"]["login"] == OWNER)
        assert thread["body"].startswith(THREAD_MARKER)
        return thread

    def mirror(self) -> None:
        """Rebuilds each of the emulator's branches in `origin`, under the same commit ids."""
        git(self.folder, "init", "--bare", "--initial-branch=main", str(self.origin))
        git(self.origin, "config", "uploadpack.allowFilter", "true")
        updates = ""
        for branch in self.github.repo().api.get_all("/branches"):
            head = self._copy_commit(branch["commit"]["sha"])
            updates += f"update refs/heads/{branch['name']} {head}\n"
        command = ["git", "update-ref", "--stdin"]
        run(command, cwd=self.origin, env=clean_environment(self.folder), stdin=updates).expect(0)

    def _copy_commit(self, sha: str) -> str:
        if sha in self._stored:
            return sha
        commit = self.github.repo().api.get(f"/git/commits/{sha}")
        headers = [
            f"tree {self._copy_tree(commit['tree']['sha'])}",
            *(f"parent {self._copy_commit(parent['sha'])}" for parent in commit["parents"]),
            *(f"{role} {_identity(commit[role])}" for role in ("author", "committer")),
        ]
        text = "\n".join([*headers, "", commit["message"].removesuffix("\n"), ""])
        return self._store(sha, text, "hash-object", "-w", "--stdin", "-t", "commit")

    def _copy_tree(self, sha: str) -> str:
        copy = {"tree": self._copy_tree, "blob": self._copy_blob}
        listing = ""
        for entry in self.github.repo().api.get(f"/git/trees/{sha}")["tree"]:
            if entry["sha"] not in self._stored:
                copy[entry["type"]](entry["sha"])
            listing += "{mode} {type} {sha}\t{path}\0".format_map(entry)
        return self._store(sha, listing, "mktree", "-z")

    def _copy_blob(self, sha: str) -> str:
        content = b64decode(self.github.repo().api.get(f"/git/blobs/{sha}")["content"])
        (self.folder / "blob").write_bytes(content)
        return self._store(sha, "", "hash-object", "-w", "--no-filters", str(self.folder / "blob"))

    def _store(self, sha: str, text: str, *command: str) -> str:
        env = clean_environment(self.folder)
        stored = run(["git", *command], cwd=self.origin, env=env, stdin=text).expect(0)
        assert stored.stdout.strip() == sha, f"git gives this object another id:\n{text}"
        self._stored.add(sha)
        return sha


def _identity(person: Json) -> str:
    seconds = int(datetime.fromisoformat(person["date"]).timestamp())
    return f"{person['name']} <{person['email']}> {seconds} +0000"
