"""Replies here are constructed from the figures of real ones of October 2026, not recorded."""

import json

import httpx
import pytest

from tests.support.scraping import scrape, values

ABSENCE_MEANS = {
    "marketplace: servers[].price.on_demand.USD-Blockchain": "the host takes no dollars",
    "marketplace: servers[].specs.net.cc": "null is a server of unknown place",
}
COIN = "USD-Blockchain"
KEYS = {"CLORE_API_KEY": "made-up-key"}


def server(number=120803, dollars=11.5, gpu="RTX 4090", count=1, vram=24, country="BY", specs=None, **more):
    usual = {"cpus": "8/16", "ram": 32, "disk": "Patriot M.2 P300 128GB 62.9846GB", "cpu": "AMD Ryzen 7 5800X"}
    return {
        "id": number,
        "owner": 7654321,
        "rented": False,
        "partial_gpu_rental": False,
        "price": {"on_demand": {COIN: dollars} if dollars else {"bitcoin": 0.0001}, "spot": {COIN: 1}},
        "gpu_array": [gpu] * count,
        "specs": {"gpu": f"{count}x NVIDIA {gpu}", "gpuram": vram, "net": {"cc": country}} | usual | (specs or {}),
        "cuda_version": "13.0",
        **more,
    }


def poll(*servers, keys=KEYS, fee=(5, 0), market=None, fees=None, **more):
    """`market` and `fees` are responses that replace the usual ones."""

    def answer(request):
        if request.url.path == "/v1/marketplace":
            return market or httpx.Response(200, json={"servers": servers, "my_servers": [1234567], "code": 0})
        percents = {"base": {COIN: fee[0]}, "extra": {COIN: fee[1]}}
        return fees or httpx.Response(200, json={"renter_fees": {"on_demand": percents}, "code": 0})

    return scrape("clore", answer, keys=keys, **more)


def test_alike_servers_are_one_offer_at_the_cheapest_ones_price_with_the_fee():
    row = poll(server(106507, 11.8, specs={"cpus": "12/24", "ram": 64}, cuda_version="12.4"), server()).one()
    assert values(row, "native_price", "stock", "flags", "spot") == (0.503125, "in_stock", "", False)
    assert values(row, "gpu_count", "gpu_name", "cpu", "memory", "disk_size") == (1, "RTX4090", 16, 32, 63)
    assert values(row, "country", "tier", "machine_kind", "cuda_version") == ("BY", "community", "container", "13.0")


def test_other_counts_models_and_countries_are_offers_of_their_own():
    run = poll(server(15098, 42, count=4, country="RU", rented=True), server(119275, 34, "A100SXM440GB", 2, 40, "US"))
    columns = "native_price", "gpu_count", "gpu_name", "gpu_variant", "gpu_memory", "region", "stock", "cuda_version"
    assert [values(row, *columns) for row in run.rows()] == [
        (1.8375, 4, "RTX4090", None, 24, "RU", "sold_out", None),
        (1.4875, 2, "A100", "SXM", 40, "US", "in_stock", "13.0"),
    ]


def test_rented_server_does_not_set_the_price_while_another_is_free():
    assert poll(server(1, 2.4, rented=True), server(2, 24)).one()["native_price"] == 1.05


def test_stock_count_is_of_the_free_servers_at_the_offers_price():
    row = poll(server(1), server(2), server(3, rented=True), server(4, 20)).one()
    assert (row["stock_count"], json.loads(row["provider_data"])["free_at_any_price"]) == (2, 3)


@pytest.mark.parametrize(("available", "stock"), [(4, "in_stock"), (3, "sold_out")])
def test_server_with_some_gpus_rented_cannot_be_had_whole(available, stock):
    shares = {"total_gpus": 4, "available_gpus": available}
    assert poll(server(count=4, partial_gpu_rental=shares)).one()["stock"] == stock


@pytest.mark.parametrize(
    ("gpu", "reported", "sizes"),
    [("RTX 4090", [23, 24, 47], [24, 48]), ("RTX 4060", [7, 8], [8]), ("GTX 1080 Ti", [11], [11])],
)
def test_memory_that_is_rounded_down_splits_no_group(gpu, reported, sizes):
    run = poll(*(server(vram, gpu=gpu, vram=vram) for vram in reported))
    assert [row["gpu_memory"] for row in run.rows()] == sizes
    assert len({row["id"] for row in run.rows()}) == len(sizes)


def test_servers_that_give_no_offer_are_counted():
    run = poll(
        server(),
        server(13927, None, "RTX 3080", 3, 10, "RU"),
        server(2, 1, count=2, gpu_array=["RTX 4090", "RTX 3070"]),
        server(3, 1, count=5, specs={"gpu": "5x Mixed GPUs"}),
        server(4, 1, count=2, gpu_array=["RTX 4090"]),
    )
    assert run.one()["native_price"] == 0.503125
    assert list(run.poll.notes) == ["servers left out: 1 with no price in dollars, 3 with mixed or miscounted GPUs"]


@pytest.mark.parametrize(("dollars", "country", "offers"), [(5, "BY", 0), (20, "BY", 1), (5, "US", 1)])
def test_unreadable_server_holds_back_only_an_offer_that_it_may_undercut(dollars, country, offers):
    run = poll(server(), server(2, dollars, country=country, rented=None))
    assert len(run.rows()) == offers
    assert {skip.instance_name for skip in run.poll.skipped} == {"RTX 4090"}


def test_fee_is_the_base_and_the_extra():
    run = poll(server(dollars=24), fee=(2.5, 1))
    assert run.one()["native_price"] == 1.035
    assert [request.headers["auth"] for request in run.requests] == ["made-up-key"] * 2


def test_without_a_key_the_same_offer_has_an_estimated_price():
    run = poll(server(), keys={})
    assert run.one() == poll(server()).one() | {"flags": "estimated-price"}
    assert [str(request.url) for request in run.requests] == ["https://api.clore.ai/v1/marketplace"]


@pytest.mark.parametrize(("status", "body"), [(200, {"code": 3}), (400, {"code": 3}), (401, {})])
def test_poll_goes_on_without_a_refused_key(status, body):
    run = poll(server(), fees=httpx.Response(status, json=body))
    assert run.one()["flags"] == "estimated-price"
    assert "CLORE_API_KEY was refused" in run.scraped.refused_key
    assert "auth" not in run.requests[-1].headers


@pytest.mark.parametrize(("code", "trouble"), [(5, "throttled"), (3, "key refused"), (1, "reply changed")])
def test_error_code_is_a_failure_whatever_comes_with_it(code, trouble):
    run = poll(market=httpx.Response(200, json={"servers": [server()], "code": code}))
    assert (run.rows(), run.scraped.troubles) == ([], {"on-demand": trouble})


@pytest.mark.parametrize("servers", [[], [server(dollars=None)]])
def test_market_with_nothing_in_dollars_is_a_failure(servers):
    assert list(poll(*servers).poll.failed) == ["on-demand"]


def test_no_account_number_or_own_server_is_stored_or_recorded(tmp_path):
    text = str(poll(server(), record=tmp_path).rows()) + (tmp_path / "clore.json").read_text()
    assert "120803" in text
    assert "7654321" not in text and "1234567" not in text
