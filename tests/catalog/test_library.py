import dataclasses
import importlib.metadata
import json
import pickle
import subprocess
import sys
import threading
from datetime import timedelta
from unittest.mock import create_autospec

import pytest

import gpuhunt_catalog
from gpuhunt_catalog import Catalog, CatalogError, NotFoundError, UsageError, render
from gpuhunt_catalog.catalog.reader.frame import Frame
from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.settings import Settings
from tests.support.catalogs import hour, listing
from tests.support.programs import eventually
from tests.support.workers import priced


def test_the_public_surface_is_deliberate():
    assert " ".join(gpuhunt_catalog.__all__) == (
        "AsyncCatalog Catalog CatalogError Change Changes Filters Health NotFoundError Offer Offers Past Plan Quote "
        "RunFile Sighting Source StoreError "
        "UsageError Version Volume __version__ from_gpuhunt read_run_file render"
    )
    assert all(getattr(gpuhunt_catalog, name) for name in gpuhunt_catalog.__all__)
    assert " ".join(name for name in vars(Catalog) if name[0] != "_") == (
        "url at_list_prices query seconds_between_checks plan report get matches changes history diff timelines prices "
        "availability history_tables past versions gpus regions providers "
        "sources status refresh close"
    )
    assert gpuhunt_catalog.__version__ == importlib.metadata.version("gpuhunt-catalog")


@pytest.mark.parametrize("name", ["Offers", "Plan", "Past", "Catalog"])
def test_a_public_class_can_be_mocked(name):
    kind = getattr(gpuhunt_catalog, name)
    assert isinstance(create_autospec(kind, instance=True), kind)


def test_an_offers_week_moves_on_with_the_hours(place):
    place.publish(0, [listing()])
    catalog = place.catalog()
    assert [catalog.query(as_of=hour(hours))[0].week[-3:] for hours in (0, 2, 0)] == ["..y", "y..", "..y"]


def test_offers_are_an_immutable_sequence(place):
    place.publish(0, [listing("a", provider_data={"k": 1}), listing("b", price=3), listing("c", price=4)])
    offers = place.catalog().query(limit=2)
    assert ([offer.instance_name for offer in offers], offers.total, offers[-1].price, len(offers[1:])) == (
        ["a", "b"],
        3,
        3,
        1,
    )
    assert pickle.loads(pickle.dumps(offers[0])) == offers[0]
    assert json.dumps(dataclasses.asdict(offers[0])["provider_data"]) == '{"k": 1}'
    with pytest.raises(dataclasses.FrozenInstanceError):
        offers[0].price = 0
    with pytest.raises(TypeError):
        offers[0].provider_data["k"] = 2
    with pytest.raises(IndexError):
        offers[2]
    assert offers.to_pandas()["price"].tolist() == offers.to_arrow()["price"].to_pylist() == [2, 3]
    assert offers[:0].to_arrow().schema == offers.to_arrow().schema


def test_a_query_imports_nothing_heavy_prints_nothing_and_configures_no_logging(samples):
    code = f"""
import logging, sys
from gpuhunt_catalog import Catalog
offers = Catalog({samples.url!r}).query(gpu="H100:1..", region="europe", min_chance=0.1, sort="chance")
assert list(offers) and offers.explain() and not logging.root.handlers
from gpuhunt_catalog.cli.find import query
assert not {{"pandas", "boto3", "httpx", "pydantic", "pyarrow.compute", "yaml"}} & set(sys.modules), set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_naming_a_provider_that_has_no_version_imports_no_scraper_code(place):
    place.publish(0, [listing()])
    code = """
