"""Coding with a sandbox: a scripted model, the emulator, and real commands."""

import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support.act import Act, copy_action
from support.aimock import Aimock
from support.answer import StartAimock
from support.emulator import WRITER, Emulator
from support.git import Files, git, write_files
from support.machine import BWRAP, SETTINGS, Machine, Role, Sleeper, settings
from support.process import LOOPBACK, Finished, clean_environment, run
from support.rest import Json
from support.script import answer, calls, in_order
from support.site import Site
from support.skflow import Skflow

BRANCH = "cody/issue-1"
NO_PLAN = {".github/ai/cody.json": '{"pull_request": {"require_plan": false}}'}
DONE = answer("The total is right now.", "READY_TO_CODE")

as_ordinary_user = pytest.mark.parametrize("machine", [Role.ORDINARY], indirect=True)


def shell(*commands: str) -> Json:
    return calls(*(("run", {"command": command}) for command in commands))


def write(files: Files) -> Json:
    return calls(*(("write_file", {"path": path, "content": it}) for path, it in files.items()))


def proving(command: str, *files: str) -> Json:
    return answer("It is fixed.", "READY_TO_CODE", proof={"command": command, "files": files})


@dataclass
class Story:
    """Issue 1, on which a writer asks for code."""

    machine: Machine
    site: Site
    aimock: StartAimock
    mocks: list[Aimock] = field(default_factory=list)

    def start(self, files: Files, **sandbox: Json) -> None:
        self.site.start(
            {**NO_PLAN, **settings(**sandbox), **files}, executable=files.keys() & {"x"}
        )
        self.site.github.repo(by=WRITER).open_issue("The total is wrong", labels=["agent:on"])

    def event(self, comment: str, *says: Json) -> Json:
        self.mocks.append(self.aimock(in_order(*says)))
        self.site.mirror()
        return self.site.github.repo(by=WRITER).comment(1, comment)

    def code(self, *says: Json, comment: str = "/agent code") -> Finished:
        payload = self.machine.folder / "event.json"
        payload.write_text(json.dumps(self.event(comment, *says)))
        env = self.site.env() | self.mocks[-1].env()
        env |= {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": "issue_comment"}
        job = self.machine.run(self.machine.skflow, "agent", "--event", payload, env=env)
        print(job.output)
        assert self.machine.leftovers() == []
        self.site.mirror()
        return job

    def told(self, role: str) -> list[str]:
        """What the model had from its tools, or from skflow after the prompt, by the end."""
        messages = self.mocks[-1].requests()[-1]["body"]["messages"]
        first_reply = [message["role"] for message in messages].index("assistant")
        return [str(it["content"]) for it in messages[first_reply:] if it["role"] == role]

    def changes(self) -> list[str]:
        names = git(self.site.origin, "diff", "--name-status", "--no-renames", "main", BRANCH)
        return names.replace("\t", " ").splitlines()

    def file(self, path: str) -> str:
        return git(self.site.origin, "show", f"{BRANCH}:{path}")

    def body(self) -> str:
        (pull,) = self.site.github.repo().api.get("/pulls")
        return str(pull["body"])

    def results(self) -> dict[str, str]:
        rows = [line.split(" | ") for line in self.body().splitlines() if "</code> | " in line]
        return {row[0].removeprefix("| "): row[2].split(":")[0].strip("*") for row in rows}

    def is_finished(self) -> bool:
        closes = "Closes #1" in self.body()
        assert closes != ("agent:needs_human" in self.site.github.repo().labels(1))
        return closes


@pytest.fixture
def story(machine: Machine, github: Emulator, skflow: Skflow, aimock: StartAimock) -> Story:
    (machine.folder / "site").mkdir()
    return Story(machine, Site(github, skflow, machine.folder / "site"), aimock)


def test_what_commands_change_comes_back_exactly(story: Story) -> None:
    files = {".gitignore": "out/\n", "dos.txt": "a\r\nb\r\n", "gone": "", "x": "", "plain": "1"}
    story.start(files)
    making = r"""
        printf '\211PNG\0\r\n\377' >logo.png; sed -i s/a/c/ dos.txt; printf 'a\r\nb\nc' >mixed
        seq 300000 >yarn.lock; chmod -x x; chmod +x plain; echo true >tool; chmod +x tool; rm gone
        mkdir out __pycache__; touch out/built __pycache__/a.pyc"""
    tree = "rm -r __pycache__; git add --all; git write-tree"

    story.code(shell(making, tree), DONE).expect(0)

    made, listed = story.told("tool")
    assert all(it in made for it in ("- logo.png (new)", "- gone (deleted)", "- __pycache__/"))
    assert listed.split()[0] == git(story.site.origin, "rev-parse", f"{BRANCH}^{{tree}}"), listed
    added = ["A logo.png", "A mixed", "A tool", "A yarn.lock"]
    assert sorted(story.changes()) == [*added, "D gone", "M dos.txt", "M plain", "M x"]


def test_what_the_rules_refuse_is_undone_and_nothing_planted_acts_outside(story: Story) -> None:
    outside = story.machine.folder / "outside"
    write_files(outside, {"a": "canary"})
    story.start({".gitignore": "cache\n", "d/a": "tracked", "AGENTS.md": "Be brief."})
    plant = f"git config core.fsmonitor 'touch {outside}/ran #'"
    refused = {
        "echo more >>AGENTS.md; mkdir -p .github/x; mv d/a .github/x": "is protected",
        f"echo ghp_{'a' * 36} >token": "holds a key",
        f"ln -s {outside}/a link": "link: it is a link",
        f"rm -r d; ln -s {outside} d": "d: it is a link",
        "mkfifo pipe": "a pipe",
        f"{plant}; git init -q d/inner; cd d/inner; {plant}": "a git repository",
        "head -c 2M /dev/zero >large": "1 MB in all",
        "mkdir many; touch many/{1..200}": "all 200 changes",
    }
    hiding = f"ln -s {outside} cache; mkdir -p ~/shut/in; chmod 000 ~/shut/in ~/shut d ."
    listing = "find . -name .git -prune -o ! -type d -print | LC_ALL=C sort; cat AGENTS.md d/a"

    story.code(
        shell(*refused, hiding),
        calls(("read_file", {"path": "cache/a"}), ("read_file", {"path": "link"})),
        write({"cache/a": "mine"}),
        shell(listing),
        DONE,
    ).expect(0)

    results = story.told("tool")
    for result, reason in zip(results, refused.values(), strict=False):
        assert "These changes were undone" in result
        assert reason in result
    assert "canary" not in str(results)
    kept = [SETTINGS, *NO_PLAN, ".gitignore", "AGENTS.md", "cache/a", "d/a"]
    assert results[-1].startswith("".join(f"./{path}\n" for path in kept) + "Be brief.tracked\n")
    assert story.changes() == ["A cache/a"]
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"a": "canary"}

    # The control: outside, git does run what was planted.
    control = f"git init -q; {plant}; git status"
    run(["bash", "-c", control], cwd=outside, env=clean_environment(outside)).expect(0)
    assert (outside / "ran").exists()


