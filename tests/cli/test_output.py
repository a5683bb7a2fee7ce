import csv
import io
import os
import subprocess
from datetime import timedelta

import click
import pyarrow.parquet as pq
import pytest
from rich.cells import cell_len

from gpuhunt_catalog.cli import main
from gpuhunt_catalog.model.times import now
from tests.support.catalogs import listing
from tests.support.programs import CATALOG, catalog, catalog_json, cells, in_terminal

PROMISED = """id provider cloud instance_name native_key region zone country tier spot price price_per_gpu gpu_name
    gpu_variant gpu_vendor gpu_count gpu_memory cpu cpu_arch memory disk_size network_volumes shared_memory flags
    provider_data stock chance hours_in_stock hours_observed first_seen last_in_stock retired checked_at version"""
LISTINGS = [["query"], ["gpus"], ["regions"], ["history"], ["diff"], ["versions"], ["status"], ["providers"]]


def test_a_table_has_one_header_line_and_one_line_for_each_offer(place):
    pod = listing(gpu_count=8, price=23.92, region="EU-NL-1", country="NL", tier="secure", network_volumes=True)
    place.publish(now() - timedelta(hours=1.5), [pod])
    [offer] = place.catalog().query()
    assert in_terminal(100, "query", "--gpu", "H100:8", "--region", "europe").stdout.splitlines() == [
        "ID            GPU               PROVIDER  REGION   PRICE/H  STOCK     CHANCE  CHECKED",
        f"{offer.id}  8x H100 SXM 80GB  acme      EU-NL-1   $23.92  in stock     {offer.chance:.0%}  90m ago",
    ]


def test_a_terminal_gets_twenty_rows_and_a_pipe_gets_all(samples):
    command, total = ("query", "--store", samples.url), samples.catalog().query().total
    shown = in_terminal(100, *command)
    assert (len(cells(shown)), len(cells(catalog(*command)))) == (20, total)
    assert f"These are the first 20 of {total}." in shown.stderr


@pytest.mark.parametrize("command", LISTINGS, ids=str)
@pytest.mark.slow
def test_every_listing_fits_80_columns_and_has_json_and_csv_of_the_same_rows(samples, command):
    command = [*command, "--store", samples.url]
    table = in_terminal(80, *command).stdout
    assert 0 < max(map(len, table.splitlines())) <= (100 if command[0] == "versions" else 80)
    assert not set("…\x1b") & set(table)
    records = catalog_json(*command)
    rows = list(csv.DictReader(io.StringIO(catalog(*command, "--format", "csv").stdout)))
    assert [list(row) for row in rows] == [list(record) for record in records] != []


def test_json_has_every_match_and_every_promised_field(samples):
    offers = catalog_json("query", "--store", samples.url)
    assert len(offers) == samples.catalog().query().total > 100
    assert set(PROMISED.split()) <= offers[0].keys()
    assert offers[0]["checked_at"].endswith("Z")


def test_an_empty_result_is_no_failure_and_leaves_stdout_to_data(place):
    place.publish(0, [listing()])
    result = catalog("query", "--gpu", "B200", "--format", "json")
    assert (result.stdout, "No offer matches" in result.stderr) == ("[]\n", True)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "'=1"])
def test_csv_stays_text_in_a_spreadsheet(place, text):
    place.publish(0, [listing(text, region=text)])
    for command in ("query", "history", "regions"):
        [row] = csv.DictReader(io.StringIO(catalog(command, "--format", "csv").stdout))
        assert row["region"] == f"'{text}"


@pytest.mark.parametrize(
    "command", [*LISTINGS[:5], ["query", "--max-price", "1"], ["query", "--format", "csv"]], ids=str
)
def test_markup_and_escape_codes_in_a_providers_strings_do_nothing(place, command):
    place.publish(0, [listing(region="[/b][red]\x1b]0;x\x07\x9b\u202e:smile:")])
    said = catalog(*command).output
    assert "[/b][red]" in said
    assert not set("\x1b\x07\x9b\u202e") & set(said)


def test_history_plots_price_and_stock_and_shows_gaps(place):
    for at, price, stock in [(0, 2, "in_stock"), (1, 2, "sold_out"), (4, 3, "in_stock")]:
        place.publish(at, [listing(price=price, stock=stock)])
    lines = [line.strip() for line in in_terminal(80, "history", place.offers()["a"].id).stdout.splitlines()]
    assert (lines[0], lines[5], lines[6]) == ("$3.00 │    •", "$2.00 │••", "in stock │█_··█")


@pytest.mark.parametrize(
    ("words", "wanted"), [("--gpu h10", "H100"), ("--region us,eu-r", "us,EU-RO-1"), ("--region icel", "iceland")]
)
def test_completion_knows_gpu_and_region_names(place, words, wanted):
    place.publish(0, [listing()])
    environment = os.environ | {
        "_CATALOG_COMPLETE": "bash_complete",
        "COMP_WORDS": f"catalog query {words}",
        "COMP_CWORD": "3",
    }
    assert (
        subprocess.run([CATALOG], env=environment, capture_output=True, text=True).stdout.strip() == f"plain,{wanted}"
    )


@pytest.mark.parametrize("command", main.list_commands(None))
def test_every_command_and_option_has_help(command):
    assert catalog(command, "--help").stdout.startswith(f"Usage: catalog {command}")
    top = main.get_command(None, command)
    for subcommand in [top, *getattr(top, "commands", {}).values()]:
        options = [option for option in subcommand.params if option.param_type_name == "option"]
        assert [thing.name for thing in (subcommand, *options) if not thing.help] == []


@pytest.mark.parametrize("command", [*LISTINGS, ["plan", "--hours", 1], ["prices"], ["availability"]], ids=str)
@pytest.mark.slow
def test_parquet_has_the_columns_and_rows_of_json(samples, command):
    command = [*command, "--store", samples.url]
    table = pq.read_table(io.BytesIO(catalog(*command, "--format", "parquet").stdout_bytes))
    records = catalog_json(*command)
    assert (table.column_names, len(table)) == (list(records[0]), len(records))


def test_parquet_is_not_written_to_a_terminal():
    assert "Send it to a file" in in_terminal(80, "query", "--format", "parquet", status=2).stderr


def test_a_mistyped_command_gets_a_suggestion():
    assert "Did you mean query?" in catalog("qeury", status=2).stderr


def test_a_plot_of_several_providers_does_not_follow_their_polling_times(place):
    for at in range(4):
        place.publish(at, [listing(price=3)])
    for at in (0, 3):
        place.publish(at, [listing(price=2)], "zeta")
    lines = [line.strip() for line in in_terminal(80, "history", "--gpu", "H100").stdout.splitlines()]
    assert lines[:2] == ["$2.00 │••••", "in stock │████"]


def test_a_table_is_aligned_with_wide_letters_and_coloured_only_where_that_is_wanted(place, monkeypatch):
    place.publish(0, [listing(region="東京"), listing(region="oslo", price=12)])
    plain = catalog("regions").stdout
    assert len({cell_len(line) for line in plain.splitlines()}) == 1
    monkeypatch.setenv("FORCE_COLOR", "1")
    coloured = catalog("regions").stdout
    assert click.unstyle(coloured) == plain != coloured
    monkeypatch.setenv("NO_COLOR", "1")
    assert catalog("regions").stdout == plain
