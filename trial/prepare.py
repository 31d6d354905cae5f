"""Makes a copy of skflow's repository fit for the trial. Doing so again changes nothing."""

from pathlib import Path

from trial.client import RequestError
from trial.repository import HOW_TO_GET_A_TOKEN, NotReadyError, Repository

STAGE = Path(__file__).parent / "stage"
WORKFLOWS = ".github/workflows/"


def prepare(repository: Repository) -> None:
    try:
        allow_pull_requests(repository)
        disable_other_workflows(repository)
        commit_stage(repository)
    except RequestError as error:
        if error.status in (403, 404):
            raise NotReadyError(f"{error} {HOW_TO_GET_A_TOKEN}") from None
        raise


def allow_pull_requests(repository: Repository) -> None:
    route = "/actions/permissions/workflow"
    if repository.maintainer.get(route)["can_approve_pull_request_reviews"]:
        return
    try:
        repository.maintainer.send("PUT", route, {"can_approve_pull_request_reviews": True})
    except RequestError as error:
        if error.status == 409:
            raise NotReadyError(
                "The organisation does not let Actions create pull requests. Allow that in its "
                "Settings, Actions, General, or make the copy under a personal account."
            ) from None
        raise
    print("Allowed Actions to create pull requests")


def disable_other_workflows(repository: Repository) -> None:
    """skflow's own CI would be one of each pull request's checks, and its agent would join in."""
    for workflow in repository.maintainer.get("/actions/workflows?per_page=100")["workflows"]:
        path = workflow["path"]
        # Dependabot's and the like are listed too, under paths that are no files.
        is_other = path.startswith(WORKFLOWS) and not path.startswith(f"{WORKFLOWS}trial")
        if is_other and workflow["state"] == "active":
            repository.maintainer.send("PUT", f"/actions/workflows/{workflow['id']}/disable")
            print(f"Disabled {path}")


def commit_stage(repository: Repository) -> None:
    """skflow reads its settings from the default branch, and GitHub reads most triggers there."""
    files = {
        path.relative_to(STAGE).as_posix(): path.read_text(encoding="utf-8")
        for path in sorted(STAGE.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    head = repository.head()
    commit = repository.commit(repository.maintainer, files, head)
    if repository.tree_of(commit) != repository.tree_of(head):
        repository.move(repository.maintainer, repository.default_branch, commit)
        print(f"Committed {', '.join(files)}")
