"""One repository on the emulator, as one user acts on it, and the events that this would send."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from support.git import Files
from support.rest import Json, Rest


@dataclass(frozen=True)
class Repo:
    account: Rest
    login: str
    full_name: str

    @property
    def api(self) -> Rest:
        """A client whose paths start at this repository, such as `/pulls`."""
        return Rest(f"{self.account.url}/repos/{self.full_name}", self.account.token)

    def add_collaborator(self, login: str, permission: str) -> None:
        self.api.request("PUT", f"/collaborators/{login}", {"permission": permission})

    def commit(self, files: Files) -> str:
        """Adds a commit to `main` and returns its SHA."""
        parent = self.api.get("/git/ref/heads/main")["object"]["sha"]
        base_tree = self.api.get(f"/git/commits/{parent}")["tree"]["sha"]
        entries = [
            {"path": path, "mode": "100644", "type": "blob", "content": text}
            for path, text in files.items()
        ]
        tree = self.api.post("/git/trees", {"base_tree": base_tree, "tree": entries})["sha"]
        commit = {"message": "Add files", "tree": tree, "parents": [parent]}
        sha: str = self.api.post("/git/commits", commit)["sha"]
        self.api.request("PATCH", "/git/refs/heads/main", {"sha": sha})
        return sha

    def open_issue(self, title: str, body: str = "", labels: Sequence[str] = ()) -> int:
        issue = self.api.post("/issues", {"title": title, "body": body, "labels": list(labels)})
        return int(issue["number"])

    def comment(self, number: int, body: str) -> Json:
        """Comments, and returns the `issue_comment` event."""
        comment = self.api.post(f"/issues/{number}/comments", {"body": body})
        return self.issue_event(number, "created", comment=comment)

    def label(self, number: int, name: str) -> Json:
        """Adds a label, and returns the `issues` event."""
        labels = self.api.post(f"/issues/{number}/labels", {"labels": [name]})
        (label,) = (label for label in labels if label["name"] == name)
        return self.issue_event(number, "labeled", label=label)

    def issue_event(self, number: int, action: str, **details: Json) -> Json:
        """A webhook payload about the issue as it is now, with this user as the sender."""
        return {
            "action": action,
            "issue": self.api.get(f"/issues/{number}"),
            "repository": self.api.get(""),
            "sender": self.account.get(f"/users/{quote(self.login)}"),
            **details,
        }

    def comments(self, number: int) -> list[Json]:
        return self.api.get_all(f"/issues/{number}/comments")

    def labels(self, number: int) -> list[str]:
        return sorted(label["name"] for label in self.api.get_all(f"/issues/{number}/labels"))
