"""The live trial, against the emulator. That shows that the trial works, and nothing of GitHub."""

import itertools
import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pytest
import yaml
from test_workflows import lint

from support import graphql, mermaid, openapi
from support.act import Act
from support.emulator import BOT
from support.git import git, write_files
from support.locations import CHECKOUT
from support.machine import BWRAP, PYTHON
from support.process import Environment, Finished, clean_environment, run
from support.relay import Answerer, Reply, Request
from support.rest import Json
from support.skflow import Skflow
from support.supplement import json_reply
from support.throwaway import (
    DONE,
    MAINTAINER,
    SIGNATURE,
    Fault,
    Throwaway,
    changed,
    no_fault,
    start_throwaway,
    with_body,
)

WORKFLOW = CHECKOUT / ".github/workflows/trial.yml"
OPEN = "not settled"
FAILED = "FAILED"
ONLY_GITHUB = "only GitHub can settle it"
FOR_A_PERSON = {"signed-images", "largest-diagram", "crlf-suggestion"}
STEPS = ["plan", "code", "repair", "hand-over", "review", "follow-up", "finish"]
SANDBOX = ["sandbox-install", "sandbox-isolation", "sandbox-evidence"]

_run_ids = itertools.count(100)


@dataclass(frozen=True)
class Row:
    verdict: str
    observed: str

    def has_passed(self) -> bool:
        return self.verdict == OPEN and ONLY_GITHUB in self.observed


def rows_in(summary: str) -> list[tuple[str, Row]]:
    cells = re.findall(
        r"\| ([\w-]+) \| .* \| \*\*(.*)\*\* \| (.*) \| .* \|$", summary, re.MULTILINE
    )
    return [(name, Row(verdict, observed)) for name, verdict, observed in cells]


@dataclass
class Job:
    """One job of the workflow, without act."""

    throwaway: Throwaway
    folder: Path

    @property
    def programs(self) -> Path:
        return self.folder / "programs"

    def run(self, *arguments: str | Path, env: Environment | None = None) -> Finished:
        (self.folder / "temp").mkdir(exist_ok=True)
        (self.folder / "summary").write_text("")
        runner = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_RUN_ID": str(next(_run_ids)),
            "GITHUB_STEP_SUMMARY": self.folder / "summary",
            "PATH": f"{self.programs}:/usr/bin:/bin",
            "RUNNER_TEMP": self.folder / "temp",
            "TRIAL_RUNNER": "this machine",
            "TRIAL_TOKEN": self.throwaway.site.github.tokens[MAINTAINER],
        }
        variables = clean_environment(
            self.folder, {**self.throwaway.env(), **runner, **(env or {})}
        )
        finished = run([PYTHON, "-m", "trial", *arguments], cwd=CHECKOUT, env=variables)
        print(finished.output)
        for secret in (SIGNATURE, *self.throwaway.site.github.tokens.values()):
            assert secret not in finished.output + (self.folder / "summary").read_text()
        return finished

    def rows(self) -> dict[str, Row]:
        return dict(rows_in((self.folder / "summary").read_text()))

    def probe(self, name: str, exit_code: int = 0) -> Row:
        self.run("probes", "--only", name).expect(exit_code)
        return self.rows()[name]

    def story(self, exit_code: int, env: Environment | None = None) -> dict[str, Row]:
        self.run("story", self.throwaway.site.skflow.binary, env=env).expect(exit_code)
        return self.rows()

    def has_program(self, name: str, script: str) -> None:
        write_files(self.programs, {name: f"#!/bin/bash\n{script}\n"})
        (self.programs / name).chmod(0o755)


def copy_of_this_repository(folder: Path, binary: Path) -> AbstractContextManager[Throwaway]:
    workflows = (CHECKOUT / ".github/workflows").iterdir()
    files = {f".github/workflows/{path.name}": path.read_text() for path in workflows}
    return start_throwaway(folder, Skflow(binary, folder, folder), files)


