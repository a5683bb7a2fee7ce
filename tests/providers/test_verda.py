"""Replies here are constructed from the figures of real ones of autumn 2026, not recorded."""

import json

import httpx
import pytest

from gpuhunt_catalog.scrape import Listing, parse_gpu
from gpuhunt_catalog.scrape.registry import load_provider
from gpuhunt_catalog.scrape.run import Origin, run_scraper
from gpuhunt_catalog.scrape.sample import load_sample
from gpuhunt_catalog.settings import Settings
from gpuhunt_providers.verda import PROVIDER
from gpuhunt_providers.verda.sample import period, volume_type
from tests.support.scraping import AT, scrape, values

ABSENCE_MEANS = {"instance-types: [].location_prices": "one price everywhere: absent before November 2026"}

KEYS = {"VERDA_CLIENT_ID": "made-up-id", "VERDA_CLIENT_SECRET": "made-up-secret"}
H100 = "1H100.80S.30V"
VOLUMES = [volume_type("HDD", 0.05), volume_type("NVMe", 0.2), volume_type("NVMe_Shared", 0.2)]
PERIODS = [
    period(*term) for term in ((1, "month", 2), (3, "month", 3), (6, "month", 4), (1, "year", 8), (2, "year", 25))
]


def kind(name=H100, gpu="1x H100 SXM5 80GB", vram=80, prices=("4.047", "2.024"), local=None, **more):
    local = {"FIN-01": prices, "FIN-02": prices} if local is None else local
    return {
        "instance_type": name,
        "currency": "usd",
        "price_per_hour": prices[0],
        "spot_price": prices[1],
        "location_prices": [{"location_code": c, "price_per_hour": p, "spot_price": s} for c, (p, s) in local.items()],
        "gpu": {"description": gpu, "number_of_gpus": int(name[0]) if name[0].isdigit() else 0},
        "gpu_memory": {"size_in_gigabytes": vram},
        "cpu": {"number_of_cores": 30},
        "memory": {"size_in_gigabytes": 120},
        "storage": {"description": "dynamic"},
        **more,
    }


def stock(location="FIN-01", *names):
    return [{"location_code": location, "availabilities": list(names)}]


def poll(*types, on_demand=None, spot=None, locations=(), keys=KEYS, after=None, volumes=VOLUMES, periods=PERIODS):
    bodies = {
        "/v1/instance-types": types,
        "/v1/locations": locations,
        "/v1/volume-types": volumes,
        "/v1/long-term/periods/instances": periods,
    }

    def answer(request):
        if request.url.path == "/v1/instance-availability":
            listed = {"true": spot, "false": on_demand}[request.url.params["is_spot"]]
            return httpx.Response(200, json=stock() if listed is None else listed)
        return httpx.Response(200, json=bodies[request.url.path])

    return scrape("verda", answer, keys=keys, after=after)


def ids(run):
    return {row["id"] for row in run.rows()}


@pytest.fixture
def examples(shared):
    types, spot, locations = (
        json.loads((shared / f"providers/verda/{name}.example.json").read_bytes())
        for name in ("instance-types", "instance-availability", "locations")
    )
    return poll(*types, spot=spot, locations=locations)


def test_gpu_memory_is_divided_and_the_price_is_not(examples):
    row = examples.one(instance_name="2A6000.20V", stock="in_stock")
    assert values(row, "gpu_count", "gpu_name", "gpu_memory", "cpu", "memory") == (2, "A6000", 48, 20, 120)
    assert values(row, "spot", "native_price", "region", "country") == (True, 0.7, "FIN-01", "FI")
    assert examples.one(instance_name="2A6000.20V", spot=False)["native_price"] == 1.98


def test_type_in_stock_nowhere_is_sold_out_with_no_region(examples):
    rows = examples.rows(instance_name=H100)
    assert [values(row, "spot", "native_price", "stock", "region") for row in rows] == [
        (False, 3.95, "sold_out", None),
        (True, 1.7, "sold_out", None),
    ]
    assert values(rows[0], "gpu_count", "gpu_name", "gpu_variant", "gpu_memory") == (1, "H100", "SXM", 80)
    assert values(rows[0], "disk_size", "flags", "network_volumes") == (None, "extras-may-apply", True)


def test_fixed_disk_is_reported(examples):
    rows = examples.rows(instance_name="1V100.6V")
    assert {values(row, "gpu_name", "gpu_memory", "spot", "native_price", "disk_size", "flags") for row in rows} == {
        ("V100", 16, False, 0.89, 225, ""),
        ("V100", 16, True, 0.25, 225, ""),
    }


