"""The throw-away repository, its two actors, and the writes that many probes share.

The job's token acts as skflow would. A personal token acts as the maintainer, since skflow takes no
approval from a bot and a bot's events start no workflow.
"""

import os
import time
from base64 import b64decode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

from trial.client import Client, Json

BOT = "github-actions[bot]"
MARK = "-throwaway"
HOW_TO_GET_A_TOKEN = (
    "Make a fine-grained personal token for this repository alone, with write access to actions, "
    "administration, contents, issues, pull requests and workflows, and store it as the secret "
    "TRIAL_TOKEN."
)

type Files = Mapping[str, str]


class NotReadyError(Exception):
    """The trial does not start, for a reason that a person must see to."""


def variable(name: str) -> str:
    value = os.environ.get(name)
    if not value:
        raise NotReadyError(f"{name} is not set. Start the trial through its workflow.")
    return value


@dataclass(frozen=True)
class Repository:
    job: Client
    maintainer: Client
    maintainer_login: str
    default_branch: str
    server_url: str
    # In the names of branches and labels, so that no two attempts collide.
    tag: str
    # On any other server a probe can fail, but it cannot show what GitHub does.
    is_github: bool

    @classmethod
    def of_this_job(cls) -> Self:
        """The only way to a client, so nothing is sent for a repository without the mark."""
        name = variable("GITHUB_REPOSITORY")
        if not name.endswith(MARK):
            raise NotReadyError(
                f"The trial disables workflows, commits to the default branch and opens issues, so "
                f"it runs only in a repository whose name ends in {MARK}. This is {name}."
            )
        personal_token = os.environ.get("TRIAL_TOKEN", "").strip()
        if not personal_token:
            raise NotReadyError(f"The trial needs a maintainer to act as. {HOW_TO_GET_A_TOKEN}")
        api_url = variable("GITHUB_API_URL")
        graphql_url = variable("GITHUB_GRAPHQL_URL")
        maintainer = Client(api_url, graphql_url, name, personal_token)
        return cls(
            job=Client(api_url, graphql_url, name, variable("GITHUB_TOKEN")),
            maintainer=maintainer,
            maintainer_login=maintainer.user()["login"],
            default_branch=maintainer.get("")["default_branch"],
            server_url=variable("GITHUB_SERVER_URL"),
            tag=f"{variable('GITHUB_RUN_ID')}-{variable('GITHUB_RUN_ATTEMPT')}",
            is_github=api_url == "https://api.github.com",
        )

    def pause(self) -> None:
        """Keeps under GitHub's limit on writes, and lets its lists catch up."""
        time.sleep(5 if self.is_github else 0.01)

    def wait_for[T](self, look: Callable[[], T | None], minutes: int = 3) -> T | None:
        """What `look` finds, or None if it finds nothing in that time."""
        deadline = time.monotonic() + (minutes * 60 if self.is_github else 0.5)
        while (found := look()) is None and time.monotonic() < deadline:
            self.pause()
        return found

    def head(self, branch: str | None = None) -> str:
        reference = self.maintainer.get(f"/git/ref/heads/{branch or self.default_branch}")
        return str(reference["object"]["sha"])

    def tree_of(self, commit: str) -> str:
        return str(self.maintainer.get(f"/git/commits/{commit}")["tree"]["sha"])

    def read(self, path: str, commit: str) -> str:
        return b64decode(self.maintainer.get(f"/contents/{path}?ref={commit}")["content"]).decode()

    def commit(self, by: Client, files: Files, *parents: str) -> str:
        """The last parent's tree with `files` laid over it. No branch points to it yet."""
        parents = parents or (self.head(),)
        entries = [
            {"path": path, "mode": "100644", "type": "blob", "content": text}
            for path, text in files.items()
        ]
        tree = by.post("/git/trees", {"base_tree": self.tree_of(parents[-1]), "tree": entries})
        commit = {"message": "Write for the trial", "tree": tree["sha"], "parents": parents}
        return str(by.post("/git/commits", commit)["sha"])

    def branch(self, by: Client, name: str, commit: str) -> str:
        """Makes a branch for this attempt, and gives its whole name."""
        branch = f"trial/{self.tag}/{name}"
        by.post("/git/refs", {"ref": f"refs/heads/{branch}", "sha": commit})
        return branch

    def move(self, by: Client, branch: str, commit: str, *, force: bool = False) -> None:
        by.send("PATCH", f"/git/refs/heads/{branch}", {"sha": commit, "force": force})

    def open_pull(self, by: Client, branch: str, base: str | None = None) -> Json:
        pull = {"title": branch, "head": branch, "base": base or self.default_branch}
        return dict(by.post("/pulls", pull))

    def propose(self, by: Client, name: str, files: Files) -> Json:
        """A commit, its branch and its pull request, with no pause between them."""
        return self.open_pull(by, self.branch(by, name, self.commit(by, files)))

    def open_issue(self, by: Client, title: str, body: str = "") -> Json:
        return dict(by.post("/issues", {"title": f"{title} ({self.tag})", "body": body}))