@pytest.fixture(scope="module")
def prepared(skflow_bin: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Throwaway]:
    """Shared, as a repository is by the attempts at the trial."""
    with copy_of_this_repository(tmp_path_factory.mktemp("github"), skflow_bin) as throwaway:
        Job(throwaway, tmp_path_factory.mktemp("job")).run("prepare").expect(0)
        yield throwaway


@pytest.fixture
def job(prepared: Throwaway, tmp_path: Path) -> Job:
    prepared.fault = no_fault
    prepared.api.requests.clear()
    return Job(prepared, tmp_path)


def test_the_workflow_passes_under_act_and_claims_nothing_of_github(
    act: Act, skflow_bin: Path, tmp_path: Path
) -> None:
    shutil.copytree(CHECKOUT / "trial", act.repository / "trial")
    act.commit({".github/workflows/trial.yml": WORKFLOW.read_text()})
    # The binary is built already.
    build = f'source action/common.sh; mkdir dist; ln -s {skflow_bin} "dist/$(binary_name)"'
    (act.repository / "scripts/build.sh").write_text(f"#!/bin/bash\n{build}\n")

    with copy_of_this_repository(tmp_path, skflow_bin) as throwaway:
        job = Job(throwaway, tmp_path)
        job.has_program("rustup", "")
        job.has_program("bwrap", f'exec {BWRAP} "$@"')
        (job.programs / "python3").symlink_to(PYTHON.resolve())
        finished = act.run(
            "workflow_dispatch",
            {"sender": {"login": MAINTAINER}},
            env=throwaway.env() | {"PATH": f"{job.programs}:/usr/bin:/bin"},
            secrets={"TRIAL_TOKEN": throwaway.site.github.tokens[MAINTAINER]},
        )
        print(finished.expect(0).output)

        rows = rows_in(finished.output)
        assert {name for name, row in rows if not row.has_passed()} == FOR_A_PERSON
        assert {row.verdict for _, row in rows} == {OPEN}
        assert sorted(name for name, _ in rows) == sorted(
            [*FAULTS, *FOR_A_PERSON, *(STEPS + SANDBOX) * 3]
        )
        throwaway.site.mirror()
        pulls = [it for it in throwaway.rest.get_all("/pulls") if "cody/" in it["head"]["ref"]]
        assert [pull["draft"] for pull in pulls] == [False] * 3
        for branch in (pull["head"]["ref"] for pull in pulls):
            assert git(throwaway.site.origin, "rev-list", "--count", f"main..{branch}") == "3"
        assert throwaway.rulesets == {}
        assert_github_describes(throwaway.api.requests)
        # GitHub allows the job's token 1,000 requests an hour, and 500 that create something.
        token = throwaway.site.github.tokens[BOT]
        sent = [it for it in throwaway.api.requests if token in it.headers["Authorization"]]
        writes = [it for it in sent if it.method != "GET" and it.target != "/graphql"]
        assert len(sent) < 900
        assert len(writes) < 400
        (issue,) = (it for it in throwaway.rest.get_all("/issues") if "diagram" in it["title"])
        (drawn,) = mermaid.judge([issue["body"].removeprefix("```mermaid\n").removesuffix("\n```")])
        assert isinstance(drawn, mermaid.Flowchart)
        assert len(drawn.edges) == 500
        assert 49_000 < len(issue["body"]) < 50_000


def assert_github_describes(requests: list[Request]) -> None:
    """The stand-ins would take requests that GitHub does not."""
    queries = {it.json()["query"] for it in requests if it.target == "/graphql"}
    assert not any(graphql.faults([{"query": query} for query in queries]))
    kinds = {
        (it.method, re.sub(r"[0-9a-f]{40}|\d+", "", it.target), re.sub(rb"\W|\d", b"", it.body)): it
        for it in requests
        if it.target != "/graphql" and it.headers["User-Agent"] == "skflow-trial"
    }
    assert "repos/create-repo-ruleset" in {openapi.check(request) for request in kinds.values()}


