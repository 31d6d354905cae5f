"""Issues, comments, labels and people."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from html import unescape
from urllib.parse import quote, urlsplit
from urllib.request import Request

from trial import runs
from trial.client import RequestError, fetch
from trial.repository import BOT, Repository
from trial.table import Assumption, RefutedError, UnsettledError, expect

ROUNDS = 10
BODY_LIMIT = 65_536
DIAGRAM_EDGES = 500
DIAGRAM_LENGTH = 50_000
SIGNED_HOST = "private-user-images.githubusercontent.com"
IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF")
LAST_EDIT = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issueOrPullRequest(number: $number) {
    ... on Comment { lastEditedAt } } } }"""


def parallel_labels(repository: Repository) -> str:
    job = repository.job
    issue = repository.open_issue(job, "Labels written in parallel")
    route = f"/issues/{issue['number']}/labels"
    present = ["trial:a", "trial:b"]
    absent = ["trial:c", "trial:d"]
    job.post(route, {"labels": [*present, "trial:kept"]})
    for number in range(1, ROUNDS + 1):
        with ThreadPoolExecutor() as pool:
            writes = [pool.submit(job.post, route, {"labels": absent})]
            writes += [pool.submit(job.send, "DELETE", f"{route}/{quote(it)}") for it in present]
        for write in writes:
            write.result()
        present, absent = absent, present
        repository.pause()
        found = sorted(label["name"] for label in job.get(route))
        expect(found == [*present, "trial:kept"], f"Round {number} left {', '.join(found)}.")
    return f"In {ROUNDS} rounds, one addition and two removals at once lost no write."


def label_time(repository: Repository) -> str:
    issue = repository.open_issue(repository.maintainer, "The time of a label")
    number = issue["number"]
    # So that the time before the label cannot pass for the label's.
    time.sleep(2)
    repository.maintainer.post(f"/issues/{number}/labels", {"labels": ["trial:time"]})
    witness = runs.titled(repository, runs.WITNESS, issue=number, label="trial:time")
    if witness is None:
        raise RefutedError("The label started no run.")
    sent = runs.told_by(witness)["updated"]
    events = repository.job.get(f"/issues/{number}/events")
    (added,) = (event["created_at"] for event in events if event["event"] == "labeled")
    apart = datetime.fromisoformat(sent) - datetime.fromisoformat(added)
    return expect(
        sent > issue["updated_at"] and abs(apart.total_seconds()) <= 1,
        f"The event says {sent}, and the history {added}. Before, it was {issue['updated_at']}.",
    )


def edit_time(repository: Repository) -> str:
    job = repository.job
    number = repository.open_issue(job, "The time of an edit", "Before")["number"]
    owner, name = job.repository.split("/")

    def last_edit() -> str | None:
        data = job.graphql(LAST_EDIT, owner=owner, name=name, number=number)
        at: str | None = data["repository"]["issueOrPullRequest"]["lastEditedAt"]
        return at

    job.post(f"/issues/{number}/comments", {"body": "A comment is no edit."})
    before = last_edit()
    job.send("PATCH", f"/issues/{number}", {"body": "After"})
    after = last_edit()
    return expect(
        before is None and after is not None,
        f"It was {before or 'null'} after a comment, and {after or 'null'} right after an edit.",
    )


def bot_as_creator(repository: Repository) -> str:
    job = repository.job
    repository.open_issue(repository.maintainer, "Not by the bot")
    number = repository.open_issue(job, "By the bot")["number"]
    expect(job.find(f"/issues/{number}") is not None, "A new issue cannot be read by its number.")

    def authors() -> set[str] | None:
        listed = job.get(f"/issues?state=all&creator={quote(BOT)}&per_page=100")
        if any(issue["number"] == number for issue in listed):
            return {issue["user"]["login"] for issue in listed}
        return None

    found = repository.wait_for(authors)
    if found is None:
        raise RefutedError("The bot's issue never came into the list.")
    return expect(found == {BOT}, f"The list has the issue, and is by {', '.join(sorted(found))}.")


def own_login(repository: Repository) -> str:
    viewer = repository.job.graphql("{ viewer { login } }")["viewer"]["login"]
    author = repository.open_issue(repository.job, "Whose token")["user"]["login"]
    return expect(viewer == author == BOT, f"GraphQL says {viewer}, and REST {author}.")


def listed_writers(repository: Repository) -> str:
    writers = repository.job.get("/collaborators?permission=push&per_page=100")
    login = repository.maintainer_login
    is_listed = any(user["login"] == login for user in writers)
    return expect(
        is_listed, f"{len(writers)} are listed, {'with' if is_listed else 'not'} {login}."
    )


def permissions(repository: Repository) -> str:
    def of(login: str) -> str:
        found = repository.job.find(f"/collaborators/{quote(login)}/permission")
        return "404" if found is None else str(found["permission"])

    person = of(repository.maintainer_login)
    bot = of(BOT)
    return expect(
        person == "admin" and bot in ("404", "none", "read"),
        f"The maintainer's is {person}, and the bot's {bot}.",
    )


