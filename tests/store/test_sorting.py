"""Sorting history a range of ids at a time."""

import random
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuhunt_catalog.store.parquet import RangedFile, to_parquet
from gpuhunt_catalog.store.sorting import sorted_by_id
from tests.support.catalogs import listing
from tests.support.programs import catalog


@pytest.fixture(autouse=True)
def small_ranges(monkeypatch):
    monkeypatch.setattr("gpuhunt_catalog.store.sorting._ROWS_AT_ONCE", 20)
    monkeypatch.setattr("gpuhunt_catalog.store.parquet.HISTORY_GROUP_ROWS", 7)


def as_file(table, **options):
    pq.write_table(table, sink := pa.BufferOutputStream(), row_group_size=7, **options)
    return RangedFile(sink.getvalue().to_pybytes(), table.schema)


@pytest.mark.parametrize("seed", range(10))
def test_every_row_comes_once_and_in_order_and_no_table_holds_most_of_them(seed):
    draw = random.Random(seed)
    rows = [{"id": f"{draw.randrange(90):02}", "sequence": draw.randrange(2), "number": n} for n in range(240)]
    tables = [pa.Table.from_pylist(rows[start : start + 60]) for start in range(0, 240, 60)]
    sources = [
        as_file(tables[0].sort_by("id")),
        tables[1],
        as_file(tables[2]),
        as_file(tables[3].sort_by("id"), write_statistics=False),
    ]
    ranges = list(sorted_by_id(sources, "sequence"))
    assert pa.concat_tables(ranges).to_pylist() == sorted(rows, key=lambda row: (row["id"], row["sequence"]))
    assert max(map(len, ranges)) < 80


def test_a_month_that_is_compacted_in_ranges_keeps_every_change(place):
    start = datetime(2026, 1, 30, 22, tzinfo=UTC)
    for step in range(5):
        offers = [listing(f"type{number}", price=2 + step / 10) for number in range(40)]
        place.publish(start + timedelta(hours=12 * step), offers)
    [month] = place.head().segments
    assert month.changes.rows == 120 and len(place.head().checkpoints) == 1
    assert [change.price for change in place.catalog().changes(instance="type7")] == [2, 2.1, 2.2, 2.3, 2.4]
    assert "ok, 5 versions" in catalog("verify").stdout


def test_a_file_that_matches_its_hash_but_cannot_be_decoded_does_not_stop_the_next_day(place, monkeypatch):
    def garbled(tables, schema, **options):
        data, rows = to_parquet(tables, schema, **options)
        return (data[:4] + b"\xff" * 16 + data[20:] if "change" in schema.names else data), rows

    with monkeypatch.context() as patch:
        patch.setattr("gpuhunt_catalog.store.store.to_parquet", garbled)
        place.publish(datetime(2026, 1, 10, 23, tzinfo=UTC), [listing(price=2)])
    assert place.publish(datetime(2026, 1, 11, 1, tzinfo=UTC), [listing(price=2.1)]).result == "published"
    assert [offer.price for offer in place.catalog().query()] == [2.1]
    assert "is damaged" in place.head().poll.failed["history"]
