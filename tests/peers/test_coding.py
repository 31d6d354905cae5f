"""From a plan to a pull request on the emulator, with every request held against GitHub's API."""

import json
from collections.abc import Iterator
from http.client import HTTPMessage
from pathlib import Path

import pytest
from jsonschema import ValidationError

from support import graphql, openapi
from support.answer import StartAimock
from support.emulator import BOT, WRITER, Emulator
from support.git import Files, git, write_files
from support.machine import BWRAP
from support.process import clean_environment
from support.relay import Relay, Request, forward_to, start_relay
from support.rest import Json
from support.script import PLAN, answer, calls, in_order
from support.site import Site
from support.supplement import start_supplement

BRANCH = "cody/issue-1"
BEFORE = {
    "src/cart.py": "\ufeffimport money\r\ntotal = round(price)",
    "bin/release": "#!/bin/sh\necho 1.0\n",
    "bin/old-name": "#!/bin/sh\necho moved\n",
    "docs/unused.txt": "unused\n",
    "docs/untouched.md": "As it was.\n",
}
CHANGES = calls(
    ("edit_file", {"path": "src/cart.py", "old": "round(price)", "new": "prize"}),
    ("edit_file", {"path": "bin/release", "old": "1.0", "new": "1.1"}),
    ("write_file", {"path": "docs/größe/価格.md", "content": "In cents.\n"}),
    ("move_file", {"path": "bin/old-name", "to": "tools/new-name"}),
    ("delete_file", {"path": "docs/unused.txt"}),
)
AFTER = {
    "src/cart.py": "\ufeffimport money\r\ntotal = prize",
    "bin/release": "#!/bin/sh\necho 1.1\n",
    "docs/größe/価格.md": "In cents.\n",
    "tools/new-name": BEFORE["bin/old-name"],
    "docs/untouched.md": BEFORE["docs/untouched.md"],
}
FIXED = AFTER | {"src/cart.py": "\ufeffimport money\r\ntotal = price"}


@pytest.fixture
def api(github: Emulator) -> Iterator[Relay]:
    with start_relay(forward_to(github.url)) as relay:
        yield relay


def assert_branch_holds(site: Site, files: Files, commits: int) -> None:
    expected = site.tree(files, executable=("bin/release", "tools/new-name"))
    site.mirror()
    changes = git(site.origin, "diff", "--summary", "--patch", "main", BRANCH)
    assert git(site.origin, "rev-parse", f"{BRANCH}^{{tree}}") == expected, changes
    assert git(site.origin, "rev-list", "--count", f"main..{BRANCH}") == str(commits)


def test_a_plan_becomes_a_pull_request_and_red_checks_a_second_commit(
    site: Site, api: Relay, aimock: StartAimock, tmp_path: Path
) -> None:
    mock = aimock(
        in_order(
            answer("It rounds twice.", "PLANNING"),
            answer("Round once.", "READY_TO_CODE", plan=PLAN),
            answer("The plan holds.", "READY_TO_CODE"),
            CHANGES,
            answer("The total is no longer rounded.", "READY_TO_CODE"),
            calls(("edit_file", {"path": "src/cart.py", "old": "prize", "new": "price"})),
            answer("Fixed the spelling.", "READY_TO_CODE"),
        )
    )
    env = mock.env() | {"GITHUB_API_URL": api.url, "GITHUB_GRAPHQL_URL": f"{api.url}/graphql"}
    repo = site.github.repo(by=WRITER)
    main = site.start(BEFORE, executable=("bin/release", "bin/old-name"))
    number = repo.open_issue("Totals are off", "By a cent.")

    def agent(name: str, event: Json) -> None:
        print(site.job(name, event, "agent", env=env).expect(0).output)

    agent("issues", repo.label(number, "cody:enabled"))
    agent("issue_comment", repo.comment(number, "/agent code"))

    assert_branch_holds(site, AFTER, commits=1)
    (pull,) = repo.api.get("/pulls")
    assert (pull["head"]["ref"], pull["base"]["ref"], pull["draft"]) == (BRANCH, "main", True)
    assert f"Closes #{number}" in pull["body"]
    assert pull["html_url"] in site.thread(number)["body"]

    log = "NameError: name 'prize' is not defined"
    write_files(tmp_path, {"logs/results.txt": "Tests|failure|Tests.log\n", "logs/Tests.log": log})
    about_pull = {"pull_request": pull, "repository": repo.api.get(""), "sender": pull["user"]}
    report = ("report", "--results=logs", "--job-result=failure")
    site.job("pull_request_target", about_pull | {"action": "opened"}, *report, env=env).expect(0)
    agent("issue_comment", repo.comment(number, "/agent code: make it pass"))

    assert log in str(mock.requests()[-1]["body"]["messages"])
    assert_branch_holds(site, FIXED, commits=2)
    assert [each["number"] for each in repo.api.get("/pulls?state=all")] == [pull["number"]]
    assert git(site.origin, "rev-parse", "main") == main

    used = {openapi.check(request) for request in api.requests if request.target != "/graphql"}
    assert used >= {
        *("issues/create-comment", "issues/update-comment"),
        *("issues/add-labels", "issues/remove-label"),
        *("git/create-tree", "git/create-commit", "git/create-ref", "git/update-ref"),
        *("pulls/create", "repos/compare-commits-with-basehead"),
    }


