"""aimock, an independent mock of the OpenAI, Anthropic and Gemini APIs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.process import serve
from support.rest import Json, Rest


@dataclass(frozen=True)
class Aimock:
    url: str

    def env(self) -> dict[str, str]:
        """Points the four built-in providers here."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "key-of-openai",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "key-of-anthropic",
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_KEY": "key-of-gemini",
            "LOCAL_BASE_URL": f"{self.url}/v1",
            "LOCAL_MODEL": "scripted",
        }

    def requests(self) -> list[Json]:
        """Its journal, oldest first. Bodies are in OpenAI's chat form, whichever API was called."""
        return list(Rest(self.url).get("/__aimock/journal"))


@contextmanager
def start_aimock(folder: Path, fixtures: list[Json]) -> Iterator[Aimock]:
    (folder / "fixtures.json").write_text(json.dumps({"fixtures": fixtures}))
    command = ["llmock", "--fixtures", "fixtures.json", "--validate-on-load", "--strict"]
    with serve(command, folder=folder, ready_path="/__aimock/health") as url:
        yield Aimock(url)
