"""Holds a request's body against the types of its vendor's own SDK."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai import types as google
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import BaseModel, TypeAdapter

from support.rest import Json


class GenerateContent(BaseModel):
    """Google's SDK has types for a request's fields, but none for the body around them."""

    systemInstruction: google.Content  # noqa: N815
    contents: list[google.Content]
    generationConfig: google.GenerationConfig  # noqa: N815
    tools: list[google.Tool] = []
    toolConfig: google.ToolConfig | None = None  # noqa: N815


TYPES = {
    "codex": ResponseCreateParamsStreaming,
    "claude": MessageCreateParamsStreaming,
    "gemini": GenerateContent,
    "local": CompletionCreateParamsStreaming,
}


@cache
def _adapter(provider: str) -> TypeAdapter[Any]:
    return TypeAdapter(TYPES[provider])


def _exhaust(value: object) -> None:
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | Iterator):
        for item in value:
            _exhaust(item)


def check_request(provider: str, body: Json) -> None:
    """Raises `pydantic.ValidationError`, also for a field that the SDK does not know."""
    _exhaust(_adapter(provider).validate_python(body, extra="forbid"))
