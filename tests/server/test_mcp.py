"""`catalog mcp`, through the SDK's own client."""

import json
import os
import re
from functools import partial

import jsonschema
import pytest
from mcp import StdioServerParameters

from gpuhunt_catalog import Catalog
from gpuhunt_catalog.server.answers import Answers
from gpuhunt_catalog.server.tools import make_server
from tests.support.environment import ROOT
from tests.support.programs import CATALOG, mcp_session


@pytest.fixture
def call(samples):
    server = make_server(Answers(partial(Catalog, samples.url, refresh=None, reports=False)))

    def one(name, **arguments):
        tools, [result] = mcp_session(server, (name, arguments))
        if result.is_error:
            return result.content[0].text
        jsonschema.validate(arguments, tools[name].input_schema)
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    return one


def test_offers_are_few_and_short_and_carry_age_and_chance(call, samples):
    found = call("find_offers", gpu="H100:8", max_price=100)
    assert [offer_row["id"] for offer_row in found["offers"]] == [
        offer.id for offer in samples.catalog().query(gpu="H100:8")[:5]
    ]
    assert found["total"] > 5 and len(json.dumps(found)) < 3000
    assert all({"age", "chance"} <= offer_row.keys() for offer_row in found["offers"])
    assert call("find_offers", provider=["aws"])["offers"][0]["chance"] is None
    assert "--max-price 0.001 removed the last" in call("find_offers", max_price=0.001)["explanation"]


def test_an_agent_gets_from_a_job_to_launch_settings(call):
    plan = call("plan_job", gpu="H100", provider="runpod", hours=72, disk="2TB", egress="5TB")
    best = plan["quotes"][0]
    assert best["total"] == pytest.approx(best["price"] * 72 + 2048 * 0.1 * 72 / 730)
    shown = call("show_offer", id=best["id"])
    assert shown["disk_price"] == 0.1 and shown["age"]
    settings = call("render_launch", id=best["id"], target="runpod", image="pytorch/pytorch")["settings"]
    assert shown["instance_name"] in settings


def test_market_prices_say_how_old_they_are_and_what_was_cut(call):
    assert call("market_prices", gpu="H100")["prices"][-1]["clouds"] > 5
    cut = call("market_prices", limit=3)
    assert len(cut["prices"]) == 3 and "the latest 3 of" in cut["notes"][-1] and "runpod" in cut["age"]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("find_offers", {"gpu": "H10O"}, "Did you mean H100?"),
        ("find_offers", {"live": True}, "would call a cloud"),
        ("find_offers", {"limit": 5000}, "from 0 to 50"),
        ("render_launch", {"id": "abcd", "target": "docker", "file": "/etc/passwd"}, "own files"),
        ("plan_job", {}, '"hours" is needed'),
        ("rent", {}, "No tool is called that"),
    ],
)
def test_a_wrong_call_is_an_error_that_says_why(call, name, arguments, message):
    assert message in call(name, **arguments)


@pytest.mark.slow
def test_the_manuals_lines_start_it_on_standard_input_and_output(samples):
    [lines] = re.findall(r"```json\n(.*?)```", (ROOT / "docs/serving.md").read_text(), re.S)
    [entry] = json.loads(lines)["mcpServers"].values()
    arguments = [samples.url if word.startswith("s3://") else word for word in entry["args"]]
    server = StdioServerParameters(command=CATALOG, args=arguments, env=dict(os.environ))
    tools, [result] = mcp_session(server, ("find_offers", {"gpu": "A100"}))
    assert len(tools) == 6 and all(tool.annotations.read_only_hint for tool in tools.values())
    assert result.structured_content["offers"][0]["gpu_name"] == "A100"
