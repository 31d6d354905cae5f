"""Dispatch with the real opencode on one machine, and across repositories in the emulator."""

import json
import re
import shutil
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support import mermaid
from support.act import Act, copy_action
from support.emulator import OWNER, REPOSITORIES, WRITER, Emulator
from support.git import commit_files, git
from support.locations import CHECKOUT
from support.process import LOOPBACK, clean_environment, run
from support.rest import Json
from support.skflow import Skflow

FILES = {"api": "product.json", "web": "product.html", "docs": "fields.md"}


@dataclass
class Coder:
    """A scripted model. It renames the field, then runs the `chain` command as it was shown."""

    url: str = ""
    prompts: dict[str, str] = field(default_factory=dict)
    turns: list[str] = field(default_factory=list)
    tool_results: list[str] = field(default_factory=list)

    def answer(self, request: Json) -> Json:
        if not request.get("tools"):
            return {"content": "A title"}
        messages = request["messages"]
        prompt = next(message["content"] for message in messages if message["role"] == "user")
        results = [message["content"] for message in messages if message["role"] == "tool"]
        (project,) = re.findall(r"the project `(\w+)`", prompt)
        (chain,) = re.findall(r"^(.* chain .*) --summary ", prompt, re.MULTILINE)
        self.prompts[project] = prompt
        self.turns.append(project)
        self.tool_results += results[-1:]
        calls = [
            ("edit", {"filePath": FILES[project], "oldString": "price", "newString": "unit_price"}),
            (
                "bash",
                {"command": f"{chain} --summary 'Renamed in {project}'", "description": "End"},
            ),
        ]
        if len(results) == len(calls):
            return {"content": "Done."}
        name, arguments = calls[len(results)]
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": f"call_{len(results)}", "type": "function", "function": function}
        return {"tool_calls": [call]}

    def opencode_env(self, **config: Json) -> dict[str, str]:
        options = {"baseURL": f"{self.url}/v1", "apiKey": "unused"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
        content = {
            "model": "mock/m",
            "share": "disabled",
            "enabled_providers": ["mock"],
            "provider": {"mock": provider},
        }
        features = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {f"OPENCODE_DISABLE_{feature}": "1" for feature in features} | {
            "OPENCODE_CONFIG_CONTENT": json.dumps(content | config),
            "npm_config_offline": "true",
        }


@pytest.fixture
def coder() -> Iterator[Coder]:
    model = Coder()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            delta = model.answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            reason = "tool_calls" if "tool_calls" in delta else "stop"
            choices = [{"delta": delta}, {"delta": {}, "finish_reason": reason}]
            chunks = [json.dumps({"choices": [{"index": 0} | choice]}) for choice in choices]
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            self.wfile.write("".join(f"data: {data}\n\n" for data in [*chunks, "[DONE]"]).encode())

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        model.url = f"http://{LOOPBACK}:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield model
        server.shutdown()


@pytest.fixture
def bundle(tmp_path: Path) -> Path:
    """The example, in a folder whose name needs every kind of quoting."""
    leftovers = shutil.ignore_patterns("dispatch-order.*")
    folder = tmp_path / """it's "the" bundle"""
    return Path(shutil.copytree(CHECKOUT / "examples" / "bundle", folder, ignore=leftovers))


def test_opencode_completes_the_example(skflow: Skflow, coder: Coder, bundle: Path) -> None:
    arguments = ("dispatch", bundle, "--workspace-root", bundle / "projects")
    finished = skflow(*arguments, env=coder.opencode_env(), timeout=400)
    logs = [log.read_text() for log in bundle.glob("dispatch-order.run/logs/*")]
    assert finished.code == 0, "\n".join([finished.output, *logs])

    for project, name in FILES.items():
        assert "unit_price" in (bundle / "projects" / project / name).read_text()
    assert coder.turns[:3] == ["api"] * 3
    assert sorted(coder.turns[3:]) == ["docs"] * 3 + ["web"] * 3
    assert "Renamed in api" in coder.prompts["web"]
    assert sum("is recorded as done" in result for result in coder.tool_results) == 3
    assert "Review the changes" in (bundle / "dispatch-order.done").read_text()

    for schema, name in (("dispatch-order.yaml",) * 2, ("bundle.yaml",) * 2):
        check = ["check-jsonschema", "--schemafile", CHECKOUT / "schema" / schema, name]
        run(check, cwd=bundle, env=clean_environment(bundle)).expect(0)


def test_opencode_without_permission_exits_0_and_its_step_fails(
    skflow: Skflow, coder: Coder, bundle: Path, tmp_path: Path
) -> None:
    (tmp_path / "config").mkdir()
    (tmp_path / "config" / "workflow.yaml").write_text("dispatch: {command: [opencode, run]}")
    goal = """--help: rename "price", not $(this)\nor 'that'"""
    steps = [{"project": "api", "goal": goal}]
    (bundle / "bundle.yaml").write_text(json.dumps({"downstream_bundles": steps}))

    env = coder.opencode_env(permission={"edit": "ask"})
    finished = skflow("dispatch", bundle, "--workspace-root", bundle / "projects", env=env)

    assert "(exit status: 0) without calling `skflow chain`" in finished.expect(1).stdout
    assert "unit_price" not in (bundle / "projects" / "api" / FILES["api"]).read_text()
    assert f"\n{goal}\n" in coder.prompts["api"], "standard input arrives intact"


TICKET = """Rename the price field everywhere.

```yaml
downstream_bundles:
  - {id: serve, repo: owner/library, goal: Serve unit_price}
  - {id: read, repo: owner/app, goal: Read unit_price, depends_on: [serve]}
  - {id: describe, repo: owner/docs, goal: Describe unit_price, depends_on: [serve]}
  - {id: drop, repo: owner/library, goal: Drop price, depends_on: [read, describe]}
```
"""


def test_a_diamond_runs_across_three_repositories(
    skflow: Skflow, github: Emulator, tmp_path: Path
) -> None:
    repos = [f"{OWNER}/{name}" for name in REPOSITORIES]
    config = json.dumps({"dispatch": {"repos": repos}})
    commit_files(tmp_path / "app", {"config/workflow.yaml": config})
    git(tmp_path, "clone", "--quiet", "--bare", "app", "server/owner/app.git")
    upstream = github.repo(by=WRITER)
    ticket = upstream.open_issue("Integration", TICKET, ["agent:on"])
    # The emulator tells whose token it is only for a user's, so people stand in for both bots.
    env = github.env() | {
        "GITHUB_TOKEN": github.tokens[WRITER],
        "SKFLOW_DISPATCH_TOKEN": github.tokens[OWNER],
        "GITHUB_SERVER_URL": (tmp_path / "server").as_uri(),
    }
    diagrams = []

    def chain(event_name: str, event: Json) -> None:
        path = tmp_path / "event.json"
        path.write_text(json.dumps(event))
        runner = {"GITHUB_EVENT_NAME": event_name, "GITHUB_EVENT_PATH": str(path)}
        skflow("chain", env=env | runner).expect(0)
        text = "\n".join(comment["body"] for comment in upstream.comments(ticket))
        diagrams.extend(re.findall(r"```mermaid\n(.*?)```", text, re.DOTALL))

    def steps(state: str) -> list[tuple[str, Json]]:
        route = f"/issues?state={state}&labels=cody:enabled"
        return [(name, it) for name in REPOSITORIES for it in github.repo(name).api.get_all(route)]

    command = upstream.comment(ticket, "/agent dispatch")
    chain("issue_comment", command)
    waves = []
    while running := steps("open"):
        waves.append(sorted(issue["title"] for _, issue in running))
        for name, issue in running:
            closed = {"state": "closed", "state_reason": "completed"}
            github.repo(name).api.request("PATCH", f"/issues/{issue['number']}", closed)
        chain("schedule", {"schedule": "17 * * * *"})

    assert waves == [
        ["Serve unit_price"],
        ["Describe unit_price", "Read unit_price"],
        ["Drop price"],
    ]
    assert upstream.labels(ticket) == ["agent:on"]
    assert f"@{WRITER}" in upstream.comments(ticket)[-1]["body"]
    charts = mermaid.parse(diagrams)
    assert [[node.classes[-1] for node in chart.nodes] for chart in charts] == [
        ["running", "pending", "pending", "pending"],
        ["done", "running", "running", "pending"],
        ["done", "done", "done", "running"],
        ["done", "done", "done", "done"],
    ]

    # Without its record, the order finds its issues again in the emulator's lists.
    for comment in upstream.comments(ticket)[1:]:
        upstream.api.request("DELETE", f"/issues/comments/{comment['id']}")
    chain("issue_comment", command)
    assert len(steps("all")) == 4
    assert "4 of 4 done" in upstream.comments(ticket)[1]["body"]


def test_the_example_workflow_dispatches_and_follows(
    act: Act, github: Emulator, skflow_bin: Path, tmp_path: Path
) -> None:
    files = {"config/workflow.yaml": "dispatch: {repos: [owner/docs]}"}
    for name in ("ai-dispatch.yml", "ai-dispatch-schedule.yml"):
        workflow = (CHECKOUT / "examples" / "workflows" / name).read_text()
        with_binary = f"mode: chain\n          binary: {skflow_bin}"
        files[f".github/workflows/{name}"] = workflow.replace("mode: chain", with_binary)
    act.commit(files, with_action=False)
    git(tmp_path, "clone", "--quiet", "--bare", str(act.repository), "server/owner/app.git")
    # With a personal token, the App's step must be skipped.
    failing = "runs: {using: composite, steps: [{run: exit 1, shell: bash}]}"
    commit_files(tmp_path / "app-token", {"action.yml": failing})
    actions = {
        "org/skflow-action": copy_action(tmp_path / "skflow"),
        "actions/create-github-app-token": tmp_path / "app-token",
    }
    env = github.env() | {
        "GITHUB_TOKEN": github.tokens[WRITER],
        "GITHUB_SERVER_URL": (tmp_path / "server").as_uri(),
    }
    secrets = {"SKFLOW_DISPATCH_TOKEN": github.tokens[OWNER]}
    upstream, docs = github.repo(by=WRITER), github.repo("docs")
    block = "```yaml\ndownstream_bundles: [{repo: owner/docs, goal: Describe it}]\n```"
    ticket = upstream.open_issue("Integration", block, ["agent:on"])

    command = upstream.comment(ticket, "/agent dispatch")
    act.run("issue_comment", command, env=env, secrets=secrets, actions=actions).expect(0)
    assert docs.api.get("/issues/1")["title"] == "Describe it"

    docs.api.request("PATCH", "/issues/1", {"state": "closed"})
    act.run("schedule", {}, env=env, secrets=secrets, actions=actions).expect(0)
    assert "Every step is done" in upstream.comments(ticket)[-1]["body"]