def at(route: str, fault: Fault) -> Fault:
    """Only where the pattern is found in a request's method, target and body."""

    def answer(request: Request, proper: Answerer) -> Reply:
        text = f"{request.method} {unquote(request.target)} {request.body.decode(errors='replace')}"
        return fault(request, proper) if re.search(route, text) else proper(request)

    return answer


def refusing(status: int, message: str = "Refused") -> Fault:
    return lambda _request, _proper: json_reply(status, {"message": message})


def ignoring(_request: Request, _proper: Answerer) -> Reply:
    return DONE


def replying(change: Callable[[Any], Any]) -> Fault:
    return lambda request, proper: changed(proper(request), change)


def garbling(old: str, new: str) -> Fault:
    """In the JSON of the request."""
    return lambda request, proper: proper(
        with_body(request, json.loads(request.body.decode().replace(old, new)))
    )


def misreporting(pattern: str, new: str) -> Fault:
    """In the JSON of the reply."""
    return replying(lambda reply: json.loads(re.sub(pattern, new, json.dumps(reply))))


def without_runs(reply: Json) -> Json:
    return reply | {"workflow_runs": []}


def without_filters(request: Request, proper: Answerer) -> Reply:
    status, headers, content = proper(request)
    return status, headers, content.replace(b" filter", b" unused")


def refusing_a_repeat() -> Fault:
    seen = set()

    def answer(request: Request, proper: Answerer) -> Reply:
        if request.body in seen:
            return json_reply(200, {"data": None, "errors": [{"message": "It is one already"}]})
        seen.add(request.body)
        return proper(request)

    return answer