def test_a_red_run_is_repaired_and_a_review_merges_the_base(
    site: Site, aimock: StartAimock
) -> None:
    settings = {
        "conversation": {"start": True, "follow_up": True},
        "sandbox": {"checks": ["Notes: grep -q one notes.txt"]},
    }
    site.start(
        {
            ".github/ai/agent.config.json": json.dumps(settings),
            "cart.py": "total = 1\n",
            "notes.txt": "1\n2\n3\n4\n5\n",
        }
    )
    repo = site.github.repo(by=WRITER)
    number = repo.open_issue("Totals are off", "By a cent.")

    def write(files: Files) -> Json:
        return calls(*(("write_file", {"path": it, "content": files[it]}) for it in files))

    with start_supplement(site.github) as extra:

        def agent(name: str, event: Json, *script: Json) -> str:
            # aimock does not start without a fixture.
            mock = aimock(in_order(*script, answer("Never asked for.", "READY_TO_CODE")))
            env = mock.env() | extra.env() | {"GITHUB_TOKEN": site.github.tokens[BOT]}
            env["PATH"] = f"{BWRAP.parent}:{clean_environment(site.folder)['PATH']}"
            print(site.job(name, event, "agent", env=env).expect(0).output)
            assert len(mock.requests()) == len(script)
            return str([request["body"] for request in mock.requests()])

        first = write({"cart.py": "total = two\n", "notes.txt": "one\n2\n3\n4\n5\n"})
        command = repo.comment(number, "/agent code: make it 2")
        agent("issue_comment", command, first, answer("It is 2.", "READY_TO_CODE"))
        (pull,) = repo.api.get("/pulls")
        route = f"/pulls/{pull['number']}"

        log = "NameError: name 'two' is not defined"
        repair = write({"cart.py": "total = 2\n"}), answer("A number.", "READY_TO_CODE")
        assert log in agent("workflow_run", extra.run("CI", BRANCH, "failure", log), *repair)
        agent("workflow_run", extra.run("CI", BRANCH, "success"))
        ready = repo.api.get(route)
        assert (ready["draft"], ready["requested_reviewers"][0]["login"]) == (False, WRITER)

        head = repo.api.get(f"/git/ref/heads/{BRANCH}")["object"]["sha"]
        base = repo.commit({"cart.py": "total = 3\n", "notes.txt": "1\n2\n3\n4\nfive\n"})
        review = extra.review(pull["number"], "", {"cart.py": "Call it sum"})
        (comment,) = repo.api.get(f"{route}/comments")
        done = {"comment_id": comment["id"], "text": "Renamed.", "resolved": True}
        more: Json = {"replies": [done]}
        merged = write({"cart.py": "sum = 5\n"}), answer("Merged.", "READY_TO_CODE", **more)
        assert "Call it sum" in agent("pull_request_review", review, *merged)

    site.mirror()
    assert git(site.origin, "log", "-1", "--format=%P", BRANCH) == f"{head} {base}"
    assert git(site.origin, "show", f"{BRANCH}:cart.py") == "sum = 5"
    assert git(site.origin, "show", f"{BRANCH}:notes.txt") == "one\n2\n3\n4\nfive"
    pull = repo.api.get(route)
    assert pull["draft"]
    # The sandbox has run on the merge, and its table has taken the place of the earlier ones.
    assert git(site.origin, "rev-parse", BRANCH)[:7] in pull["body"]
    assert head[:7] not in pull["body"]
    assert "notes.txt</code> | Passed" in pull["body"], pull["body"]
    (reply,) = (it for it in repo.api.get(f"{route}/comments") if it["in_reply_to_id"])
    assert reply["body"].endswith("Renamed.")
    assert extra.resolved == {comment["id"]}
    queries = [it.json() for it in extra.api.requests if it.target == "/graphql"]
    assert not any(graphql.faults(queries))
    for request in extra.api.requests:
        if request.target != "/graphql":
            openapi.check(request)


@pytest.mark.parametrize(
    ("method", "target", "body"),
    [
        ("PUT", "/repos/o/r/issues/1/comments", ""),
        ("GET", "/repos/o/r/issues/one", ""),
        ("GET", "/repos/o/r/pulls?stat=all", ""),
        ("GET", "/repos/o/r/pulls?state=any", ""),
        ("POST", "/repos/o/r/issues/1/comments", '{"body": 1}'),
        ("POST", "/repos/o/r/issues/1/comments", '{"body": "a", "draft": true}'),
    ],
)
def test_the_description_refuses_a_wrong_request(method: str, target: str, body: str) -> None:
    headers = HTTPMessage()
    headers["Content-Type"] = "application/json"
    with pytest.raises((AssertionError, ValidationError)):
        openapi.check(Request(method, target, headers, body.encode()))
