"""Pull requests and their reviews."""

from trial.client import Client, Json, RequestError
from trial.probes.issues import BODY_LIMIT
from trial.repository import Repository
from trial.table import Assumption, RefutedError, UnsettledError, expect

PULLS_AT_ONCE = 3
NOTES = "trial-notes.txt"
# It has the same name in every attempt, so that a later one finds what a person has done.
CRLF_BRANCH = "trial/crlf"
CRLF_BEFORE = "one\r\ntwo\r\nthree\r\n"
CRLF_AFTER = "one\r\n2a\r\n2b\r\nthree\r\n"


def review(by: Client, pull: Json, line: int, text: str) -> None:
    comment = {"path": NOTES, "line": line, "side": "RIGHT", "body": text}
    body = {"commit_id": pull["head"]["sha"], "event": "COMMENT", "body": "For the trial."}
    by.post(f"/pulls/{pull['number']}/reviews", body | {"comments": [comment]})


def pull_after_ref(repository: Repository) -> str:
    for number in range(PULLS_AT_ONCE):
        commit = repository.commit(repository.job, {NOTES: f"{repository.tag} {number}\n"})
        branch = repository.branch(repository.job, f"at-once-{number}", commit)
        pull = repository.open_pull(repository.job, branch)
        expect(pull["head"]["sha"] == commit, f"{pull['html_url']} opened on another commit.")
        owner = repository.job.repository.partition("/")[0]
        listed = repository.job.get(f"/pulls?state=open&head={owner}:{branch}")
        expect(len(listed) == 1, f"{len(listed)} pull requests are listed for its branch.")
        repository.pause()
    return f"{PULLS_AT_ONCE} of {PULLS_AT_ONCE} opened at the first try, and were listed at once."


def repeated_mutations(repository: Repository) -> str:
    job = repository.job
    pull = repository.propose(job, "draft", {NOTES: "draft\n"})
    for name, is_draft in (
        ("convertPullRequestToDraft", True),
        ("markPullRequestReadyForReview", False),
    ):
        call = f"{name}(input: {{ pullRequestId: $id }}) {{ clientMutationId }}"
        mutation = f"mutation($id: ID!) {{ {call} }}"
        for time in ("first", "second"):
            job.graphql(mutation, id=pull["node_id"])
            found = job.get(f"/pulls/{pull['number']}")["draft"]
            expect(found == is_draft, f"After the {time} {name}, draft is {found}.")
    return "Each was sent twice without an error, and the second changed nothing."


def own_verdict(repository: Repository) -> str:
    pull = repository.propose(repository.job, "verdict", {NOTES: "verdict\n"})
    verdict = {"event": "REQUEST_CHANGES", "body": "For the trial."}
    try:
        repository.job.post(f"/pulls/{pull['number']}/reviews", verdict)
    except RequestError as refusal:
        return expect(refusal.status == 422, str(refusal))
    raise RefutedError("The bot requested changes on its own pull request.")


def line_outside_diff(repository: Repository) -> str:
    pull = repository.propose(repository.job, "anchor", {NOTES: "anchor\n"})
    repository.pause()
    try:
        review(repository.job, pull, 100, "There is no such line.")
    except RequestError as refusal:
        left = repository.job.get(f"/pulls/{pull['number']}/reviews")
        return expect(refusal.status == 422, f"{len(left)} reviews were left behind. {refusal}")
    raise RefutedError("A comment on line 100 of a file of one line was accepted.")


def longest_finding(repository: Repository) -> str:
    pull = repository.propose(repository.job, "longest", {NOTES: "longest\n"})
    repository.pause()
    review(repository.job, pull, 1, "x" * BODY_LIMIT)
    (kept,) = (it["body"] for it in repository.job.get(f"/pulls/{pull['number']}/comments"))
    return expect(len(kept) == BODY_LIMIT, f"Of {BODY_LIMIT} bytes, {len(kept)} came back.")


def outdated_line(repository: Repository) -> str:
    job = repository.job
    pull = repository.propose(job, "outdated", {NOTES: "one\ntwo\nthree\n"})
    repository.pause()
    review(job, pull, 2, "This line will change.")

    def line() -> int | None:
        (comment,) = job.get(f"/pulls/{pull['number']}/comments")
        number: int | None = comment.get("line")
        return number

    expect(line() == 2, "The comment has no line even before the change.")
    changed = repository.commit(job, {NOTES: "one\n2\nthree\n"}, pull["head"]["sha"])
    repository.move(job, pull["head"]["ref"], changed)
    repository.wait_for(lambda: line() is None or None, minutes=1)
    after = line()
    return expect(after is None, f"The comment's line was 2, and is {after or 'null'} now.")


def crlf_suggestion(repository: Repository) -> str:
    """No API applies a suggestion, so one attempt offers it and a later one reads the result."""
    job = repository.job
    if job.find(f"/git/ref/heads/{CRLF_BRANCH}") is None:
        # skflow's own attributes ask for LF.
        commit = repository.commit(job, {NOTES: CRLF_BEFORE, ".gitattributes": "# None\n"})
        job.post("/git/refs", {"ref": f"refs/heads/{CRLF_BRANCH}", "sha": commit})
        pull = repository.open_pull(job, CRLF_BRANCH)
        repository.pause()
        review(job, pull, 2, "```suggestion\n2a\n2b\n```")
    text = repository.read(NOTES, repository.head(CRLF_BRANCH))
    if text == CRLF_BEFORE:
        raise UnsettledError(
            f'Only a person can apply it. Press "Commit suggestion" in the pull request '
            f"{CRLF_BRANCH}, and run this job again."
        )
    return expect(text == CRLF_AFTER, f"{CRLF_BEFORE!a} became {text!a}.")


ASSUMPTIONS = [
    Assumption(
        "A pull request can be opened right after its ref, and is listed for its branch at once.",
        "Opening it without a wait, and only once if the answer is lost",
        pull_after_ref,
    ),
    Assumption(
        "Making a draft a draft, or a ready pull request ready, is harmless.",
        "Sending either again when its answer is lost",
        repeated_mutations,
    ),
    Assumption(
        "An author cannot request changes on their own pull request.",
        "One reason why a review only comments",
        own_verdict,
    ),
    Assumption(
        "A review with a line outside the diff is refused with 422.",
        "Moving the findings into the review's text instead of losing them",
        line_outside_diff,
    ),
    Assumption(
        "A comment on a line may have 65,536 bytes.",
        "Long findings and suggestions",
        longest_finding,
    ),
    Assumption(
        "A comment's `line` is null once a commit has changed that line.",
        "The place that the model is given for a review thread",
        outdated_line,
    ),
    Assumption(
        "A suggestion written with LF takes on the line ends of a CRLF file.",
        "Offering suggestions on such files",
        crlf_suggestion,
    ),
]
