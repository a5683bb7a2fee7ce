"""The stored format, as docs/format.md describes it and as other programs read it."""

import json
import re
from dataclasses import replace

import duckdb
import pytest

from gpuhunt_catalog import Offer, StoreError
from gpuhunt_catalog.model.listing import Listing
from gpuhunt_catalog.model.schema import ADDED, EVENT, OFFERS, POLLS, WRITER
from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.store.documents import Manifest, Status, encode
from tests.support.catalogs import hour, listing
from tests.support.environment import ROOT
from tests.support.programs import catalog

FORMAT = (ROOT / "docs/format.md").read_text()


def test_a_value_that_is_learnt_or_lost_is_drift_and_only_some_that_move_are_shown(place):
    steps = [{}, {"machine_kind": "vm", "cuda_version": "12.4"}, {"machine_kind": "vm", "cuda_version": "12.8"}]
    for at, fields in enumerate([*steps, {"machine_kind": "container"}, {}]):
        place.publish(at, [listing(**fields)])
    changes = place.catalog().changes()
    assert [(change.change, change.fields) for change in changes] == [("added", None), ("changed", "machine_kind")]
    assert [place.offers(at=hour(at))["a"].cuda_version for at in range(4)] == [None, "12.4", "12.8", None]


def test_a_publisher_that_knows_less_than_the_head_writes_nothing_and_a_reader_reads_on(runpod, place):
    for ago in ("3h", "2h"):
        catalog("collect", "runpod", "--observed-at", ago)
    head = place.head("runpod")
    assert head.min_writer == WRITER
    for key in ("latest.json", f"versions/{head.version}.json"):
        place.store.blobs.write(f"v2/runpod/{key}", encode(replace(head, min_writer=WRITER + 1)))
    before = place.store.blobs.list("v2")
    for words in ("collect runpod", "rollback runpod", "prune --keep 0", "verify --repair", "remove runpod --yes"):
        assert "Upgrade gpuhunt-catalog" in catalog(*words.split(), status=1).stderr
    assert "Upgrade" in place.publish(now(), [listing()], "runpod").cause
    assert place.store.blobs.list("v2") == before
    catalog("query")
    catalog("verify")


def test_an_added_column_is_a_field_of_listings_and_offers_after_those_that_were_there():
    names = [column.name for column in ADDED]
    assert list(Offer.__annotations__)[-len(names) - 4 : -3] == ["version", *names]
    assert set(names) <= set(Listing.__annotations__)


def test_every_stored_column_and_key_is_documented():
    names = [*OFFERS.names, *POLLS.names, *(f.name for f in EVENT), *Manifest.__annotations__, *Status.__annotations__]
    assert [name for name in names if f"`{name}`" not in FORMAT] == []


def test_duckdb_reads_the_store_with_the_documented_sql(samples, monkeypatch):
    monkeypatch.chdir(samples.url)
    [sql] = re.findall(r"```sql\n(.*?)```", FORMAT, re.S)
    # It has no reason to fetch anything.
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    ours = samples.catalog().query(gpu="H100")
    assert {row[0]: round(row[-1], 6) for row in database.execute(sql).fetchall()} == {o.id: o.price for o in ours}
    assert {offer.currency for offer in ours} >= {"USD", "EUR"}


@pytest.mark.parametrize("wrong", [{"polled": "false"}, {"gpus": "H100"}, {"observed_at": "2026-01-30T00:00:00"}])
def test_a_manifest_with_a_value_of_the_wrong_type_is_damaged(place, wrong):
    place.publish(0, [listing()])
    head = json.loads(place.store.blobs.read("v2/acme/latest.json").data)
    place.store.blobs.write("v2/acme/latest.json", json.dumps(head | wrong).encode())
    with pytest.raises(StoreError, match=f"is damaged.*{next(iter(wrong))}"):
        place.head()