def longest_comment(repository: Repository) -> str:
    number = repository.open_issue(repository.job, "The longest comment")["number"]
    body = "<!-- trial -->\n".ljust(BODY_LIMIT, "x")
    kept = repository.job.post(f"/issues/{number}/comments", {"body": body})["body"]
    return expect(kept == body, f"Of {len(body)} bytes, {len(kept)} came back.")


def signed_images(repository: Repository) -> str:
    """No API attaches a file, so this looks for an image that a person has attached."""
    job = repository.job
    attached = re.compile(re.escape(repository.server_url) + r"/user-attachments/assets/([\w-]+)")
    route = f"/issues?state=all&creator={quote(repository.maintainer_login)}&per_page=100"
    for issue in job.get(route):
        if found := attached.search(issue["body"] or ""):
            return _fetch_signed(repository, issue["number"], found[1])
    raise UnsettledError(
        "No issue has an image. Open one, drop a PNG into its text, and run this job again."
    )


def _fetch_signed(repository: Repository, number: int, image: str) -> str:
    page = repository.job.send("GET", f"/issues/{number}", media="application/vnd.github.full+json")
    sources = re.findall(r'<img[^>]*\ssrc="([^"]*)"', page["body_html"])
    address = next((unescape(source) for source in sources if image in source), None)
    if address is None:
        raise RefutedError(f"The HTML of issue {number} has no image with that id.")
    # The query is the signature, and is shown nowhere.
    url = urlsplit(address)
    origin = f"{url.scheme}://{url.netloc}"
    wanted = f"https://{SIGNED_HOST}" if repository.is_github else repository.server_url
    has_its_form = re.fullmatch(rf"(/[^/]+)?/\d+/\d+-{image}(\.[^/]*)?", url.path) is not None
    expect(origin == wanted and has_its_form, f"The image is at {origin}{url.path}.")
    try:
        content = fetch(Request(address))
    except RequestError as error:
        raise RefutedError(f"Without a token, {origin} answered {error.status}.") from None
    return expect(
        content.startswith(IMAGE_STARTS),
        f"Without a token, {origin} gave {len(content)} bytes that start with {content[:4]!r}.",
    )


def largest_diagram(repository: Repository) -> str:
    lines = ["flowchart TD", *(f"  n{it // 10} --> n{it + 1}" for it in range(DIAGRAM_EDGES))]
    # The labels fill it up to its length.
    room = (DIAGRAM_LENGTH - len("\n".join(lines))) // DIAGRAM_EDGES - 1
    lines += [f'  n{it}["'.ljust(room - 2, "x") + '"]' for it in range(DIAGRAM_EDGES)]
    diagram = "\n".join(lines)
    body = f"```mermaid\n{diagram}\n```"
    issue = repository.open_issue(repository.job, "The largest diagram", body)
    raise UnsettledError(
        f"Only a browser draws it. Open {issue['html_url']}: it holds if you see a diagram, of "
        f"{DIAGRAM_EDGES} edges and {len(diagram)} characters, and no error."
    )


ASSUMPTIONS = [
    Assumption(
        "Labels that are added and removed in parallel all take effect.",
        "An issue's state, which is written in one round trip",
        parallel_labels,
    ),
    Assumption(
        "In a label's event, the issue's `updated_at` is the time of that label.",
        "Paying once for a label, and whether `cody:code` is later than the plan",
        label_time,
    ),
    Assumption(
        "`lastEditedAt` tells an edit of an issue's text, at once, and nothing else.",
        "Keeping text that no maintainer saw from the model",
        edit_time,
    ),
    Assumption(
        "`creator=` lists a bot's issues, and a new issue can be read by its number at once.",
        "Opening only one issue for a step of a dispatch",
        bot_as_creator,
    ),
    Assumption(
        "GraphQL's `viewer` names the job's token as REST does.",
        "Finding skflow's own comments",
        own_login,
    ),
    Assumption(
        "The job's token may list the collaborators who can push.",
        "Speed: without the list, each author of a comment costs a request",
        listed_writers,
    ),
    Assumption(
        "The job's token may ask for anybody's permission, and a bot's is no writer's.",
        "Who may give commands and approve code",
        permissions,
    ),
    Assumption(
        "A comment of 65,536 bytes is stored as it is, with its hidden mark.",
        "The thread comment and its record",
        longest_comment,
    ),
    Assumption(
        "An issue's HTML has its images at signed addresses on one host, which need no token.",
        "Showing the model a private repository's images",
        signed_images,
    ),
    Assumption(
        "GitHub draws a Mermaid diagram of up to 500 edges and 50,000 characters.",
        "When a plan is drawn by wave instead of by task",
        largest_diagram,
    ),
]
