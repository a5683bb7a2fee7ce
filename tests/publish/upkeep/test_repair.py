"""Whatever is wrong with a store, the error names one command, and that command puts it right."""

import json
import re
import resource
import shlex
import shutil
import signal
import subprocess
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from gpuhunt_catalog import StoreError
from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.store.documents import encode
from tests.support.catalogs import Place, hour, listing
from tests.support.programs import CATALOG, catalog

HOURS = (0, 1, 24, 25, 48, 49, 72, 73, 74)  # January ends at 48.
HEAD, STATUS = "v2/acme/latest.json", "v2/acme/status.json"


def rows(at):
    return [listing(price=2 + at / 100), listing("b", stock="in_stock" if at % 2 else "sold_out"), listing("c", None)]


def fill(place):
    for at in HOURS:
        place.publish(at, rows(at))
    return place


@pytest.fixture(scope="module")
def filled(tmp_path_factory, sealed_environment):
    return fill(Place(tmp_path_factory.mktemp("filled")))


@pytest.fixture
def full(filled, place):
    shutil.copytree(filled.url, place.url)
    return place


def files(place):
    head = place.head()
    named = {
        "offers": head.offers["gpu"],
        "checkpoint": head.checkpoints[0].offers,
        "month's changes": head.segments[0].changes,
        "day's changes": head.segments[1].changes,
        "day's polls": head.segments[1].polls,
        "hour's changes": head.recent[1].changes,
    }
    keys = {name: f"v2/acme/{file.path}" for name, file in named.items()}
    copy = f"v2/acme/versions/{head.version}.json"
    return keys | {"head": HEAD, "status": STATUS, "index": "v2/index.json", "copy": copy}


def past(place, hours=HOURS):
    return [
        [replace(offer, version=None) for offer in place.catalog().query(gpu="0..", at=hour(at) + timedelta(seconds=1))]
        for at in hours
    ]


def way_out(text):
    """Runs the one command that a message names."""
    [command] = set(re.findall(r"`catalog ([^`]+)`", text))
    return catalog(*shlex.split(command), status=None)


def snapshot(place):
    return {key: place.store.blobs.read(key).data for key in place.store.blobs.list("v2")}


