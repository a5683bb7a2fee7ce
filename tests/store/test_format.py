"""The stored format, as docs/format.md describes it and as other programs read it."""

import re
import shutil
from pathlib import Path

import duckdb

from gpuhunt_catalog.model.schema import EVENT, OFFERS, POLLS
from gpuhunt_catalog.store.documents import Manifest, Status
from tests.support.catalogs import Place, hour, listing
from tests.support.environment import ROOT
from tests.support.programs import catalog

FORMAT = (ROOT / "docs/format.md").read_text()
# Made-up offers, as release 0.1.0 stored them. Never regenerate it: every later release must open it.
STORED = Path(__file__).with_name("v2-sample")


def test_a_store_written_by_the_first_release_opens_whole_and_takes_new_polls(tmp_path):
    place = Place(shutil.copytree(STORED, tmp_path / "store"))
    assert "ok, 4 versions" in catalog("verify", "--store", place.url).stdout
    found = place.offers(gpu="0..", at=hour(73))
    assert {name: (offer.price, offer.stock) for name, offer in found.items()} == {
        "a": (3, "in_stock"),
        "c": (2.2, "sold_out"),
    }
    assert (found["a"].id, found["a"].hours_in_stock, found["a"].hours_observed) == ("vxnuanpu5nxt", 3, 4)
    assert place.offers(at=hour(0))["a"].price == 2
    place.publish(800, [listing()])
    assert [kind for name, kind in place.changes() if name == "a"] == [
        "added",
        "sold_out",
        "repriced",
        "in_stock",
        "repriced",
    ]
    catalog("verify", "--store", place.url)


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