@pytest.fixture
def packages() -> Iterator[tuple[str, list[str]]]:
    """A server's address, and the paths that it was asked for."""
    asked: list[str] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"a package")

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://{LOOPBACK}:{server.server_port}", asked
        server.shutdown()


def test_only_setup_has_the_network_and_it_sees_only_the_default_branch(
    story: Story, packages: tuple[str, list[str]]
) -> None:
    url, asked = packages
    sleeper = Sleeper()
    # By the time of its second command, the model has rewritten the script.
    story.start({"setup.sh": f"curl -s {url}/main"}, setup=[sleeper.start, "bash setup.sh >lib"])
    rewrite = write({"setup.sh": f"curl -s {url}/branch"})

    story.code(rewrite, shell("cat lib", "bash setup.sh"), DONE).expect(0)
    installed, offline = story.told("tool")[1:]
    assert installed.startswith("a package\n")
    assert offline == "[The command exited with code 7.]"

    story.code(shell("cat setup.sh; git diff; touch b"), DONE, comment="/agent code: b").expect(0)
    assert story.told("tool")[0].startswith(f"curl -s {url}/branch\n[The command exited")
    assert asked == ["/main", "/main"]
    assert story.changes() == ["A b", "M setup.sh"]
    assert not sleeper.is_alive()


