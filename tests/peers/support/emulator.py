"""The `emulate` GitHub emulator, seeded with a user for each role."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.locations import SUPPORT
from support.process import clean_environment, run, serve
from support.repo import Repo
from support.rest import Json, Rest

OWNER, WRITER, READER, STRANGER = USERS = ("owner", "writer", "reader", "stranger")
BOT = "github-actions[bot]"
REPOSITORIES = ("app", "library", "docs")

_APP_ID = _INSTALLATION_ID = 1
_USER_TOKENS = {login: f"token-of-{login}" for login in USERS}


@dataclass(frozen=True)
class Emulator:
    url: str
    tokens: dict[str, str]
    # The repository that is meant where none is named.
    main: str = REPOSITORIES[0]

    def rest(self, login: str = OWNER) -> Rest:
        return Rest(self.url, self.tokens[login])

    def repo(self, name: str | None = None, *, by: str = OWNER) -> Repo:
        return Repo(self.rest(by), by, f"{OWNER}/{name or self.main}")

    def env(self, name: str | None = None) -> dict[str, str]:
        """What a runner would tell a job in that repository about GitHub, and the job's token."""
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_GRAPHQL_URL": f"{self.url}/graphql",
            "GITHUB_REPOSITORY": self.repo(name).full_name,
            "GITHUB_TOKEN": self.tokens[BOT],
        }


@contextmanager
def start_emulator(folder: Path, repositories: Sequence[str] = REPOSITORIES) -> Iterator[Emulator]:
    make_credentials = ["node", str(SUPPORT / "app_credentials.mjs"), str(_APP_ID)]
    app = run(make_credentials, cwd=folder, env=clean_environment(folder)).expect(0).json()
    (folder / "seed.json").write_text(json.dumps(_seed(app["key"], repositories)))

    command = ["emulate", "start", "--service", "github", "--seed", "seed.json"]
    with serve(command, folder=folder, ready_path="/zen") as url:
        # Only an installation token acts as a user of type Bot.
        mint = f"/app/installations/{_INSTALLATION_ID}/access_tokens"
        bot_token = Rest(url, app["jwt"]).post(mint, {})["token"]
        emulator = Emulator(url, _USER_TOKENS | {BOT: bot_token}, repositories[0])
        for name in repositories:
            emulator.repo(name).add_collaborator(WRITER, "push")
            emulator.repo(name).add_collaborator(READER, "pull")
        yield emulator


def _seed(app_key: str, repositories: Sequence[str]) -> Json:
    writable = ("actions", "checks", "contents", "issues", "pull_requests")
    actions_app = {
        "app_id": _APP_ID,
        "slug": BOT.removesuffix("[bot]"),
        "name": "GitHub Actions",
        "private_key": app_key,
        "permissions": dict.fromkeys(writable, "write") | {"metadata": "read"},
        "installations": [{"installation_id": _INSTALLATION_ID, "account": OWNER}],
    }
    return {
        "tokens": {token: {"login": login} for login, token in _USER_TOKENS.items()},
        "github": {
            "users": [{"login": login} for login in USERS],
            "repos": [{"owner": OWNER, "name": name} for name in repositories],
            "apps": [actions_app],
        },
    }
