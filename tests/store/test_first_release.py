"""Beside release 0.1.0 itself, built from git."""

import json
import os
import subprocess
import sys
import tarfile
from datetime import timedelta

import pytest

from gpuhunt_catalog.model.times import now
from tests.support.catalogs import hour, listing
from tests.support.environment import OUTSIDE, ROOT
from tests.support.programs import UV, catalog, catalog_json, program

pytestmark = pytest.mark.programs

COMMIT = "68b169470c430fc6720f34acccf88f4507bd5a08"
H100 = "NVIDIA H100 80GB HBM3"
COMMANDS = """
import json, sys
from click.testing import CliRunner
from gpuhunt_catalog.cli import main
import gpuhunt_catalog
assert not hasattr(gpuhunt_catalog, "__version__")
results = [CliRunner().invoke(main, words, catch_exceptions=False) for words in json.loads(sys.argv[1])]
print(json.dumps([[result.exit_code, result.stdout, result.stderr] for result in results]))
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first-release")
    if subprocess.run([program("git"), "archive", "-o", folder / "source.tar", COMMIT], cwd=ROOT).returncode:
        pytest.skip("this checkout lacks the first release's commit: run `git fetch --unshallow`")
    with tarfile.open(folder / "source.tar") as source:
        source.extractall(folder / "source", filter="data")
    install = [
        *UV,
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--target",
        folder / "site",
        folder / "source",
    ]
    subprocess.run(install, env=OUTSIDE | {"PYTHONPATH": ""}, check=True)
    return folder / "site"


@pytest.fixture
def old(installed, tmp_path):
    """Runs some of that release's commands, and gives what the last one printed."""

    def run(*commands, status=0, **variables):
        environment = os.environ | variables | {"PYTHONPATH": f"{os.environ['PYTHONPATH']}{os.pathsep}{installed}"}
        words = json.dumps([command.split() for command in commands])
        done = subprocess.run(
            [sys.executable, "-c", COMMANDS, words], env=environment, cwd=tmp_path, capture_output=True
        )
        results = json.loads(done.stdout or pytest.fail(done.stderr.decode()))
        assert [each[0] for each in results] == [status] * len(commands), results
        return results[-1][1]

    return run


def collect(at):
    return f"collect runpod --observed-at {hour(at):%Y-%m-%dT%H:%MZ}"


def same_offers(old, at):
    """Ours, less what is new or is meant to differ."""
    words = f"query --gpu 0.. --at {hour(at):%Y-%m-%dT%H:%MZ} --format json"
    theirs, ours = json.loads(old(words)), json.loads(catalog(*words.split()).stdout)
    names = theirs[0].keys() - {"week", "hours_observed"}
    assert [{name: offer[name] for name in names} for offer in ours] == [{n: o[n] for n in names} for o in theirs]
    return ours


def test_it_and_this_release_take_turns_at_one_store(old, runpod, place):
    old(collect(0), collect(1))
    assert {offer["machine_kind"] for offer in same_offers(old, 1)} == {None}
    catalog("verify")

    upgraded = place.head("runpod").version
    for at in (2, 3):
        catalog(*collect(at).split())
    assert {offer["machine_kind"] for offer in same_offers(old, 3)} == {"container"}
    assert place.changes(since=upgraded) == []

    # One offer is sold out from here on, and so is not listed when the added columns are filled again.
    del runpod.gpus[H100]
    old("verify", collect(4), collect(25), collect(49), "prune --keep 0", "verify")
    catalog("verify")
    for at in (50, 73):
        catalog(*collect(at).split())
    catalog("verify")
    old("verify", "history", "status", "diff")
    assert {offer["machine_kind"] for offer in same_offers(old, 50) if offer["stock"] == "in_stock"} == {"container"}
    assert "changed" not in {kind for _, kind in place.changes()}


def test_a_price_list_whose_history_it_compacted_still_verifies(old, place, tmp_path):
    (tmp_path / "list.csv").write_text("instance_name,gpu_name,gpu_count,price,machine_kind\na,H100,1,2,vm\n")

    def imported(at):
        return f"import {tmp_path}/list.csv --provider lab --observed-at {hour(at):%Y-%m-%dT%H:%MZ}"

    catalog(*imported(0).split())
    old(imported(24))  # It keeps the offers file, with the column, and writes the history anew without.
    for at in (25, 26):
        catalog(*imported(at).split())
    catalog("verify")
    assert place.offers(at=hour(25))["a"].machine_kind == "vm"


@pytest.mark.parametrize("variables", [{"JUPYTER_PASSWORD": "runpod"}, {"DB_PASSWORD": "secure"}], ids=str)
def test_the_next_poll_mends_what_it_made_of_a_password(old, runpod, place, variables):
    assert "REDACTED" in old(collect(0), "query --format json", **variables)
    del runpod.gpus[H100]
    catalog(*collect(1).split())
    offers = catalog_json("query")
    assert "REDACTED" not in str(place.store.offers(place.head("runpod")).to_pylist())
    assert {offer["stock"] for offer in offers if offer["instance_name"] == H100} == {"sold_out"}
    catalog("verify")
    old("verify")


def test_the_week_of_an_offer_that_it_first_saw_is_counted_after_the_upgrade(old, runpod, place):
    old(collect(0), collect(1))
    runpod.gpus[H100].free["EU-RO-1"] = 1
    old(collect(2))
    catalog(*collect(3).split())
    [offer] = place.catalog().query(gpu="H100", region="EU-RO-1", at=hour(3))
    assert (offer.hours_in_stock, offer.hours_observed) == (2, 4)


def test_it_reads_and_builds_on_a_store_after_a_withdrawal_and_a_repair(old, runpod, place):
    for at in range(26):
        place.publish(at / 10, [listing(price=2 + at / 100)], "runpod")
    place.publish(now() + timedelta(days=1), [listing()], "runpod")
    catalog("rollback", "runpod")
    place.store.blobs.delete([f"v2/runpod/{place.head('runpod').offers['gpu'].path}"])
    catalog("verify", "--repair")
    assert same_offers(old, 1)[0]["price"] == 2.1
    old("verify", "versions", "rollback runpod 3", "verify")
    catalog("verify")


def test_it_fails_on_an_accepted_gap_rather_than_answer_without_it(old, place):
    for at in (0, 1, 24, 25):
        place.publish(at, [listing(price=2 + at / 100)])
    catalog("prune", "--keep", "0")
    place.store.blobs.delete([f"v2/acme/{place.head().segments[0].changes.path}"])
    catalog("verify", "--repair", "--accept-loss")
    assert json.loads(old("query --format json"))[0]["price"] == 2.25
    old("query --at 2", status=1)