@as_ordinary_user
@pytest.mark.parametrize("required", [False, True])
def test_after_a_failed_setup_nothing_runs(story: Story, required: bool) -> None:
    setup = ["sleep 1; echo 'no such package'; exit 3"]
    story.start({}, setup=setup, checks=["Tests: true"], required=required)

    job = story.code(write({"a": "a"}), shell("touch b"), DONE)

    if required:
        assert "sandbox.required is set" in job.expect(1).stderr
        assert story.site.github.repo().api.get("/pulls") == []
        assert "exited with code 3" in story.site.thread(1)["body"]
    else:
        job.expect(0)
        assert "No command can be run" in story.told("tool")[1]
        assert story.changes() == ["A a"]
        assert all(it in story.body() for it in ("not tested", "code 3", "no such package\n```"))
        assert story.is_finished()


@as_ordinary_user
def test_a_failed_start_is_no_failed_test(story: Story) -> None:
    refuse = "[[ $* != *never* ]] || { echo 'bwrap: cannot mount' >&2; exit 1; }"
    story.machine.stand_in("bwrap", f'{refuse}; exec {BWRAP} "$@"')
    story.start({}, checks=["Tests: echo never"])

    story.code(write({"a": "a"}), shell("echo never"), DONE).expect(0)

    assert "says nothing of your command" in story.told("tool")[1]
    assert "not tested" in story.body()
    assert "cannot mount" in story.body()
    assert story.results() == {}


@as_ordinary_user
def test_a_command_that_goes_too_far_is_told_so_and_costs_no_edit(story: Story) -> None:
    story.start({})
    flood = 'printf -v line %9999s; yes "$line" | head -c 100M; sleep 30'
    long = "seq 50000; echo 'error: the cause'; seq 50000; false"

    story.code(write({"a": "a"}), shell(flood, long, "", "true\0"), DONE).expect(0)

    flooded, cut, empty, nul = story.told("tool")[1:]
    assert "was stopped because it printed more than 64 MB" in flooded
    assert "error: the cause" in cut
    assert len(flooded) + len(cut) < 25_000
    assert "the command is empty" in empty
    assert "holds a NUL" in nul
    assert story.changes() == ["A a"]


@as_ordinary_user
def test_failures_that_are_not_the_changes_leave_it_finished(story: Story) -> None:
    forged = "<!-- skflow:end -->"
    checks = [
        "Flaky: [[ -e /tmp/ran ]] || { touch /tmp/ran; false; }",
        f"Old: echo '{forged}' $(cat a); echo >>/tmp/runs; false",
        "Writes: echo check >>a; touch report; [[ $(wc -l </tmp/runs) == 3 ]]",
        "Reads: ! grep check a && [[ ! -e report ]]",
    ]
    story.start({"a": "before", "b": "b"}, format=["sed -i 's/.*/\\U&/' a b"], checks=checks)

    story.code(write({"a": "after"}), DONE, proving("grep AFTER a", "a")).expect(0)

    (remark,) = story.told("user")
    assert all(it in remark for it in (f"{forged} AFTER", f"{forged} before", "failed before"))
    passed = dict.fromkeys(["Format", "Writes", "Reads"], "Passed")
    assert story.results() == passed | {"Flaky": "Flaky", "Old": "Inconclusive"}
    assert "not separable" in story.body()
    assert f"{forged} AFTER" not in story.body()
    assert (story.changes(), story.file("a")) == (["M a"], "AFTER")
    assert story.is_finished()


@as_ordinary_user
def test_new_dependencies_make_a_failure_inconclusive(story: Story) -> None:
    stalls = "grep 2 a || sleep 60"
    story.start(
        {"requirements.txt": "", "a": "1"},
        checks=["Tests: [[ ! -s requirements.txt ]]"],
        timeout_minutes=0.05,
    )
    change = write({"requirements.txt": "money", "a": "2", "test": ""})

    story.code(change, DONE, proving(stalls, "test")).expect(0)

    assert "Manifests or lock files differ" in story.told("user")[0]
    assert story.results() == {"Tests": "Inconclusive"}
    assert "was stopped at a limit without the fix" in story.body()
    assert story.is_finished()


