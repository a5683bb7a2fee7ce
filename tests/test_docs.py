"""The manual's commands and code run, and what it repeats from the source is still true."""

import re
import shlex
import shutil
from datetime import timedelta
from pathlib import Path

import click
import httpx
import pytest

from gpuhunt_catalog import Offer
from gpuhunt_catalog.cli import main
from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.publish.collect.run import collect_one
from gpuhunt_catalog.query.filters import OPTIONS, flag
from gpuhunt_catalog.query.watches import check_watches
from gpuhunt_catalog.scrape import FeeTable, level
from gpuhunt_catalog.scrape.registry import load_provider
from gpuhunt_catalog.scrape.run import Origin
from gpuhunt_catalog.scrape.sample import load_sample
from gpuhunt_catalog.settings import Settings, load_settings
from tests.support.catalogs import Place, listing
from tests.support.environment import ROOT
from tests.support.programs import catalog
from tests.support.runpod import KEY
from tests.support.scraping import OURS

PAGES = {path.name: path.read_text() for path in (*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md"))}


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", PAGES[page], re.S | re.M)


def commands(page):
    return re.findall(r"^(?:\$ )?catalog (.*)", "".join(blocks(page, "sh|console")), re.M)


@pytest.fixture(scope="module")
def three_days(tmp_path_factory, sealed_environment):
    place = Place(tmp_path_factory.mktemp("store"))
    with pytest.MonkeyPatch.context() as patch:
        # Everything is in stock at the first and the last poll, so that the offers in the examples exist.
        for name, hours in [("runpod", 72), ("runpod", 36), ("runpod", 1), ("aws", 1)]:
            patch.setattr(
                "gpuhunt_providers.runpod.sample.level", lambda name, at, hours=hours: 0.5 if hours == 36 else 1
            )
            sample, at = load_sample(name), now() - timedelta(hours=hours)
            assert collect_one(
                place.store, Settings(), name, at, origin=Origin(sample.transport(at), sample.environment)
            ).version
    return place


@pytest.fixture
def checkout(three_days, place, serve, tmp_path, monkeypatch):
    """A user's view: the project's folder, a store, and RunPod as the one cloud that answers."""
    for store in (place.url, Path("~/.local/share/gpuhunt-catalog/demo").expanduser()):
        shutil.copytree(three_days.url, store)
    for folder in ("examples", "schedules"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RUNPOD_API_KEY", KEY)
    monkeypatch.setattr("gpuhunt_providers.runpod.sample.level", lambda name, at: 1)

    def answer(request):
        if "network-volumes" in request.url.path:
            return httpx.Response(200, json={"dataCenter": "EU-NL-1"})
        return load_sample("runpod").reply(request, now()) if "runpod" in request.url.host else httpx.Response(404)

    serve(answer)


@pytest.mark.parametrize("page", sorted(filter(commands, PAGES)))
@pytest.mark.slow
def test_the_commands_of_each_page_run_in_order(checkout, page):
    for command in commands(page):
        words = shlex.split(command)
        polls_all = words == ["collect"] or words[0] == "schedule"
        # The daemon has a test of its own.
        result = catalog(*words, *["--once", "--all"] * (words[0] == "schedule"), status=3 if polls_all else 0)
        assert "No offer matches" not in result.stderr, command


def test_the_librarys_examples_run(checkout, capsys):
    names = {}
    for code in blocks("library.md", "python"):
        exec(code, names)
    assert "runpod EU-NL-1" in capsys.readouterr().out
    assert names["plan"].total and "runpod" in names["cursor"]


def test_the_configuration_examples_load(tmp_path):
    alerts, watch = reversed(blocks("watching.md", "toml"))
    (config := tmp_path / "c.toml").write_text(
        "".join([alerts, watch, *blocks("launching.md", "toml"), *blocks("teams.md", "toml")])
    )
    check_watches(settings := load_settings(config=config))
    assert (list(settings.launch), settings.discounts) == (["docker", "kubernetes"], {"aws": 0.2})
    assert settings.heartbeat and settings.watches["h100-europe"].filters["max_price"] == 25


def test_the_example_table_of_fees_loads(tmp_path):
    (path := tmp_path / "fees.toml").write_text(blocks("adding-a-provider.md", "toml")[1])
    offer = FeeTable(path).filled(listing("metal-h100", region="us-east-1"))
    assert (offer.egress_price, offer.billing_step, offer.fabric) == (0.09, 1, "infiniband")


def test_the_schedulers_walk_moves_on_after_a_failed_launch(checkout):
    names, tried = {}, []
    exec(*blocks("walks.md", "python"), names)
    assert names["launch"](tried.append) is None
    assert names["launch"](lambda settings: settings not in tried) and len(tried) == 5


def test_each_command_has_an_example_that_it_can_parse():
    context = click.Context(main)
    for name in main.list_commands(context):
        command = main.get_command(context, name)
        for path, found in {
            (name,): command,
            **{(name, key): sub for key, sub in getattr(command, "commands", {}).items()},
        }.items():
            examples = re.findall(rf"^ +catalog {' '.join(path)}\b(.*)", found.help, re.M)
            assert examples, path
            for example in examples:
                found.make_parser(click.Context(found, **found.context_settings)).parse_args(shlex.split(example))


def test_the_example_provider_is_shown_as_it_is():
    for language, name in (("python", "acme_offers.py"), ("toml", "pyproject.toml")):
        assert blocks("adding-a-provider.md", language)[0] == (ROOT / "examples/acme" / name).read_text()


@pytest.mark.parametrize("name", OURS)
def test_the_table_of_providers_is_current(name):
    provider = load_provider(name)
    row = next(line for line in PAGES["providers.md"].splitlines() if line.startswith(f"| {name} |"))
    assert row.endswith(f"| {provider.reports_stock} | {provider.checked_against} |")
    assert all(key.name in row for key in provider.keys if key.required)


def test_every_filter_and_field_is_documented():
    assert [name for name in OPTIONS.keys() - {"any_of"} if f"`{flag(name)}`" not in PAGES["querying.md"]] == []
    assert [name for name in Offer.__annotations__ if f"`{name}`" not in PAGES["library.md"]] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    folder = ROOT if (ROOT / page).exists() else ROOT / "docs"
    for file, heading in re.findall(r"\]\(([^#)]*)#?([^)]*)\)", PAGES[page]):
        assert (folder / file).exists(), file
        if heading:
            headings = re.findall("^#+ (.*)", PAGES[Path(file).name or page], re.M)
            assert heading in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], (
                heading
            )


def test_the_offer_in_the_examples_is_in_stock_at_some_hour_of_any_demo():
    for day in range(60):
        hours = (now() + timedelta(days=day, hours=hour) for hour in range(24))
        assert max(level("NVIDIA H100 80GB HBM3EU-NL-1", at) for at in hours) == 1