import sys
from gpuhunt_catalog import Catalog
assert Catalog().query(provider="acme,runpod").sources["runpod"].missing
assert not {"httpx", "pydantic"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_an_empty_store_is_an_error_that_says_what_to_do(place):
    with pytest.raises(CatalogError, match="Run `catalog collect`"):
        place.catalog().query()


def test_get_takes_an_id_or_its_start(place):
    place.publish(0, [listing(), listing("c", None)])
    catalog = place.catalog()
    [cpu] = catalog.query(gpu=0)
    assert catalog.get(cpu.id).instance_name == catalog.get(cpu.id[:5].upper()).instance_name == "c"
    with pytest.raises(NotFoundError):
        catalog.get("0000")


def test_stale_data_is_called_stale(place):
    place.publish(now() - timedelta(hours=4), {"x": [listing("old")]})
    assert place.catalog().query().sources["acme"].stale
    place.publish(now(), {"y": [listing("new")]}, failed={"x": "HTTP 500"})
    source = place.catalog().query().sources["acme"]
    assert (source.stale, source.failed_parts, source.age < timedelta(hours=1)) == (False, ("x",), True)
    assert {name: offer.stale for name, offer in place.offers().items()} == {"old": True, "new": False}


def test_a_long_lived_catalog_refreshes_by_itself_and_a_pin_stays_pinned(place):
    place.publish(0, priced(0))
    with place.catalog(refresh=0.02) as moving:
        pinned = place.catalog(pin=moving.query().pin, refresh=0.02)
        place.publish(1, priced(1))
        place.publish(1, priced(5), "zeta")
        eventually(lambda: {offer.price for offer in moving.query()} == {2.001, 2.005})
    pinned.refresh()
    assert {offer.price for offer in pinned.query(gpu="0..")} == {2}
    assert len(pinned.versions()) == 1
    with pytest.raises(UsageError, match="The pin has no version"):
        pinned.query(provider="zeta")
    with pytest.raises(NotFoundError):
        place.catalog(pin={"acme": "00000001-20260130T000000Z-000000"}).query()


def test_threads_never_see_a_mix_of_two_versions(place):
    place.publish(0, priced(0))
    catalog, done, seen = place.catalog(refresh=0.005), threading.Event(), []

    def read(gpu):
        while not done.wait(0.002):
            try:
                seen.append({(offer.price, offer.version[:8]) for offer in catalog.query(gpu=gpu)})
            except Exception as error:
                seen.append({error})

    threads = [threading.Thread(target=read, args=(gpu,)) for gpu in (None, 0, "0..", "H100")]
    for thread in threads:
        thread.start()
    for number in range(1, 8):
        place.publish(number, priced(number))
    eventually(lambda: {(2.007, "00000008")} in seen)
    done.set()
    for thread in threads:
        thread.join()
    catalog.close()
    assert [found for found in seen if found not in [{(2 + n / 1000, f"{n + 1:08}")} for n in range(8)]] == []


def test_a_change_feed_resumes_without_gaps_or_repeats(place):
    catalog, cursor, fed = place.catalog(), {}, []
    for number in range(8):
        place.publish(number * 15, [listing(price=2 + number / 10)], "acme" if number != 3 else "zeta")
        if number % 2:
            changes = catalog.changes(cursor)
            fed += changes
            cursor = json.loads(json.dumps(changes.cursor))
    assert fed == list(place.catalog().changes())
    assert [change.price for change in fed] == [2 + number / 10 for number in range(8)]
    assert (len(catalog.changes(cursor)), catalog.changes(cursor).cursor) == (0, cursor)


def test_history_is_a_dataframe_for_an_offer_or_a_filter(place):
    place.publish(0, [listing("a"), listing("b", "L4")])
    place.publish(1, [listing("a", price=3)])
    catalog = place.catalog()
    frame = catalog.history(place.offers()["a"].id, since=hour(0))
    assert frame[["change", "previous_price", "price"]].to_numpy().tolist() == [["repriced", 2, 3]]
    assert catalog.history(gpu="L4")["change"].tolist() == ["added", "sold_out"]
    assert catalog.history(gpu="L4", until="1")["change"].tolist() == ["added"]


def test_diff_is_net_of_what_happened_in_between(place):
    for at, rows in enumerate(
        [[listing("a"), listing("b")], [listing("a", price=3)], [listing("a", price=4), listing("b"), listing("c")]]
    ):
        place.publish(at, rows)
    catalog = place.catalog()

    def between(*points):
        return sorted((c.instance_name, c.change, c.previous_price) for c in catalog.diff(*points))

    assert between(1, 3) == between(hour(0.5)) == [("a", "repriced", 2), ("c", "added", None)]
    assert between() == [("a", "repriced", 3), ("b", "in_stock", None), ("c", "added", None)]
    with pytest.raises(UsageError, match="other way round"):
        between(3, 1)


def test_a_time_before_the_history_is_an_error_and_not_an_empty_answer(place):
    place.publish(5, [listing()])
    with pytest.raises(NotFoundError, match="does not reach back"):
        place.catalog().query(at=hour(4))
    place.publish(0, [listing("z")], "zeta")
    assert list(place.offers(at=hour(4))) == ["z"]


def test_overviews_by_model_and_by_data_center(place):
    rows = [
        listing("a", gpu_count=8, price=16, network_volumes=True),
        listing("b", price=1, stock="sold_out", network_volumes=True),
        listing("c", price=3, region="US-CA-2", network_volumes=False),
        listing("d", "L4", stock="unknown"),
    ]
    place.publish(0, rows)
    columns = ["gpu_name", "price_per_gpu", "region", "offers", "in_stock"]
    assert place.catalog().gpus()[columns].to_numpy().tolist() == [
        ["H100", 2, "EU-RO-1", 3, 2],
        ["L4", 2, "EU-RO-1", 1, 0],
    ]
    regions = place.catalog().regions(gpu="H100")[["region", "network_volumes", "offers", "in_stock"]]
    assert regions.to_numpy().tolist() == [["EU-RO-1", True, 2, 1], ["US-CA-2", False, 1, 1]]
    assert place.catalog().gpus(gpu="B200").empty


def test_a_refresh_during_a_filtered_feed_loses_no_new_offer(place):
    place.publish(0, [listing("a")])
    catalog = place.catalog()
    answer = catalog._present

    def overtaken(*arguments):
        offers = answer(*arguments)
        place.publish(1, [listing("a"), listing("b")])
        catalog.refresh()
        return offers

    catalog._present = overtaken
    first = catalog.changes(gpu="H100")
    assert [found.instance_name for found in (*first, *catalog.changes(first.cursor, gpu="H100"))] == ["a", "b"]


def test_a_provider_that_never_published_hides_no_typo_and_shows_in_overviews(place):
    place.publish(0, [listing()])
    place.publish(0, {}, "zeta", failed={"all": "HTTP 403"})
    with pytest.raises(UsageError, match="Did you mean europe"):
        place.catalog().query(region="eurpoe")
    assert "HTTP 403" in place.catalog().gpus().attrs["errors"]["zeta"]


@pytest.mark.parametrize("pin", ["acme=1", {"acme": ""}])
def test_a_pin_that_pins_nothing_is_refused(place, pin):
    with pytest.raises(UsageError, match="A pin maps"):
        place.catalog(pin=pin)


def test_a_limit_below_zero_and_an_id_in_place_of_an_offer_are_usage_errors(samples):
    with pytest.raises(CatalogError, match="must be a whole number"):
        samples.catalog().versions(limit=-1)
    with pytest.raises(CatalogError, match="takes an Offer"):
        render("4sbodn6zbrt2", "docker")


@pytest.mark.parametrize(("stock", "limit"), [("in_stock", 3), ("unknown", 36)])
def test_stock_is_stale_after_3_hours_and_a_price_list_after_36_by_every_measure(place, stock, limit):
    def stale(provider):
        offers = place.catalog().query(provider=provider)
        return offers[0].stale, offers.sources[provider].stale, place.catalog().status(provider)[0].stale

    for provider, minutes in (("fresh", -5), ("old", 5)):
        place.publish(now() - timedelta(hours=limit, minutes=minutes), [listing(stock=stock)], provider)
    assert (stale("fresh"), stale("old")) == ((False,) * 3, (True,) * 3)


def test_a_price_among_stock_feeds_has_the_price_lists_limit_and_a_slow_schedule_three_intervals(place):
    place.publish(0, [listing("stocked"), listing("priced", stock="unknown")])
    assert [place.offers(at=hour(at))["priced"].stale for at in (35.9, 36.1)] == [False, True]
    place.publish(0, [listing("daily")], "zeta", settings=Settings(interval=timedelta(days=1)))
    assert [place.offers(at=hour(at))["daily"].stale for at in (71.9, 72.1)] == [False, True]


def test_an_absurd_manifest_or_an_unexpected_error_is_that_providers_error(place, monkeypatch):
    for name in ("acme", "zeta"):
        place.publish(0, [listing()], name)
    head = json.loads(place.store.head("zeta").blob.data)
    place.store.blobs.write("v2/zeta/latest.json", json.dumps(head | {"stale_after": 1e30}).encode())
    assert "its stale_after is 1e+30" in place.catalog().query().sources["zeta"].error
    monkeypatch.setattr("gpuhunt_catalog.catalog.reader.snapshot.head_snapshot", lambda *arguments: 1 / 0)
    with pytest.raises(CatalogError, match=r"acme cannot be read \(ZeroDivisionError"):
        place.catalog().query()


def test_asking_for_many_sets_of_providers_in_turn_prepares_each_once(samples, monkeypatch):
    built, catalog = [], samples.catalog()
    monkeypatch.setattr(
        "gpuhunt_catalog.catalog.reader.frame.Frame", lambda *given: built.append(given) or Frame(*given)
    )
    for name in catalog.providers()[:8] * 3:
        catalog.query(provider=name)
    assert len(built) == 8


def test_status_timelines_and_matches(place):
    place.publish(0, [listing()])
    place.publish(1, [listing(price=3, stock="sold_out")], failed={"other": "HTTP 500"})
    catalog = place.catalog()
    [health], [offer] = catalog.status(), catalog.query()
    assert (health.provider, health.checked_at, health.error) == ("acme", hour(1), "other: HTTP 500")
    assert catalog.timelines(offer.id) == {"acme": [(hour(0), 2, 1), (hour(1), 3, 0)]}
    asked = [{"gpu": "H100"}, {"max_price": 2}, {"provider": "runpod"}]
    assert [catalog.matches(offer, **filters) for filters in asked] == [True, False, False]
    with pytest.raises(UsageError, match="Did you mean acme"):
        catalog.status("acne")
