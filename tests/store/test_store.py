"""One suite for every kind of store."""

import json
from dataclasses import replace

import pyarrow as pa
import pytest

from gpuhunt_catalog.store.blobs.base import ConflictError
from gpuhunt_catalog.store.documents import encode
from tests.support.catalogs import hour, listing
from tests.support.cloud_stores import EVERY_KIND
from tests.support.programs import catalog

pytestmark = EVERY_KIND

HEAD = "v2/acme/latest.json"


def test_a_swap_needs_the_current_etag(anywhere):
    blobs = anywhere.store.blobs
    assert blobs.read("v2/x.json") is None
    blobs.swap("v2/x.json", b"1", None)
    first = blobs.read("v2/x.json")
    blobs.swap("v2/x.json", b"2", first.etag)
    for stale in (None, first.etag):
        with pytest.raises(ConflictError):
            blobs.swap("v2/x.json", b"3", stale)
    assert blobs.read("v2/x.json", first).data == b"2"


def test_listing_stays_within_its_folder_and_deleting_twice_is_fine(anywhere):
    blobs = anywhere.store.blobs
    for key in ("v2/a/1", "v2/a/deep/2", "v2/ab/3"):
        blobs.write(key, b"")
    blobs.delete(["v2/a/1", "v2/a/1"])
    assert list(blobs.list("v2/a")) == ["v2/a/deep/2"]


def test_versions_form_a_line_and_each_provider_has_its_own(anywhere):
    first, second = (anywhere.publish(at, [listing(price=2 + at)]).version for at in (0, 1))
    anywhere.publish(0, [listing("z")], "zeta")
    assert (anywhere.head().version, anywhere.head().parent, anywhere.head("zeta").sequence) == (second, first, 1)
    assert anywhere.store.index().providers == ("acme", "zeta")
    assert [offer.price for offer in anywhere.catalog().query()] == [2, 3]
    assert [offer.price for offer in anywhere.catalog(pin={"acme": first}).query()] == [2]


def test_an_unchanged_price_list_uploads_no_offers(anywhere):
    rows = [listing(stock="unknown"), listing("c", None, stock="unknown")]
    anywhere.publish(0, rows, feed=False)
    before = anywhere.store.blobs.list("v2/acme")
    anywhere.publish(1, rows, feed=False)
    [written] = anywhere.store.blobs.list("v2/acme").keys() - before.keys()
    assert written.startswith("v2/acme/versions/")
    assert anywhere.offers()["a"].checked_at == hour(1)
    gpu_file = anywhere.head().offers["gpu"]
    anywhere.publish(2, [rows[0], replace(rows[1], price=3)], feed=False)
    assert anywhere.head().offers["gpu"] == gpu_file


def test_history_is_compacted_by_day_and_month_with_a_checkpoint(anywhere):
    hours = [0, 1, 24, 25, 48, 49, 72, 73, 74]  # January ends at 48.
    for at in hours:
        anywhere.publish(at, [listing(price=2 + at / 100)])
    head = anywhere.head()
    assert [(segment.span, segment.first, segment.last) for segment in head.segments] == [
        ("month", 1, 4),
        ("day", 5, 6),
    ]
    assert ([checkpoint.sequence for checkpoint in head.checkpoints], len(head.recent)) == ([4], 3)
    catalog("prune", "--keep", "0")
    assert [anywhere.offers(at=hour(at))["a"].price for at in hours] == [round(2 + at / 100, 2) for at in hours]
    assert len(anywhere.catalog().versions()) == len(anywhere.changes()) == 9
    assert "ok, 9 versions" in catalog("verify").stdout


def test_unknown_keys_and_columns_are_ignored(anywhere):
    anywhere.publish(0, [listing()])
    head = anywhere.head()
    wider = anywhere.store.offers(head).append_column("future", pa.array([1]))
    file = anywhere.store.write_table("acme", "offers/gpu", head.version, wider)
    document = json.loads(encode(replace(head, offers={"gpu": file}))) | {"future": {}}
    document["offers"]["gpu"]["future"] = 1
    anywhere.store.blobs.write(HEAD, json.dumps(document).encode())
    assert list(anywhere.offers()) == ["a"]
    assert anywhere.publish(1, [listing()]).result == "published"


def one_line(result):
    [line] = result.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:50], "is damaged"),
        (lambda data: b"", "is damaged"),
        (lambda data: b"[]", "is damaged"),
        (lambda data: data.replace(b'"format":2', b'"format":3'), "format v3"),
        (lambda data: data.replace(b'"offers/gpu/', b'"offers/../../'), "is damaged"),
        (None, "is missing"),
    ],
    ids=["truncated", "empty", "other", "newer", "escaping", "deleted"],
)
def test_an_unreadable_head_is_never_an_empty_store(anywhere, damage, cause):
    anywhere.publish(0, [listing()])
    blobs, good = anywhere.store.blobs, anywhere.store.blobs.read(HEAD).data
    blobs.write(HEAD, damage(good)) if damage else blobs.delete([HEAD])
    assert cause in one_line(catalog("query", status=1))
    assert cause in one_line(catalog("verify", status=1))
    assert cause in one_line(catalog("prune", "--keep", "0", status=1))
    assert cause in anywhere.publish(1, [listing("b")]).cause
    blobs.write(HEAD, good)
    assert list(anywhere.offers()) == ["a"]


def test_a_lost_head_is_noticed_without_its_status(anywhere):
    for at in (0, 1):
        anywhere.publish(at, [listing()])
    anywhere.store.blobs.delete([HEAD, "v2/acme/status.json"])
    assert "its head is missing" in anywhere.publish(2, [listing()]).cause


@pytest.mark.parametrize(
    ("damage", "cause"), [(lambda data: data[:-9], "truncated"), (lambda data: data[::-1], "altered")]
)
def test_a_damaged_offers_file_is_named_and_a_rollback_mends_it(anywhere, damage, cause):
    for at in (0, 1):
        anywhere.publish(at, [listing(price=2 + at)])
    key = f"v2/acme/{anywhere.head().offers['gpu'].path}"
    anywhere.store.blobs.write(key, damage(anywhere.store.blobs.read(key).data))
    assert f"is {cause}" in one_line(catalog("query", status=1))
    assert f"is {cause}" in one_line(catalog("verify", status=1))
    assert f"is {cause}" in anywhere.publish(2, [listing()]).cause
    catalog("rollback", "acme", "2")
    assert anywhere.offers()["a"].price == 3
    catalog("prune", "--keep", "0")
    catalog("verify")


def test_sample_and_real_data_never_share_a_store(anywhere):
    anywhere.store.register_provider("acme", sample=True)
    assert "holds the demo's sample data" in anywhere.publish(0, [listing()]).cause
    assert "holds the demo's sample data" in one_line(catalog("collect", "runpod", status=1))
    anywhere.store.blobs.delete(["v2/index.json"])
    anywhere.publish(0, [listing()])
    assert "holds real data" in one_line(catalog("demo", "--store", anywhere.url, status=1))