@pytest.mark.parametrize("damage", ["deleted", pytest.param("overwritten", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "name",
    [
        "head",
        "index",
        "copy",
        "offers",
        "checkpoint",
        "month's changes",
        "day's changes",
        "day's polls",
        "hour's changes",
    ],
)
@pytest.mark.slow
def test_a_lost_or_damaged_file_is_rebuilt_with_nothing_lost(full, name, damage):
    before, changes, key = past(full), full.changes(gpu="0.."), files(full)[name]
    full.store.blobs.delete([key]) if damage == "deleted" else full.store.blobs.write(key, b"<html>")
    said, stored = catalog("verify", status=1).stderr, snapshot(full)
    assert "ould rebuild" in catalog("verify", "--repair", "--dry-run").stdout
    assert snapshot(full) == stored
    assert way_out(said).exit_code == 0
    assert (past(full), full.changes(gpu="0..")) == (before, changes)
    assert full.publish(800, rows(5)).error is None
    assert catalog("verify", "--repair").stdout == f"acme: ok, {full.head().sequence} versions\n"


@pytest.mark.parametrize("lost", [("head", "status", "index"), ("offers", "checkpoint", "head", "status")], ids=str)
@pytest.mark.slow
def test_several_losses_at_once_after_pruning(anywhere, lost):
    before = past(fill(anywhere), (1, 74))
    catalog("prune", "--keep", "0")
    anywhere.store.blobs.delete([files(anywhere)[name] for name in lost])
    assert way_out(catalog("query", status=None).stderr).exit_code == 0
    assert past(anywhere, (1, 74)) == before
    assert anywhere.store.status("acme").version == anywhere.head().version


def test_a_damaged_status_is_rebuilt_and_the_command_carries_the_store(full, monkeypatch):
    full.store.blobs.write(STATUS, b'{"format": 2, "version": "soon"}')
    monkeypatch.delenv("CATALOG_STORE")
    assert "rebuilt the status" in way_out(catalog("status", "--store", full.url, status=3).stderr).stdout
    assert full.publish(75, rows(75)).error is None


def test_a_head_that_went_backwards_or_was_altered_is_put_back(full):
    true = full.head()
    for wrong in (full.store.version("acme", true.parent), replace(true, offers={}), replace(true, provider="zeta")):
        full.store.blobs.write(HEAD, encode(wrong))
        assert way_out(full.publish(75, rows(75)).cause).exit_code == 0
        assert full.head() == true


def test_the_loser_of_a_race_is_not_taken_for_the_lost_head(full):
    true = full.head()
    loser = true.version[:-6] + "ffffff"
    entry = replace(true.recent[-1], poll=replace(true.poll, version=loser))
    manifest = replace(true, version=loser, recent=(*true.recent[:-1], entry))
    full.store.blobs.write(f"v2/acme/versions/{loser}.json", encode(manifest))
    full.store.blobs.delete([HEAD])
    catalog("verify", "--repair")
    assert full.head() == true


@pytest.mark.parametrize("name", ["day's changes", "day's polls"])
@pytest.mark.slow
def test_a_loss_that_cannot_be_rebuilt_is_accepted_only_on_request_as_a_gap(full, name):
    before, cursor = past(full), full.catalog().changes(until=hour(48)).cursor
    catalog("prune", "--keep", "0")
    key = files(full)[name]
    backup = full.store.blobs.read(key).data
    full.store.blobs.delete([key])
    refused = catalog("verify", "--repair", status=1).stderr
    assert full.head().gaps == ()
    assert (
        "accepted the loss of the history from 2026-02-01T00:00:00Z to 2026-02-01T01:00:00Z" in way_out(refused).stdout
    )

    assert full.publish(800, rows(5)).error is None
    assert "that gap is recorded" in catalog("verify").stderr
    assert past(full, (25, 74)) == [before[3], before[-1]]
    for at in (48, 49, 72):
        with pytest.raises(StoreError, match="was lost, so its catalog is unknown"):
            full.offers(at=hour(at))
    changes = full.catalog().changes(cursor)
    assert (changes.errors, "was lost" in changes.gaps["acme"], changes[0].observed_at) == ({}, True, hour(72))
    assert "was lost" in catalog("history", "--gpu", "H100").stderr
    seen = full.catalog().timelines(full.offers()["a"].id)["acme"]
    assert [earlier.price for earlier in seen] == [2, 2.01, 2.24, 2.25, 2.05]

    full.store.blobs.write(key, backup)
    assert "whose files are back" in catalog("verify", "--repair").stdout
    assert [earlier[0].price for earlier in past(full)] == [earlier[0].price for earlier in before]


def test_what_can_be_rebuilt_is_even_while_a_loss_waits_to_be_accepted(full):
    catalog("prune", "--keep", "0")
    full.store.blobs.delete([files(full)[name] for name in ("offers", "month's changes")])
    assert "rebuilt the head's offers" in catalog("verify", "--repair", status=1).stdout
    assert (full.offers()["a"].price, full.head().gaps) == (2.74, ())


def test_when_the_latest_versions_are_beyond_telling_it_goes_back_to_the_last_that_is_not(full):
    cursor, price = full.catalog().query().pin, 2.72
    catalog("prune", "--keep", "0")
    full.store.blobs.delete([files(full)[name] for name in ("offers", "hour's changes")])
    assert way_out(catalog("verify", "--repair", status=1).stderr).exit_code == 0
    assert full.offers()["a"].price == price
    full.publish(80, rows(80))
    assert [change.previous_price for change in full.catalog().changes(cursor) if change.previous_price] == [price]
    catalog("verify")


def test_with_only_the_status_left_it_starts_anew(full):
    full.store.blobs.delete(set(full.store.blobs.list("v2/acme")) - {STATUS})
    assert way_out(catalog("verify", "--repair", status=1).stderr).exit_code == 0
    assert full.publish(now() + timedelta(seconds=1), rows(1)).error is None
    catalog("verify")


def test_a_history_that_does_not_lead_to_the_head_becomes_a_gap(full):
    head = full.head()
    forged = replace(head, recent=(*head.recent[:-1], replace(head.recent[-1], changes=None)))
    for key in (HEAD, files(full)["copy"]):
        full.store.blobs.write(key, encode(forged))
    assert way_out(catalog("verify", "--repair", status=1).stderr).exit_code == 0
    assert full.offers()["a"].price == 2.74
    with pytest.raises(StoreError, match="was lost"):
        full.offers(at=hour(73))


def test_damage_that_only_older_versions_name_is_removed(full):
    older = full.store.version("acme", full.head().parent)
    for path in (older.offers["gpu"].path, f"versions/{older.parent}.json"):
        full.store.blobs.write(f"v2/acme/{path}", b"")
    assert way_out(catalog("verify", status=1).stderr).stdout.count("removed the damaged") == 2


@pytest.mark.slow
def test_polls_go_on_compacting_around_a_lost_file(place):
    for at in (0, 1, 2):
        place.publish(at, rows(at))
    place.store.blobs.delete([f"v2/acme/{place.head().recent[1].changes.path}"])
    outcomes = [place.publish(at, rows(at)) for at in range(3, 100, 4)]
    head = place.head()
    # Once at the day's end, and once at the month's.
    assert ["catalog verify acme --repair" in outcome.error for outcome in outcomes if outcome.error] == [True, True]
    assert [(segment.first, segment.last) for segment in head.segments[:3]] == [(1, 1), (2, 2), (3, 15)]
    assert (len(head.recent), len(head.checkpoints)) == (1, 2)
    assert place.offers(at=hour(27))["a"].price == 2.27


def test_without_the_index_no_provider_vanishes(anywhere):
    anywhere.publish(0, [listing()], "imported", source="import")
    anywhere.publish(0, [listing()])
    anywhere.store.blobs.delete(["v2/index.json"])
    assert list(anywhere.catalog().query().sources) == ["acme", "imported"]
    anywhere.publish(1, [listing()])
    assert json.loads(anywhere.store.blobs.read("v2/index.json").data)["providers"] == ["acme", "imported"]
    anywhere.store.blobs.write("v2/index.json", b'{"format": 2, "providers": ["acme"]}')
    assert way_out(catalog("verify", status=1).stderr).exit_code == 0
    assert anywhere.catalog().providers() == ["acme", "imported"]


@pytest.mark.slow
def test_manifests_stay_small_however_often_polls_come(place, monkeypatch):
    monkeypatch.setattr("gpuhunt_catalog.store.compaction.MOST_RECENT", 4)
    for minute in range(50):
        place.publish(minute / 60, [listing(price=2 + minute / 1000)])
    sizes = [path.stat().st_size for path in sorted(Path(place.url).glob("v2/acme/versions/*"))]
    assert max(sizes) < 1.6 * sizes[3]
    assert [(segment.first, segment.last) for segment in place.head().segments] == [(1, 32), (33, 48)]
    place.publish(24, [listing()])
    assert [(segment.first, segment.last) for segment in place.head().segments] == [(1, 50)]
    assert place.offers(at=hour(0.5))["a"].price == 2.03
    catalog("verify")


@pytest.mark.parametrize(("name", "content"), [("day's polls", None), ("day's changes", b"PAR1"), ("checkpoint", b"")])
def test_prune_keeps_what_a_lost_file_can_be_rebuilt_from(full, name, content):
    before, key = past(full), files(full)[name]
    full.store.blobs.delete([key]) if content is None else full.store.blobs.write(key, content)
    stored = snapshot(full)
    refusal = catalog("prune", "--keep", "0", status=1).stderr
    assert snapshot(full) == stored
    way_out(refusal)
    assert past(full) == before


def test_rollback_passes_over_a_repair_and_names_the_way_further_back(full):
    full.store.blobs.delete([files(full)["offers"]])
    catalog("verify", "--repair")
    assert "`catalog rollback acme TIME`" in catalog("rollback", "acme").stderr
    assert full.offers()["a"].price == 2.73
    assert "`catalog collect acme --force`" in catalog("rollback", "acme", "2001-01-01", status=1).stderr


def test_with_every_table_lost_one_repair_is_enough_and_the_history_tells_of_the_loss(full):
    full.store.blobs.delete([key for key in full.store.blobs.list("v2") if key.endswith(".parquet")])
    catalog("verify", "--repair", "--accept-loss")
    catalog("verify")
    assert "were lost" in full.catalog().changes().gaps["acme"]


def test_status_tells_of_a_provider_that_lost_its_head_and_its_status(full):
    full.store.blobs.delete([HEAD, STATUS])
    assert "`catalog verify acme --repair`" in catalog("status", status=3).stderr


def test_doctor_finds_a_disk_that_has_room_for_a_few_bytes_and_no_more(place, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Or the limit would cut short the compiled modules too.

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    done = subprocess.run([CATALOG, "doctor", "hyperstack"], preexec_fn=limit, capture_output=True, text=True)
    assert "File too large" in done.stdout + done.stderr


def test_a_commit_so_slow_that_prune_may_have_taken_its_files_begins_again(place, monkeypatch):
    times = iter([0, 10**6])
    monkeypatch.setattr("gpuhunt_catalog.publish.commit.monotonic", lambda: next(times, 0))
    assert place.publish(0, [listing()]).error is None
    assert len(place.store.blobs.list("v2/acme/offers")) == 2


def test_a_deleted_status_is_rebuilt_and_that_is_said(full):
    full.store.blobs.delete([STATUS])
    assert "the status" in catalog("verify", "--repair").stdout
    assert full.store.status("acme").version == full.head().version
