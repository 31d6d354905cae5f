"""Trees, branches and fetches."""

import os
import subprocess
import tempfile
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from trial.client import RequestError
from trial.repository import Repository
from trial.table import Assumption, RefutedError, UnsettledError, expect

# What skflow takes for GitHub's refusal of a write.
REFUSALS = (403, 404, 409, 422)
WORKFLOW = {
    ".github/workflows/trial-unused.yml": (
        "on: workflow_dispatch\njobs: {unused: {runs-on: ubuntu-latest, steps: [{run: 'true'}]}}\n"
    )
}


@dataclass(frozen=True)
class Clone:
    """A bare repository that fetches as skflow's does."""

    folder: str
    env: dict[str, str]

    def git(self, *arguments: str) -> str:
        command = ["git", f"--git-dir={self.folder}", *arguments]
        ran = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=300)
        expect(ran.returncode == 0, f"git {' '.join(arguments)}: {ran.stderr}")
        return ran.stdout

    def fetch(self, wanted: str, *options: str) -> set[str]:
        """Gives the ids of all blobs that are here afterwards."""
        self.git("fetch", "--quiet", "--no-tags", *options, "origin", wanted)
        listed = self.git("cat-file", "--batch-all-objects", "--batch-check").splitlines()
        return {name for name, kind, _ in map(str.split, listed) if kind == "blob"}


@contextmanager
def empty_clone(repository: Repository) -> Iterator[Clone]:
    login = b64encode(f"x-access-token:{repository.job.token}".encode()).decode()
    settings = {
        "remote.origin.url": f"{repository.server_url}/{repository.job.repository}.git",
        "remote.origin.promisor": "true",
        "remote.origin.partialclonefilter": "blob:none",
        "protocol.version": "2",
        "fetch.negotiationAlgorithm": "noop",
        "maintenance.auto": "false",
        "http.extraHeader": f"Authorization: Basic {login}",
    }
    env = os.environ | {"GIT_CONFIG_COUNT": str(len(settings)), "GIT_TERMINAL_PROMPT": "0"}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    with tempfile.TemporaryDirectory() as folder:
        clone = Clone(folder, env)
        clone.git("init", "--bare", "--object-format=sha1")
        yield clone


def empty_file(repository: Repository) -> str:
    # An old file is emptied too, which GitHub might take for "no change".
    files = {"trial-empty": "", "shop/cart.py": ""}
    commit = repository.commit(repository.job, files)
    for path in files:
        found = repository.job.find(f"/contents/{path}?ref={commit}")
        expect(found is not None, f"The commit has no {path}.")
        expect(found["size"] == 0, f"{path} has {found['size']} bytes.")
    return "A new file and an emptied one are both in the commit, with 0 bytes."


def exact_content(repository: Repository) -> str:
    text = "\ufeffone\r\ntwo\nthree é 漢 😀\r"
    commit = repository.commit(repository.job, {"trial-exact.txt": text})
    kept = repository.read("trial-exact.txt", commit)
    return expect(kept == text, f"{text!a} came back as {kept!a}.")


def blob_filter(repository: Repository) -> str:
    files = {"trial-small": "s", "trial-large": "l" * 2_000, "trial-named": "n" * 2_000}
    commit = repository.commit(repository.job, files)
    repository.branch(repository.job, "filter", commit)
    with empty_clone(repository) as clone:
        blobs = clone.fetch(commit, "--depth=1", "--filter=blob:none")
        expect(not blobs, f"blob:none brought {len(blobs)} blobs.")
        small, large, named = (clone.git("rev-parse", f"{commit}:{it}").strip() for it in files)
        blobs = clone.fetch(named, "--filter=blob:none", "--no-write-fetch-head")
        expect(blobs == {named}, f"Asking for one blob by its id brought {len(blobs)}.")
        blobs = clone.fetch(commit, "--depth=1", "--filter=blob:limit=1001")
        expect(small in blobs, "blob:limit left out a small blob.")
        expect(large not in blobs, "blob:limit brought a large blob.")
    return "blob:none brought no blob, an id that one, and blob:limit the small but not the large."


