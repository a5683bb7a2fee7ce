"""The page as `catalog serve` gives it, in headless Chromium."""

import json
import shutil
from datetime import timedelta

import pytest

from gpuhunt_catalog.model.times import now
from tests.support.browser import command_words, follow, ids
from tests.support.catalogs import listing
from tests.support.programs import catalog, catalog_json, eventually

pytestmark = pytest.mark.programs


def after_refreshes(page, condition):
    def refreshed():
        page.clock.run_for(10_000)
        return condition()

    eventually(refreshed, 20)


def test_an_open_page_follows_the_store(served, place):
    place.publish(now() - timedelta(hours=4), [listing(price=2)])
    page = served(place)
    assert "acme is stale" in page.inner_text("#troubles")
    place.publish(now(), [listing(price=2.5), listing("b", "L4", price=3)])
    after_refreshes(page, lambda: page.locator("td.price").all_inner_texts() == ["$2.50", "$3.00"])
    assert page.locator("#troubles").is_hidden() and "L4" in page.inner_text("#gpu")


def test_with_the_store_gone_the_page_shows_what_the_server_holds(served, place):
    place.publish(now(), [listing()])
    page, before = served(place), place.catalog().query().ids()
    shutil.rmtree(place.url)
    after_refreshes(page, lambda: "The store cannot be read" in page.inner_text("#troubles"))
    page.reload()
    assert ids(page) == before


def test_a_command_from_a_page_on_loopback_runs(served, place, monkeypatch):
    place.publish(now(), [listing()])
    monkeypatch.delenv("CATALOG_STORE")
    page = served(place, "gpu=H100")
    assert [offer["id"] for offer in catalog_json(*command_words(page))] == ids(page) != []


def test_a_quote_has_a_bar_of_its_costs_and_the_launch_file_that_render_gives(served, samples):
    page = served(samples)
    follow(page, view="plan", gpu="H100:8", provider="runpod", hours=10, disk="2TB")
    quote = samples.catalog().plan(gpu="H100:8", provider="runpod", hours=10, disk="2TB")[0]
    compute, disk = (
        page.locator(".bar").first.locator("i").evaluate_all("parts => parts.map(part => parseFloat(part.style.width))")
    )
    assert compute / disk == pytest.approx(quote.cost_compute / quote.cost_disk, rel=1e-3)
    page.get_by_role("button", name="Launch file").first.click()
    rendered = catalog(
        "render", quote.id, "--for", "runpod", "--disk", "2TB", "--image", "IMAGE", "--store", samples.url
    )
    assert json.loads(page.text_content("#file")) == json.loads(rendered.stdout)


def test_a_wrong_value_of_a_job_is_named_by_its_field(served, place):
    place.publish(now(), [listing()])
    page = served(place, "view=plan")
    page.get_by_label("Hours").fill("soon")
    assert page.inner_text("#waiting.warn").startswith('"Hours" must be')


def test_a_command_in_an_error_keeps_its_options(served, samples):
    page = served(samples)
    follow(page, view="plan", data="aws:nowhere:2TB")
    assert "`catalog regions --provider aws`" in page.inner_text("#waiting.warn")