def test_amd_cpu_is_not_an_amd_gpu(examples):
    row = examples.one(instance_name="CPU.120V.480G", stock="in_stock")
    assert values(row, "gpu_count", "gpu_vendor", "cpu", "region", "country") == (0, None, 120, "ICE-01", "IS")


def test_key_adds_stock_and_changes_nothing_else():
    keyed, keyless = poll(kind(), spot=stock("FIN-02", H100)), poll(kind(), keys={})
    assert [row | {"stock": "unknown"} for row in keyed.rows()] == keyless.rows()
    assert {values(row, "zone", "tier", "native_key", "country") for row in keyed.rows()} == {(None, None, None, "FI")}
    assert [part.stock_feed for run in (keyed, keyless) for part in run.poll.parts.values()] == [1, 1, 0, 0]
    assert [str(request.url) for request in keyless.requests] == [
        "https://api.verda.com/v1/instance-types?currency=usd",
        "https://api.verda.com/v1/volume-types?currency=usd",
        "https://api.verda.com/v1/long-term/periods/instances",
    ]
    assert "VERDA_CLIENT_ID" in keyless.poll.notes[0]


@pytest.mark.parametrize("local", [{}, {"FIN-01": ("4", "2")}])
def test_location_that_only_a_key_shows_adds_an_id_and_takes_none_away(local):
    keyless = poll(kind(local=local), keys={})
    countries = [{"code": "NEW-01", "country_code": "SE"}]
    keyed = poll(kind(local=local), on_demand=stock("NEW-01", H100), locations=countries, after=keyless)
    added = keyed.one(stock="in_stock")
    assert values(added, "region", "country", "native_price") == ("NEW-01", "SE", 4.047)
    assert ids(keyed) == ids(keyless) | {added["id"]}
    keyless_again = poll(kind(local=local), keys={}, after=keyed)
    assert ids(keyless_again) == ids(keyed)
    assert values(keyless_again.one(region="NEW-01"), "stock", "country") == ("unknown", "SE")


def test_offer_with_no_region_is_not_sold_out_while_a_location_has_stock():
    assert poll(kind(local={}), on_demand=stock("FIN-01", H100)).one(region=None, spot=False)["stock"] == "unknown"


def test_spot_and_on_demand_have_their_own_stock():
    run = poll(kind(), on_demand=stock("FIN-01", H100), spot=stock("FIN-02", H100))
    assert [values(row, "spot", "region") for row in run.rows(stock="in_stock")] == [(0, "FIN-01"), (1, "FIN-02")]
    assert len(run.rows(stock="sold_out")) == 2


def test_locations_price_overrides_the_top_level_one():
    run = poll(kind("1A100.22V", "1x A100 SXM4 80GB", prices=("2.410", "1.205"), local={"FIN-01": ("2.386", "1.193")}))
    assert [values(row, "spot", "native_price") for row in run.rows()] == [(False, 2.386), (True, 1.193)]


def test_location_no_longer_named_is_sold_out_at_todays_price():
    run = poll(kind(prices=("5.241", "2.6"), local={"FIN-01": ("5", "2.5")}), after=poll(kind()))
    row = run.one(region="FIN-02", spot=False)
    assert values(row, "stock", "native_price", "listed") == ("sold_out", 5.241, False)


def test_spot_price_of_zero_is_no_offer():
    assert {row["spot"] for row in poll(kind(prices=("4.047", "0"))).rows()} == {False}


def test_prices_keep_their_currency():
    run = scrape("verda", lambda request: httpx.Response(200, json=[kind(currency="eur")]), rates={"EUR": 1.1})
    assert {row["currency"] for row in run.rows()} == {"EUR"}


@pytest.mark.parametrize(
    ("name", "text", "vram", "gpu"),
    [
        ("1GB300.32V", "1x GB300 SXM6 288GB", 288, ("GB300", 288, "nvidia", "arm")),
        ("8H100.80S.176V", "8x H100 SXM5 80GB", 640, ("H100", 80, "nvidia", None)),
        ("8B300.240V.CC.AMD", "8x B300 SXM6 268GB", 2144, ("B300", 288, "nvidia", "x86")),
        ("1RTX6000ADA.10V", "1x RTX6000 Ada 48GB", 48, ("RTX6000Ada", 48, "nvidia", None)),
        ("1RTX6000ADA.10V", "1x RTX 6000 Ada 48GB", 48, ("RTX6000Ada", 48, "nvidia", None)),
        ("1RTXPRO6000.30V", "1x RTX PRO 6000 96GB", 96, ("RTXPRO6000", 96, "nvidia", None)),
        ("1XTX", "1x AMD 7900XTX", 24, ("RX7900XTX", 24, "amd", None)),
        ("2NEW", "2x Z900", 128, ("Z900", 64, None, None)),
        ("CPU.360V.1440G.CC", "", 0, (None, None, None, None)),
    ],
)
def test_any_description_is_parsed(name, text, vram, gpu):
    row = poll(kind(name, text, vram, supported_os=[])).rows()[0]
    assert values(row, "gpu_name", "gpu_memory", "gpu_vendor", "cpu_arch") == gpu