# For each probe, a server that breaks its assumption, and what the row must then say.
FAULTS: dict[str, tuple[Fault, str]] = {
    "parallel-labels": (at("DELETE .*/trial:d", ignoring), "Round 2 left"),
    "label-time": (
        at("witness.yml/runs", misreporting(r"updated=\d+", "updated=2001")),
        "The event says 2001",
    ),
    "edit-time": (at("lastEditedAt", misreporting('"2[^"]*"', "null")), "null right after"),
    "bot-as-creator": (at("creator=", replying(lambda _: [])), "never came into the list"),
    "own-login": (at("viewer", misreporting(r"\[bot\]", "")), "says github-actions,"),
    "listed-writers": (at(r"collaborators\?", refusing(403)), "403"),
    "permissions": (
        at(r"bot\]/permission", lambda *_: json_reply(200, {"permission": "write"})),
        "the bot's write",
    ),
    "longest-comment": (at("POST .*/comments", garbling("<!-- trial -->", "")), "65522 came back"),
    "empty-file": (at("git/trees", garbling('"content": ""', '"content": " "')), "has 1 bytes"),
    "exact-content": (at("git/trees", garbling(r"\r\n", r"\n")), "came back as"),
    "blob-filter": (at("info/refs", without_filters), "blob:none brought"),
    "replaced-head": (at("POST .*git-upload-pack", refusing(404)), "git fetch"),
    "workflow-refused": (at("git/trees", garbling(".github", "other")), "made a branch"),
    "merged-workflow": (at("PATCH .*git/refs", refusing(500)), "500"),
    "ruleset-protects": (at("/branches/", misreporting("true", "false")), "protected is false"),
    "pull-after-ref": (at("POST .*/pulls ", refusing(422)), "422"),
    "repeated-mutations": (at("mutation", refusing_a_repeat()), "It is one already"),
    "own-verdict": (at("/reviews", garbling("REQUEST_CHANGES", "COMMENT")), "requested changes"),
    "line-outside-diff": (at("/reviews", garbling('"line": 100', '"line": 1')), "was accepted"),
    "longest-finding": (at("POST .*/reviews", refusing(422)), "422"),
    "outdated-line": (at("/comments", misreporting('"line": null', '"line": 2')), "is 2 now"),
    "run-awaits-approval": (
        at("actions/runs", misreporting("action_required", "failure")),
        "completed, failure",
    ),
    "event-after-approval": (at("witness.yml/runs", replying(without_runs)), "no event followed"),
    "names-are-patterns": (at("names.yml/runs", replying(without_runs)), "did not match"),
    "review-in-conflict": (at("witness.yml/runs", replying(without_runs)), "started no run"),
    "queue": (at("actions/runs", misreporting('"success"', '"cancelled"')), "ended in cancelled"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_probe_fails_where_its_assumption_is_false(name: str, job: Job) -> None:
    job.throwaway.fault, words = FAULTS[name]

    row = job.probe(name, exit_code=1)

    assert row.verdict == FAILED
    assert words in row.observed


def test_an_image_that_a_person_attached_is_fetched_by_its_signed_address(job: Job) -> None:
    assert "drop a PNG" in job.probe("signed-images").observed
    body = f"![A cart]({job.throwaway.server.url}/user-attachments/assets/0a1b-2c3d)"
    job.throwaway.rest.post("/issues", {"title": "An image", "body": body})
    job.throwaway.server.requests.clear()

    assert job.probe("signed-images").has_passed()
    assert ["Authorization" in it.headers for it in job.throwaway.server.requests] == [False]

    job.throwaway.fault = at(r"\.png", refusing(403))
    assert "answered 403" in job.probe("signed-images", exit_code=1).observed
    job.throwaway.fault = at(r"/issues/\d+ ", misreporting("/1/2-", "/assets/"))
    assert "The image is at" in job.probe("signed-images", exit_code=1).observed


def test_a_suggestion_that_a_person_applied_is_read_by_the_next_attempt(job: Job) -> None:
    def apply(text: str) -> None:
        api = job.throwaway.rest
        tree = job.throwaway.site.tree({"trial-notes.txt": text})
        commit = api.post("/git/commits", {"message": "Apply", "tree": tree, "parents": []})
        api.request("PATCH", "/git/refs/heads/trial/crlf", {"sha": commit["sha"], "force": True})

    assert "Commit suggestion" in job.probe("crlf-suggestion").observed
    apply("one\r\n2a\r\n2b\r\nthree\r\n")
    assert job.probe("crlf-suggestion").has_passed()
    apply("one\r\n2a\n2b\r\nthree\r\n")
    assert job.probe("crlf-suggestion", exit_code=1).verdict == FAILED


@pytest.mark.parametrize(
    ("name", "route", "words"),
    [("event-after-approval", "/approve ", "by hand"), ("ruleset-protects", "/rulesets", "paid")],
)
def test_what_github_does_not_let_the_trial_try_is_left_to_a_person(
    name: str, route: str, words: str, job: Job
) -> None:
    job.throwaway.fault = at(route, refusing(403))

    row = job.probe(name)

    assert row.verdict == OPEN
    assert words in row.observed
    assert not row.has_passed()


def test_a_rate_limit_is_waited_out_and_a_servers_words_stay_text(job: Job) -> None:
    limited = json_reply(429, {"message": "You have exceeded a secondary rate limit"})
    limited[1]["Retry-After"] = "0"
    replies = [limited, json_reply(403, {"message": "a | <b> ##[error]"})]
    job.throwaway.fault = at("/collaborators", lambda *_: replies.pop(0))

    finished = job.run("probes", "--only", "listed-writers").expect(1)

    assert "##[" not in finished.output
    assert r"a \| \<b\>" in job.rows()["listed-writers"].observed


def test_without_a_sandbox_and_without_the_api_for_approvals_the_story_goes_on(job: Job) -> None:
    job.has_program("bwrap", "echo 'bwrap: loopback: Failed RTM_NEWADDR' >&2; exit 1")
    job.throwaway.fault = at("/approve ", refusing(403))

    rows = job.story(exit_code=1)

    assert all(rows[name].has_passed() for name in STEPS)
    assert [rows[name].verdict for name in SANDBOX] == [FAILED, OPEN, FAILED]
    assert "RTM_NEWADDR" in rows["sandbox-install"].observed


def test_a_leak_and_a_lost_log_fail_their_rows_and_later_steps_are_not_settled(job: Job) -> None:
    canary = job.folder / "temp/trial-canary"
    mount = f"[[ $it != --seccomp ]] || flags+=(--ro-bind {canary} {canary})"
    job.has_program(
        "leaky", f'for it; do {mount}; flags+=("$it"); done; exec {BWRAP} "${{flags[@]}}"'
    )
    job.has_program("bwrap", "echo 'bwrap: Unknown option --disable-userns' >&2; exit 1")
    job.has_program("sudo", f"cp {job.programs}/leaky {job.programs}/bwrap")
    job.throwaway.fault = at("/logs", refusing(410))

    rows = job.story(exit_code=1, env={"RUNNER_ENVIRONMENT": "github-hosted"})

    failed = [name for name, row in rows.items() if row.verdict == FAILED]
    assert failed == ["repair", "sandbox-isolation"]
    assert "Inside, it reached a file in RUNNER_TEMP." in rows["sandbox-isolation"].observed
    assert "Installing and probing it took" in rows["sandbox-install"].observed
    assert all("An earlier step failed" in rows[name].observed for name in STEPS[3:])


@pytest.mark.parametrize("command", [["prepare"], ["probes"], ["story", "skflow"]])
@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"GITHUB_REPOSITORY": "owner/skflow"}, "name ends in -throwaway"),
        ({"GITHUB_REPOSITORY": "a-throwaway/skflow"}, "name ends in -throwaway"),
        ({"TRIAL_TOKEN": ""}, "store it as the secret TRIAL_TOKEN"),
    ],
)
def test_it_refuses_before_any_request(
    command: list[str], env: Environment, words: str, job: Job
) -> None:
    assert words in job.run(*command, env=env).expect(2).stdout
    assert job.throwaway.api.requests == []


