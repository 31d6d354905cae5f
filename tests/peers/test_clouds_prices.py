"""What skflow says that a request to Bedrock has cost, against Pydantic's genai-prices."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from genai_prices import Usage, calc_price

from support.answer import CONTRACT
from support.clouds import reply
from support.git import write_files
from support.locations import CHECKOUT
from support.relay import start_relay
from support.skflow import Skflow

DAY = datetime(2027, 1, 2, tzinfo=UTC)
MODELS = [
    "anthropic.claude-sonnet-5-6",
    "global.anthropic.claude-sonnet-5-6",
    "us.anthropic.claude-opus-5-6",
    "eu.anthropic.claude-opus-4-6-v1",
    "au.anthropic.claude-sonnet-4-6",
    "jp.anthropic.claude-haiku-4-5-20251001-v1:0",
    "openai.gpt-6.2-sol",
    "global.openai.gpt-6.2-sol",
]


@pytest.mark.parametrize("model", MODELS)
def test_a_request_costs_what_the_price_list_says(
    skflow: Skflow, tmp_path: Path, model: str
) -> None:
    usage = Usage(input_tokens=90_000, cache_read_tokens=50_000, output_tokens=7_000)
    listed = calc_price(usage, model, provider_id="aws", genai_request_timestamp=DAY)
    # The price goes by the model's name alone, so one wire format serves for all.
    config = {"providers": {"claude": {"via": "bedrock", "model": model}}}
    write_files(tmp_path, {".github/ai/agent.config.json": json.dumps(config)})
    message = {
        "content": [{"type": "text", "text": json.dumps(CONTRACT)}],
        "usage": {
            "input_tokens": 40_000,
            "cache_read_input_tokens": 50_000,
            "output_tokens": 7_000,
        },
    }

    with start_relay(lambda _: reply(200, message)) as server:
        env = {
            "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": server.url,
            "AWS_REGION": "eu-west-1",
            "AWS_BEARER_TOKEN_BEDROCK": "dummy-key",
            "GITHUB_OUTPUT": "outputs",
        }
        context = CHECKOUT / "examples/context.json"
        skflow("--provider=claude", "--context", context, env=env).expect(0)

    (cost,) = re.findall(r"^cost_usd(?:=|<<.*\n)(.+)", (tmp_path / "outputs").read_text(), re.M)
    assert float(cost) == pytest.approx(float(listed.total_price), abs=1e-6)