def test_types_with_the_same_gpu_and_price_stay_apart():
    assert len(ids(poll(kind(), kind("1H100.80S.32V"), kind(f"{H100}.CC")))) == 3 * 4


@pytest.mark.parametrize("fault", [{"prices": ("free", "0")}, {"gpu": ""}, {"currency": None}])
def test_unusable_type_is_skipped_by_name(fault):
    run = poll(kind(), kind("1BROKEN", **fault))
    assert [skip.instance_name for skip in run.poll.skipped] == ["1BROKEN"]
    assert {row["instance_name"] for row in run.rows()} == {H100}


def test_empty_lists_are_failures():
    assert "no instance type" in poll().poll.failed["poll"]
    run = poll(kind(), spot=[])
    assert (list(run.poll.parts), list(run.poll.failed)) == (["on-demand"], ["spot"])


@pytest.mark.parametrize("missing", KEYS)
def test_half_a_key_is_an_error_that_names_the_other_half(missing):
    assert poll(kind(), keys=KEYS | {missing: ""}).poll.failed["poll"].startswith(f"{missing} is not set")


def test_login_gives_the_token_for_stock_and_is_not_recorded(serve, tmp_path):
    server = serve(lambda request: load_sample("verda").reply(request, AT))
    settings, origin = Settings(api_root=server.url), Origin(environment=KEYS)
    scraped = run_scraper("verda", load_provider("verda"), AT, settings=settings, origin=origin, record=tmp_path)
    assert dict(scraped.poll.failed) == {}
    login = server.requests[0]
    *_, last = (request for request in server.requests if "availability" in request.url.path)
    assert (login.method, login.url) == ("POST", "https://api.verda.com/v1/oauth2/token")
    grant = {"grant_type": "client_credentials", "client_id": "made-up-id", "client_secret": "made-up-secret"}
    assert json.loads(login.content) == grant
    assert last.headers["authorization"] == "Bearer made-up-access-token"
    assert "made-up-" not in (tmp_path / "verda.json").read_text()


def test_imported_region_tells_its_country():
    expected = {"FIN-03": "FI", "ICE-01": "IS", "NEW-01": None}
    assert {region: PROVIDER.country_of(region) for region in expected} == expected


def test_location_with_no_spot_price_does_not_borrow_the_top_level_one():
    run = poll(kind(local={"FIN-01": ("4", None)}))
    assert values(run.one(), "spot", "native_price") == (False, 4)
    assert [(skip.part, skip.instance_name) for skip in run.poll.skipped] == [("spot", H100)]


def test_offer_with_no_location_is_in_europe_and_one_in_a_new_location_may_not_be():
    run = poll(kind(local={}), kind("1NEW", local={"NEW-01": ("4", "2")}), keys={})
    assert [values(row, "region", "country", "continent", "machine_kind") for row in run.rows(spot=False)] == [
        (None, None, "europe", "vm"),
        ("NEW-01", None, None, "vm"),
    ]


def test_reply_with_no_location_prices_is_said():
    assert "no location_prices" in poll(kind(local={})).poll.notes[0]


def test_maker_of_a_cpu_type_tells_its_architecture_and_a_gpus_maker_does_not():
    run = poll(kind("CPU.8V.32G", "", 0, manufacturer="AMD"), kind("1XTX", "1x AMD 7900XTX", 24, manufacturer="AMD"))
    assert {row["instance_name"]: row["cpu_arch"] for row in run.rows()} == {"CPU.8V.32G": "x86", "1XTX": None}


def test_imported_offer_has_the_facts_of_a_polled_one():
    imported = Listing(instance_name="1GB300.32V", price=1, gpu=parse_gpu("GB300"))
    assert PROVIDER.facts_of(imported) == {
        "machine_kind": "vm",
        "cpu_arch": "arm",
        "shared_memory": True,
        "network_volumes": True,
        "continent": "europe",
    }


def test_missing_details_cost_only_themselves():
    row = poll(kind(cpu=None, memory=None, gpu_memory=None, storage=None)).one(region="FIN-01", spot=False)
    assert values(row, "cpu", "memory", "gpu_memory", "native_price") == (None, None, 80, 4.047)