def replaced_head(repository: Repository) -> str:
    job = repository.job
    pull = repository.propose(job, "replaced", {"trial-replaced": f"old {repository.tag}"})
    new = repository.commit(job, {"trial-replaced": "new"})
    repository.move(job, pull["head"]["ref"], new, force=True)
    repository.pause()
    with empty_clone(repository) as clone:
        clone.fetch(pull["head"]["sha"], "--depth=1", "--filter=blob:none")
    return "The old head was fetched by its id just after the push. For how long is not shown."


def workflow_refused(repository: Repository) -> str:
    try:
        repository.branch(repository.job, "workflow", repository.commit(repository.job, WORKFLOW))
    except RequestError as refusal:
        return expect(refusal.status in REFUSALS, str(refusal))
    raise RefutedError("The job's token made a branch with a new workflow.")


def merged_workflow(repository: Repository) -> str:
    job = repository.job
    base = repository.commit(repository.maintainer, WORKFLOW)
    repository.branch(repository.maintainer, "merge-base", base)
    work = {"trial-merged": "work"}
    head = repository.commit(job, work)
    branch = repository.branch(job, "merge", head)
    try:
        repository.move(job, branch, repository.commit(job, work, head, base))
    except RequestError as refusal:
        return expect(refusal.status in REFUSALS, f"It is refused. {refusal}")
    return expect(repository.head(branch) != head, "GitHub answered that it took the merge.")


def ruleset_protects(repository: Repository) -> str:
    branch = repository.branch(repository.job, "ruleset", repository.head())

    def is_protected() -> bool:
        return bool(repository.job.get(f"/branches/{branch}")["protected"])

    expect(not is_protected(), "The branch is called protected before it has any rule.")
    ruleset = {
        "name": branch,
        "target": "branch",
        "enforcement": "active",
        "conditions": {"ref_name": {"include": [f"refs/heads/{branch}"], "exclude": []}},
        "rules": [{"type": "non_fast_forward"}],
    }
    try:
        made = repository.maintainer.post("/rulesets", ruleset)
    except RequestError as refusal:
        if refusal.status != 403:
            raise
        raise UnsettledError(
            f"Rulesets need a public copy or a paid plan. Run this job with either. {refusal}"
        ) from None
    try:
        is_seen = repository.wait_for(lambda: is_protected() or None, minutes=1) is not None
    finally:
        repository.maintainer.send("DELETE", f"/rulesets/{made['id']}")
    return expect(is_seen, f"Under a ruleset alone, protected is {str(is_seen).lower()}.")


ASSUMPTIONS = [
    Assumption(
        "A tree's entry with empty `content` makes an empty file.",
        "Committing a file such as `__init__.py`",
        empty_file,
    ),
    Assumption(
        "Inline `content` keeps its line ends, byte order mark and characters.",
        "Committing exactly the files that were tested",
        exact_content,
    ),
    Assumption(
        "The git server honours `blob:none` and `blob:limit`, and hands out a blob by its id.",
        "Reading a large repository without a checkout",
        blob_filter,
    ),
    Assumption(
        "A pull request's head can still be fetched after a force push has replaced it.",
        "Telling a later review which files have changed",
        replaced_head,
    ),
    Assumption(
        "The job's token cannot write a workflow, and is told so with 403, 404, 409 or 422.",
        "The second barrier around `.github/workflows`, after skflow's own",
        workflow_refused,
    ),
    Assumption(
        "A merge that brings in the base's changed workflow is taken, or refused in the same way.",
        "Resolving a conflict, or else telling a person to",
        merged_workflow,
    ),
    Assumption(
        "A branch's `protected` covers rulesets too.",
        "Never committing to a protected branch of somebody's pull request",
        ruleset_protects,
    ),
]