def test_on_github_a_probe_that_passes_has_held(tmp_path: Path) -> None:
    code = """if True:
        from trial.table import Assumption, expect, judge
        for holds in (True, False):
            row = judge(Assumption("", "", lambda it: expect(it, "Seen.")), holds, is_github=True)
            print(row.verdict, row.observed)"""

    finished = run([PYTHON, "-c", code], cwd=CHECKOUT, env=clean_environment(tmp_path)).expect(0)

    assert finished.stdout.splitlines()[1::2] == ["held Seen.", "FAILED Seen."]


def test_preparing_again_changes_nothing(job: Job) -> None:
    api = job.throwaway.rest
    before = api.get("/git/ref/heads/main")

    assert job.run("prepare").expect(0).stdout == ""

    assert api.get("/git/ref/heads/main") == before
    active = [it["path"] for it in job.throwaway.workflows.listed() if it["state"] == "active"]
    assert len(active) == 5
    assert all(Path(path).name.startswith("trial") for path in active)


def test_a_token_without_a_permission_is_told_what_it_needs(job: Job) -> None:
    job.throwaway.fault = at("/actions/permissions", refusing(403))

    assert "administration" in job.run("prepare").expect(2).stdout


def test_the_workflows_that_it_installs(tmp_path: Path) -> None:
    lint(sorted((CHECKOUT / "trial/stage/.github/workflows").iterdir()), tmp_path)


def test_its_jobs_have_the_agents_permissions() -> None:
    jobs = yaml.safe_load(WORKFLOW.read_text())["jobs"]
    agent = yaml.safe_load((CHECKOUT / "examples/workflows/ai-agent.yml").read_text())["jobs"]
    assert jobs["story"]["permissions"] == agent["agent"]["permissions"]
    assert jobs["probes"]["permissions"] == agent["agent"]["permissions"]