def test_count_too_large_for_a_float_is_skipped_alone():
    huge = kind("1HUGE") | {"gpu": {"description": "1x H100", "number_of_gpus": 10**400}}
    assert [skip.instance_name for skip in poll(kind(), huge).poll.skipped] == ["1HUGE"]


@pytest.mark.parametrize("status", [400, 401])
def test_refused_login_gives_prices_and_names_the_keys(serve, status):
    def answer(request):
        if request.method == "POST":
            return httpx.Response(status)
        bodies = {"instance-types": [kind()], "volume-types": VOLUMES, "instances": PERIODS}
        return httpx.Response(200, json=bodies[request.url.path.rpartition("/")[2]])

    settings, origin = Settings(api_root=serve(answer).url), Origin(environment=KEYS)
    refused = run_scraper("verda", load_provider("verda"), AT, settings=settings, origin=origin).poll
    assert refused.listings.to_pylist() == poll(kind(), keys={}).rows()
    assert [part.stock_feed for part in refused.parts.values()] == [False, False]
    assert "VERDA_CLIENT_SECRET were refused" in refused.notes[0]


def test_terms_are_the_locations_own_price_less_the_discount_and_never_for_spot():
    run = poll(kind(local={"FIN-01": ("32.38", "16.19")}))
    terms = {"1": 31.7324, "3": 31.4086, "6": 31.0848, "12": 29.7896, "24": 24.285}
    assert json.loads(run.one(spot=False)["terms"]) == terms
    assert (run.one(spot=True)["terms"], run.poll.notes) == (None, [])


def test_terms_follow_the_price_at_the_next_poll():
    run = poll(kind(prices=("5", "2")), after=poll(kind()))
    assert json.loads(run.one(region="FIN-01", spot=False)["terms"])["24"] == 3.75


def test_disabled_term_is_left_out_and_one_in_weeks_is_said():
    periods = [period(1, "month", 2) | {"is_enabled": False}, period(2, "week", 1), period(1, "year", 50)]
    run = poll(kind(prices=("4", "2")), periods=periods)
    assert json.loads(run.one(region="FIN-01", spot=False)["terms"]) == {"12": 2}
    assert run.poll.notes == ["terms that are not in months or years are left out: 2 week"]


def test_disk_is_nvme_and_a_volume_is_shared_nvme_and_the_step_is_an_estimate():
    rows = poll(kind(), volumes=[*VOLUMES[:2], volume_type("NVMe_Shared", 0.3)]).rows()
    names = ("disk_price", "volume_price", "billing_step", "egress_price", "ingress_price", "fabric", "stock_count")
    assert {values(row, *names) for row in rows} == {(0.2, 0.3, 600, None, None, None, None)}
    assert [fee for fee, detail in json.loads(rows[0]["fee_details"]).items() if "estimate" in detail] == ["billing"]


def test_storage_in_another_currency_gives_way_to_the_table_of_fees():
    rows = poll(kind(), volumes=[volume_type("NVMe", 0.17, "eur"), volume_type("NVMe_Shared", 0.3)]).rows()
    assert {values(row, "disk_price", "volume_price") for row in rows} == {(0.2, 0.3)}


@pytest.mark.parametrize(
    ("fault", "column"),
    [
        ({"volumes": VOLUMES[:1]}, "disk_price"),
        ({"volumes": [volume_type("NVMe", -1), VOLUMES[2]]}, "disk_price"),
        ({"periods": [period(1, "month", 100)]}, "terms"),
        ({"periods": {"code": "server_error"}}, "terms"),
    ],
)
def test_rates_that_cannot_be_read_are_a_note_and_known_offers_keep_theirs(fault, column):
    clean = poll(kind(), volumes=[volume_type("NVMe", 0.25), VOLUMES[2]])
    first, later = poll(kind(), **fault), poll(kind(), after=clean, **fault)
    for run in (first, later):
        assert (ids(run), dict(run.poll.failed), len(run.poll.notes)) == (ids(clean), {}, 1)
    where = {"region": "FIN-01", "spot": False}
    assert first.one(**where)[column] == {"disk_price": 0.2, "terms": None}[column]  # The table of fees has a disk.
    assert later.one(**where)[column] == clean.one(**where)[column] is not None


def test_stock_is_asked_before_the_rates_which_might_use_up_the_deadline():
    asked = [request.url.path.split("/")[2] for request in poll(kind()).requests]
    assert asked[-4:] == ["instance-availability", "instance-availability", "volume-types", "long-term"]
