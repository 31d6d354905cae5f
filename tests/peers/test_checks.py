"""The example workflows for dev checks, run by `act` against the emulator."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.act import Act, copy_action
from support.emulator import OWNER, WRITER, Emulator
from support.git import git
from support.locations import CHECKOUT
from support.process import Finished, wait_until
from support.rest import Json
from support.skflow import Skflow

EXAMPLES = CHECKOUT / "examples" / "workflows"
CHECKS, REPORT, TARGET = "ai-agent-dev.yml", "ai-agent-dev-report.yml", "ai-agent-dev-target.yml"

TEST = """\
import { strictEqual } from "node:assert";
import { total } from "./cart.mjs";
strictEqual(total(10, 3), 30);
"""
BROKEN = {"cart.mjs": "export const total = (price, count) => price + count;\n"}
FIXED = {"cart.mjs": "export const total = (price, count) => price * count;\n"}
OWN_CHECKS = """\
Tests: node cart.test.mjs
No token: test -z "$(env | grep -E '^[A-Z_]*(GITHUB|RUNTIME)_TOKEN=.')"
"""


def offline(name: str, binary: Path) -> str:
    """An example without the steps that download toolchains, and with checks that need none."""
    text = (EXAMPLES / name).read_text()
    text = re.sub(r"^      - uses: \S*setup\S*.*\n(?:        .*\n)*", "", text, flags=re.MULTILINE)
    # act serves a checkout from the local folder only if the step names no ref.
    text = re.sub(r"^ +ref: .*\n", "", text, flags=re.MULTILINE)
    checks = "".join(f"            {line}\n" for line in OWN_CHECKS.splitlines())
    text = re.sub(r"(?<=checks: \|\n)(?:            .*\n)+", lambda _: checks, text)
    return re.sub(r"^( +)mode: ", rf"\1binary: {binary}\n\1mode: ", text, flags=re.MULTILINE)


@dataclass
class PullRequest:
    act: Act
    github: Emulator
    folder: Path
    number: int = 0

    def push(self, files: dict[str, str]) -> Json:
        """Commits to the branch, on the emulator and for act, and returns the event."""
        self.act.commit(files, with_action=False)
        repo = self.github.repo(by=WRITER)
        for path, text in files.items():
            parent = repo.api.get("/git/ref/heads/fix")["object"]["sha"]
            entry = {"path": path, "mode": "100644", "type": "blob", "content": text}
            tree = repo.api.post("/git/trees", {"tree": [entry]})["sha"]
            commit = {"message": "Change the total", "tree": tree, "parents": [parent]}
            sha = repo.api.post("/git/commits", commit)["sha"]
            repo.api.request("PATCH", "/git/refs/heads/fix", {"sha": sha})
        if not self.number:
            opened = repo.api.post("/pulls", {"title": "Totals", "head": "fix", "base": "main"})
            self.number = opened["number"]
        pull = repo.api.get(f"/pulls/{self.number}")
        # act takes this for the default branch's commit, which the report job then fetches.
        pull["base"]["sha"] = git(self.act.repository, "rev-parse", "HEAD")
        return {
            "action": "synchronize",
            "pull_request": pull,
            "repository": repo.api.get(""),
            "sender": pull["user"],
        }

    def run(self, name: str, event: Json, workflow: str) -> Finished:
        server = self.folder / "server"
        origin = server / f"{self.github.repo().full_name}.git"
        git(self.act.repository, "init", "--bare", "--initial-branch=main", str(origin))
        git(self.act.repository, "push", str(origin), "main")
        # git ignores a file URL's host, and the artifact client needs one that it knows as local.
        env = self.github.env() | {"GITHUB_SERVER_URL": f"file://git.localhost{server}"}
        # Without GraphQL, the emulator tells the right login only for a user's token.
        env["GITHUB_TOKEN"] = self.github.tokens[OWNER]
        actions = {"org/skflow-action": copy_action(self.folder / "action")}
        finished = self.act.run(
            name, event, workflow=workflow, env=env, actions=actions, artifacts=True
        )
        print(finished.output)  # pytest shows it only when a test fails
        return finished

    def check_on_target(self, event: Json) -> int:
        return self.run("pull_request_target", event, TARGET).code

    def check_then_report(self, event: Json) -> int:
        code = self.run("pull_request", event, CHECKS).code
        head = event["pull_request"]["head"]
        completed = {
            "id": 1,
            "name": "AI agent dev checks",
            "event": "pull_request",
            "run_attempt": 1,
            "conclusion": "failure" if code else "success",
            "html_url": "https://github.example/actions/runs/1",
            "head_sha": head["sha"],
            "head_branch": head["ref"],
            "head_repository": head["repo"],
            "pull_requests": [],
        }
        payload = {key: event[key] for key in ("repository", "sender")}
        payload |= {"action": "completed", "workflow_run": completed}
        self.run("workflow_run", payload, REPORT).expect(0)
        return code


@pytest.fixture
def pull(act: Act, github: Emulator, skflow_bin: Path, tmp_path: Path) -> PullRequest:
    workflows = {
        f".github/workflows/{name}": offline(name, skflow_bin) for name in (CHECKS, REPORT, TARGET)
    }
    act.commit(workflows | {"cart.test.mjs": TEST}, with_action=False)
    api = github.repo().api
    main = api.get("/git/ref/heads/main")["object"]["sha"]
    api.post("/git/refs", {"ref": "refs/heads/fix", "sha": main})
    return PullRequest(act, github, tmp_path)


@pytest.mark.parametrize("set_up", ["check_then_report", "check_on_target"])
def test_a_failure_is_explained_and_a_fix_updates_the_comment(
    pull: PullRequest, github: Emulator, set_up: str
) -> None:
    check, repo = getattr(pull, set_up), github.repo()

    assert check(pull.push(BROKEN)) == 1
    (failed,) = repo.comments(pull.number)
    assert "13 !== 30" in failed["body"]
    assert "| No token | ✅ passed |" in failed["body"]
    assert repo.labels(pull.number) == ["agent:needs_human"]

    assert check(pull.push(FIXED)) == 0
    (passed,) = repo.comments(pull.number)
    assert passed["id"] == failed["id"]
    assert "2 checks passed" in passed["body"]
    assert repo.labels(pull.number) == ["agent:DEV_CHECKS"]


def test_a_daemon_with_a_session_and_a_title_ends_with_its_check(
    skflow: Skflow, tmp_path: Path
) -> None:
    # The title is written over the environment, as nginx and PostgreSQL do it.
    (tmp_path / "daemon.pl").write_text(
        '$0 = "title" . " " x 9000; open F, ">pid"; print F $$; close F; sleep 100;'
    )
    start = "setsid perl daemon.pl &>/dev/null & until [ -s pid ]; do sleep 0.02; done"

    skflow("checks", f"Daemon: {start}").expect(0)

    def has_ended() -> bool:
        try:
            return ") Z " in Path(f"/proc/{(tmp_path / 'pid').read_text()}/stat").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return True

    wait_until(has_ended, "the daemon's end")
