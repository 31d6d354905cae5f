"""What skflow says that a request has cost, against Pydantic's genai-prices."""

import json
import re
from datetime import UTC, datetime
from http.client import HTTPMessage
from pathlib import Path

import pytest
from genai_prices import Usage, calc_price

from support.answer import CONTRACT
from support.locations import CHECKOUT
from support.relay import Reply, Request, start_relay
from support.skflow import Skflow

CATALOG = json.loads((CHECKOUT / "src/model/catalog.json").read_text())
VENDORS = {"gpt": "openai", "claude": "anthropic", "gemini": "google"}
# Some prices depend on the day. Move this on with the pinned release.
DAY = datetime(2027, 1, 2, tzinfo=UTC)


@pytest.mark.parametrize("model", CATALOG)
@pytest.mark.parametrize("input_tokens", [90_000, 300_000])
def test_a_request_costs_what_the_price_list_says(
    skflow: Skflow, tmp_path: Path, model: str, input_tokens: int
) -> None:
    usage = Usage(
        input_tokens=input_tokens,
        cache_read_tokens=50_000,
        cache_write_tokens=23_000,
        output_tokens=7_000,
    )
    vendor = VENDORS[model.split("-")[0]]
    listed = calc_price(usage, model, provider_id=vendor, genai_request_timestamp=DAY)

    def answer(_: Request) -> Reply:
        counts = {
            "prompt_tokens": input_tokens,
            "prompt_tokens_details": {"cached_tokens": 50_000, "cache_write_tokens": 23_000},
            "completion_tokens": 7_000,
        }
        body = {"choices": [{"message": {"content": json.dumps(CONTRACT)}}], "usage": counts}
        return 200, HTTPMessage(), json.dumps(body).encode()

    with start_relay(answer) as server:
        env = {"LOCAL_BASE_URL": server.url, "LOCAL_MODEL": model, "GITHUB_OUTPUT": "outputs"}
        context = CHECKOUT / "examples/context.json"
        skflow("--provider=local", "--context", context, env=env).expect(0)

    (cost,) = re.findall(r"^cost_usd(?:=|<<.*\n)(.+)", (tmp_path / "outputs").read_text(), re.M)
    assert float(cost) == pytest.approx(float(listed.total_price), abs=1e-6)
    assert listed.model.id == model
    assert listed.model.context_window == CATALOG[model]["window"]
