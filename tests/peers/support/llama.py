"""llama.cpp serving SmolLM2-135M-Instruct: real answers, but assert only on their shape."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.locations import PEERS
from support.process import Command, serve

CONTEXT_TOKENS = 8192


@dataclass(frozen=True)
class Llama:
    url: str
    model: str = "smollm2"
    api_key: str = "key-of-llama"

    def env(self) -> dict[str, str]:
        """Points the provider `local` here."""
        return {
            "LOCAL_BASE_URL": f"{self.url}/v1",
            "LOCAL_API_KEY": self.api_key,
            "LOCAL_MODEL": self.model,
        }


@contextmanager
def start_llama(folder: Path, context_tokens: int = CONTEXT_TOKENS) -> Iterator[Llama]:
    command: Command = [
        "llama-server",
        *("--model", PEERS / "model" / "smollm2.gguf"),
        *("--alias", Llama.model),
        *("--api-key", Llama.api_key),
        *("--ctx-size", str(context_tokens)),
        *("--parallel", "1"),
        *("--threads", str(len(os.sched_getaffinity(0)))),
        "--offline",
        "--no-ui",
    ]
    with serve(command, folder=folder, ready_path="/health") as url:
        yield Llama(url)
