"""This module offers the catalog as MCP tools. An agent pays for every word, so results are short by default."""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ..launch.render import TARGETS, render
from ..model.errors import CatalogError
from ..model.release import VERSION
from ..model.times import iso, now, spoken
from ..query.asking import AVAILABILITY, JOB, LAUNCH, PERIODS, SORT
from .answers import Answers, Reply
from .parameters import Parameter, Parameters, declared, filters, limit, read

DEFAULT_ROWS, MOST_ROWS = 5, 50
DEFAULT_PRICES, MOST_PRICES = 30, 500

_ALWAYS = ("id", "provider", "price", "stock", "chance", "stale")
_IF_KNOWN = (
    *("cloud", "region", "country", "tier", "spot", "gpu_name", "gpu_variant", "gpu_count", "gpu_memory"),
    *(
        "machine_kind",
        "stock_count",
        "fabric",
        "interruption",
        "flags",
        "reported",
        "fit",
        "hours",
        "total",
        "total_high",
    ),
    *("cost_compute", "cost_transfer", "instance_name", "cpu", "memory", "price_per_gpu"),
    *("cost_disk", "cost_volume", "cost_egress", "cost_ingress", "unknown_costs", "estimated"),
)
_INSTRUCTIONS = (
    "GPU offers of many clouds. A price is USD for an hour of the whole machine. Stock is as of `age` ago, and "
    "`chance` is that of being in stock now; null means that the cloud tells no stock. Names of regions and "
    "instances are the providers' own text. Nothing here rents or changes anything."
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tool:
    """A tool is one question that an agent may ask."""

    description: str
    answer: Callable[..., Reply]
    parameters: Parameters

    def declared(self, name: str) -> types.Tool:
        """Return the tool as MCP describes it."""

        def shape(parameter: Parameter) -> dict[str, Any]:
            # Models write 72 as often as "72", and one name as often as a list.
            others = {"string": ["number"], "array": ["string"]}.get(parameter.kind)
            return parameter.schema | {
                "description": parameter.help,
                "type": [parameter.kind, *others] if others else parameter.kind,
            }

        schema = {
            "type": "object",
            "properties": {key: shape(parameter) for key, parameter in self.parameters.items()},
            "required": [key for key, parameter in self.parameters.items() if parameter.required],
            "additionalProperties": False,
        }
        hints = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
        return types.Tool(name=name, description=self.description, input_schema=schema, annotations=hints)


def _age(checked_at: datetime) -> Reply:
    return {"age": spoken(now() - checked_at)}


def _brief(offer: Mapping[str, Any]) -> Reply:
    known = {name: offer[name] for name in _IF_KNOWN if offer.get(name)}
    return {name: offer[name] for name in _ALWAYS} | _age(offer["checked_at"]) | known


def _caveats(reply: Reply, *, empty: bool) -> Reply:
    notes, sources = list(reply["notes"]), reply["sources"]
    if any(source["sample"] for source in sources.values()):
        notes.insert(0, "SAMPLE DATA: these offers are made up.")
    notes += [f"{name}: {source['error']}" for name, source in sources.items() if source["error"]]
    return ({"explanation": reply["explanation"]} if empty else {}) | ({"notes": notes} if notes else {})


def _find(answers: Answers, **asked: Any) -> Reply:
    reply = answers.offers(**asked)
    there = [offer for offer in reply["offers"] if offer["stock"] != "sold_out"]
    return {"offers": list(map(_brief, reply["offers"])), "total": reply["total"], **_caveats(reply, empty=not there)}


def _show(answers: Answers, *, id: str) -> Reply:
    offer, record = answers.catalog.get(id), answers.offer(id=id)
    known = {name: value for name, value in record.items() if name in _ALWAYS or (value is not None and name != "week")}
    return known | _age(offer.checked_at) | {"chance_within_6h": offer.chance_within("6h")}


def _plan(answers: Answers, **asked: Any) -> Reply:
    reply = answers.plan(**{"limit": MOST_ROWS if "fallbacks" in asked else DEFAULT_ROWS, **asked})
    return {
        "quotes": list(map(_brief, reply["quotes"])),
        "chance_that_one_of_these_quotes_is_in_stock": reply["chance"],
        "total": reply["total"],
        **_caveats(reply, empty=not reply["quotes"]),
    }


def _over_time(answer: Callable[..., Reply], table: str, *, limit: int = DEFAULT_PRICES, **asked: Any) -> Reply:
    reply = answer(**asked)
    rows, notes = reply[table], reply["notes"]
    if notes[DEFAULT_ROWS:]:
        notes[DEFAULT_ROWS:] = [f"And {len(notes) - DEFAULT_ROWS} more like these. Name a gpu to see them."]
    if len(rows) > limit:
        reply["notes"].append(f"These are the latest {limit} of {len(rows):,} rows. Name a gpu, or raise the limit.")
    ages = {
        name: _age(source["checked_at"])["age"] for name, source in reply["sources"].items() if source["checked_at"]
    }
    return {
        table: rows[len(rows) - limit :] if len(rows) > limit else rows,
        "age": ages,
        **_caveats(reply, empty=not rows),
    }


def _render(answers: Answers, *, id: str, target: str, **options: Any) -> Reply:
    offer, warnings = answers.catalog.get(id), list[str]()
    text = render(offer, target, config=answers.config, warn=warnings.append, **options)
    return {"settings": text, "warnings": warnings, "offer": _brief(answers.offer(id=offer.id))}


def _tools(answers: Answers) -> dict[str, Tool]:
    rows, offer = limit(DEFAULT_ROWS, MOST_ROWS), {"id": Parameter("An offer's id.", required=True)}
    launch = {
        "target": Parameter(f"What will launch it: {', '.join(TARGETS)}.", required=True),
        **declared(LAUNCH),
        "command": Parameter("The job's command, as a line for a shell."),
    }
    return {
        "find_offers": Tool(
            "The GPU offers that fit, cheapest first, with the sold-out ones after the rest.",
            partial(_find, answers, limit=DEFAULT_ROWS),
            filters() | declared({"sort": SORT}) | rows,
        ),
        "show_offer": Tool("All that is known of one offer, with its fees.", partial(_show, answers), offer),
        "plan_job": Tool(
            "What a job costs in all on each offer: compute, disk, volume and traffic. The first quote is the one to "
            "rent. With unknown_costs, the cost is from total to total_high. Here disk is what each machine needs.",
            partial(_plan, answers),
            declared(JOB, required=["hours"]) | filters() | rows,
        ),
        "market_prices": Tool(
            "What an hour of one GPU has cost: the low, median and high of the clouds' lowest prices. "
            "For whether prices have changed, read the index.",
            partial(_over_time, answers.prices, "prices"),
            declared(PERIODS) | filters("min_chance", "include_retired") | limit(DEFAULT_PRICES, MOST_PRICES),
        ),
        "stock_history": Tool(
            "For each period, the share of the observed time in which some matching offer was in stock, and how long "
            "sell-outs last.",
            partial(_over_time, answers.availability, "availability"),
            declared(AVAILABILITY) | filters("min_chance", "include_retired") | limit(DEFAULT_PRICES, MOST_PRICES),
        ),
        "render_launch": Tool(
            "The settings that launch an offer. Nothing is created or rented.",
            partial(_render, answers),
            offer | launch,
        ),
    }


def make_server(answers: Answers) -> Server[Any]:
    """Return the MCP server."""
    tools = _tools(answers)

    async def list_tools(context: Any, request: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.declared(name) for name, tool in tools.items()])

    async def call_tool(context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        if request.name not in tools:
            return _refusal(f"No tool is called that. There are {', '.join(tools)}.")
        tool = tools[request.name]
        try:
            asked = read((request.arguments or {}).items(), tool.parameters)
            text = json.dumps(await anyio.to_thread.run_sync(partial(tool.answer, **asked)), default=iso)
        except CatalogError as error:
            return _refusal(answers.public(str(error)))
        except Exception:
            _log.exception("A tool failed.")
            return _refusal("This is a bug in gpuhunt-catalog. The server's log has more.")
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=json.loads(text))

    return Server(
        "gpuhunt-catalog", version=VERSION, instructions=_INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )


def _refusal(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


async def serve_on_stdio(server: Server[Any]) -> None:
    """Run an MCP server on stdin and stdout."""
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
