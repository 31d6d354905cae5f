"""What the emulator lacks for a pull request's life: GraphQL, replies, runs, logs and statuses.

It stands in front of the emulator, and passes every other request on.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.client import HTTPMessage
from urllib.parse import parse_qs, urlsplit

from support.emulator import BOT, WRITER, Emulator
from support.relay import Relay, Reply, Request, forward_to, start_relay
from support.rest import Json

_LOG_TIME = "2020-09-13T12:26:40.1234567Z"
_DRAFT_AFTER = {"markPullRequestReadyForReview": False, "convertPullRequestToDraft": True}


@dataclass
class Supplement:
    github: Emulator
    api: Relay = field(init=False)
    storage: Relay = field(init=False)
    # The first comment of each thread that is resolved.
    resolved: set[int] = field(default_factory=set)
    runs: list[Json] = field(default_factory=list)
    _logs: dict[int, str] = field(default_factory=dict)

    def env(self) -> dict[str, str]:
        return {"GITHUB_API_URL": self.api.url, "GITHUB_GRAPHQL_URL": f"{self.api.url}/graphql"}

    def review(
        self,
        number: int,
        body: str,
        comments: dict[str, str] | None = None,
        *,
        verdict: str = "REQUEST_CHANGES",
        by: str = WRITER,
    ) -> Json:
        """Submits a review with comments by path, and returns the `pull_request_review` event."""
        repo = self.github.repo(by=by)
        on_lines = [
            {"path": path, "position": 1, "body": text} for path, text in (comments or {}).items()
        ]
        submitted = {"event": verdict, "body": body, "comments": on_lines}
        review = repo.api.post(f"/pulls/{number}/reviews", submitted)
        return {
            "action": "submitted",
            "review": review | {"state": review["state"].lower()},
            "pull_request": repo.api.get(f"/pulls/{number}"),
            "repository": repo.api.get(""),
            "sender": review["user"],
        }

    def run(self, workflow: str, branch: str, conclusion: str, log: str = "") -> Json:
        """A workflow ends on the branch's head. Returns the `workflow_run` event."""
        api = self.github.repo().api
        repository = api.get("")
        number = len(self.runs) + 1
        names = [run["name"] for run in self.runs] + [workflow]
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        pulls = [pull for pull in api.get("/pulls") if pull["head"]["ref"] == branch]
        run = {
            "id": number,
            "run_attempt": 1,
            "name": workflow,
            "path": f".github/workflows/{workflow.lower()}.yml",
            "workflow_id": names.index(workflow) + 1,
            "event": "pull_request" if pulls else "push",
            "status": "completed",
            "conclusion": conclusion,
            "head_branch": branch,
            "head_sha": api.get(f"/git/ref/heads/{branch}")["object"]["sha"],
            "pull_requests": [{"number": pull["number"]} for pull in pulls],
            "created_at": now,
            "updated_at": now,
            "run_started_at": now,
            "html_url": f"{repository['html_url']}/actions/runs/{number}",
            "repository": repository,
            "head_repository": repository,
        }
        self.runs.append(run)
        self.keep_log(number, log)
        return {
            "action": "completed",
            "workflow": {"name": workflow, "path": run["path"]},
            "workflow_run": run,
            "repository": repository,
            "sender": {"login": BOT, "type": "Bot"},
        }

    def keep_log(self, run: int, log: str) -> None:
        self._logs[run] = "".join(f"{_LOG_TIME} {line}\n" for line in log.splitlines())

    def answer(self, request: Request) -> Reply:
        target = urlsplit(request.target)
        if target.path == "/graphql":
            return json_reply(200, {"data": self._graphql(self.login(request), request.json())})
        match re.sub(r"^/repos/[^/]+/[^/]+/", "", target.path).split("/"):
            case ["actions", "runs"]:
                (commit,) = parse_qs(target.query)["head_sha"]
                runs = [run for run in reversed(self.runs) if run["head_sha"] == commit]
                return json_reply(200, {"total_count": len(runs), "workflow_runs": runs})
            case ["actions", "runs", number, "jobs"]:
                run = self.runs[int(number) - 1]
                job = {key: run[key] for key in ("id", "status", "conclusion", "html_url")}
                return json_reply(200, {"total_count": 1, "jobs": [job | {"name": "test"}]})
            case ["actions", "jobs", number, "logs"]:
                headers = HTTPMessage()
                headers["Location"] = f"{self.storage.url}/{number}"
                return 302, headers, b""
            case ["commits", _, "status"]:
                return json_reply(200, {"total_count": 0, "statuses": []})
            case ["pulls", number, "comments", first, "replies"]:
                api = self.github.repo(by=self.login(request)).api
                path = api.get(f"/pulls/comments/{first}")["path"]
                reply = request.json() | {"in_reply_to_id": int(first), "path": path}
                return json_reply(201, api.post(f"/pulls/{number}/comments", reply))
        return forward_to(self.github.url)(request)

    def serve_log(self, request: Request) -> Reply:
        if "Authorization" in request.headers:
            return 403, HTTPMessage(), b""
        return 200, HTTPMessage(), self._logs[int(request.target[1:])].encode()

    def login(self, request: Request) -> str:
        token = request.headers["Authorization"].split()[-1]
        (login,) = (login for login, known in self.github.tokens.items() if known == token)
        return login

    def _graphql(self, login: str, request: Json) -> Json:
        query, variables = request["query"], request["variables"]
        api = self.github.repo(by=login).api
        if "viewer" in query:
            return {"viewer": {"login": login}}
        if "lastEditedAt" in query:
            return {"repository": {"issueOrPullRequest": {"lastEditedAt": None}}}
        if "reviewThreads" in query:
            comments = api.get_all(f"/pulls/{variables['number']}/comments")
            nodes = [self._thread(it["id"]) for it in comments if not it["in_reply_to_id"]]
            threads = {"pageInfo": {"hasPreviousPage": False, "startCursor": None}, "nodes": nodes}
            return {"repository": {"pullRequest": {"reviewThreads": threads}}}
        if "resolveReviewThread" in query:
            self.resolved.add(int(variables["id"]))
            return {"resolveReviewThread": {"clientMutationId": None}}
        (mutation,) = (name for name in _DRAFT_AFTER if name in query)
        (pull,) = (pull for pull in api.get_all("/pulls") if pull["node_id"] == variables["id"])
        api.request("PATCH", f"/pulls/{pull['number']}", {"draft": _DRAFT_AFTER[mutation]})
        return {mutation: {"clientMutationId": None}}

    def _thread(self, first: int) -> Json:
        return {
            "id": str(first),
            "isResolved": first in self.resolved,
            "comments": {"nodes": [{"fullDatabaseId": str(first)}]},
        }


@contextmanager
def start_supplement(github: Emulator) -> Iterator[Supplement]:
    supplement = Supplement(github)
    with start_relay(supplement.answer) as api, start_relay(supplement.serve_log) as storage:
        supplement.api = api
        supplement.storage = storage
        yield supplement


def json_reply(status: int, body: object) -> Reply:
    headers = HTTPMessage()
    headers["Content-Type"] = "application/json"
    return status, headers, json.dumps(body).encode()