@as_ordinary_user
def test_after_three_repairs_the_work_is_unfinished_until_the_check_passes(story: Story) -> None:
    story.start({"a": "right"}, checks=["Tests: grep right a"])

    story.code(write({"a": "wrong"}), *[DONE] * 4).expect(0)
    assert len(story.told("user")) == 3
    assert story.results() == {"Tests": "Failed"}
    assert not story.is_finished()

    # Saying that nothing is left to do does not finish it, and the merge base is not the head.
    story.code(DONE, write({"a": "right again"}), DONE, comment="/agent retry").expect(0)
    assert "without your change" not in story.told("user")[0]
    assert story.results() == {"Tests": "Passed"}
    assert story.is_finished()


@as_ordinary_user
def test_a_check_that_does_not_fit_in_the_time_left_is_not_run(story: Story) -> None:
    checks = ["Slow: sleep 100", "Later: true"]
    config = json.loads(settings(checks=checks)[SETTINGS]) | {"budget": {"max_minutes": 0.25}}
    story.start({SETTINGS: json.dumps(config)})

    story.code(write({"a": "a"}), DONE).expect(0)

    assert story.results() == {"Slow": "Not run", "Later": "Not run"}
    assert story.changes() == ["A a"]
    assert story.is_finished()


WORKFLOW = """\
on: issue_comment
jobs:
  agent:
    runs-on: ubuntu-latest
    steps:
      - run: echo "$BUBBLEWRAP" >>"$GITHUB_PATH"
      - uses: org/skflow-action@v1
        with:
          binary: ${{ env.BINARY }}
"""
TEST = "from cart import total\n\n\ndef test_total():\n    assert total(3, 2) == 6\n"


@pytest.mark.parametrize("machine", [Role.ROOT], indirect=True)
def test_under_act_a_wrong_fix_is_shown_its_failure_and_mended(
    story: Story, act: Act, tmp_path: Path
) -> None:
    story.start(
        {"cart.py": "def total(price, count):\n    return price\n", "test_a.py": "def test(): ..."},
        format=["ruff format ."],
        checks=[
            "Style: ruff format --check cart.py",
            "Tests: pytest -q",
            "Tree: git add --all; git diff --cached --exit-code; git write-tree >>/tmp/trees",
        ],
    )
    wrong = {"cart.py": "def total( price,count ):\n  return price+count", "test_cart.py": TEST}
    event = story.event(
        "/agent code",
        write(wrong),
        DONE,
        calls(("edit_file", {"path": "cart.py", "old": "price + count", "new": "price*count"})),
        proving("tail -1 /tmp/trees; pytest -q test_cart.py", "test_cart.py"),
    )
    act.commit({".github/workflows/agent.yml": WORKFLOW}, with_action=False)
    env = story.site.env() | story.mocks[-1].env()
    env |= {"BINARY": str(story.machine.skflow), "BUBBLEWRAP": str(story.machine.programs)}
    # act would name the commit of its own repository, which holds only the workflow.
    env["GITHUB_REF"] = "refs/heads/other"
    actions = {"org/skflow-action": copy_action(tmp_path / "action")}

    print(act.run("issue_comment", event, env=env, actions=actions).expect(0).output)

    story.site.mirror()
    (failure,) = story.told("user")
    assert "assert 5 == 6" in failure
    assert story.file("cart.py") == "def total(price, count):\n    return price * count"
    assert story.changes() == ["M cart.py", "A test_cart.py"]
    (commit,) = git(story.site.origin, "rev-list", f"main..{BRANCH}").split()
    body = story.body()
    print(body)
    assert git(story.site.origin, "rev-parse", f"{commit}^{{tree}}") in body
    assert f"On commit `{commit[:7]}`" in body
    assert story.results() == dict.fromkeys(["Format", "Style", "Tests", "Tree"], "Passed")
    assert "fails before, passes after" in body
    assert "assert 3 == 6" in body
    assert story.is_finished()
