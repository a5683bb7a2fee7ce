"""The page, in headless Chromium."""

import shlex
from datetime import timedelta

import httpx
import pytest

from gpuhunt_catalog.catalog.frame import View
from gpuhunt_catalog.model.times import now
from tests.support.browser import CHROMIUM_FLAGS
from tests.support.catalogs import listing
from tests.support.programs import catalog, catalog_json, program

pytestmark = pytest.mark.programs


@pytest.fixture(scope="module")
def browser(sealed_environment):
    from playwright.sync_api import sync_playwright

    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def visit(browser, tmp_path):
    """Writes a store's page and opens it. At the end, there was no console error and no other request."""
    context, errors, requests = browser.new_context(), [], set()

    def go(place, fragment="", at=None, url=None):
        catalog("site", tmp_path / "site", "--store", place.url)
        page = context.new_page()
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
        if at:
            page.clock.set_fixed_time(at)
        page.goto(f"{url or (tmp_path / 'site/index.html').as_uri()}#{fragment}")
        return page

    yield go
    context.close()
    assert errors == []
    assert [url.endswith("/index.html") for url in requests] == [True]


def ids(page):
    return page.locator("tr[data-id]").evaluate_all("rows => rows.map(row => row.dataset.id)")


def test_each_filter_finds_what_the_command_that_it_shows_finds(visit, samples):
    page = visit(samples)
    for fragment in [
        *(
            "gpu=H100&count=8&region=europe&network-volume=1",
            "gpu=H100+SXM&market=spot",
            "memory=80&region=eu",
            "count=2",
        ),
        *(
            "region=US-*,+norway",
            "region=EU-[NR]?-1",
            "region=FR-PAR-2",
            "region=North+America&in-stock=1&market=on-demand",
        ),
        *("provider=runpod&gpu=A100&memory=41", "gpu=A10", "sort=each", "gpu=H100&sort=chance", ""),
    ]:
        page.goto(f"{page.url.partition('#')[0]}#rows=9999&{fragment}")
        page.reload()
        offers = catalog_json(*shlex.split(page.inner_text("#command"))[1:], "--store", samples.url)
        expected = [offer["id"] for offer in offers]
        assert sorted(ids(page)) == sorted(expected) != [], fragment
        if "sort" in fragment:  # By the values, since ties may swap, and the two work chances out at other instants.
            name = "chance" if "chance" in fragment else "price_per_gpu"
            values = {offer["id"]: -1 if offer[name] is None else offer[name] for offer in offers}
            assert [values[each] for each in ids(page)] == pytest.approx(list(values.values()), abs=0.002)
        else:
            assert ids(page) == expected, fragment


def test_filter_sort_and_open_an_offer_by_keyboard(visit, samples):
    page = visit(samples)
    page.get_by_label("Model").select_option("H100")
    page.get_by_label("Place").press_sequentially("EU-NL-1")
    assert page.inner_text("#command") == "catalog query --gpu H100 --region EU-NL-1"
    assert page.url.endswith("#gpu=H100&region=EU-NL-1")
    page.get_by_role("button", name="GPU", exact=True).focus()
    page.keyboard.press("Enter")
    ascending = ids(page)
    page.keyboard.press("Enter")
    assert ids(page) == ascending[::-1] != ascending
    offer = samples.catalog().get(ids(page)[0])
    page.locator("tr[data-id] a").first.press("Enter")
    page.get_by_text(f"catalog history {offer.id}").wait_for()
    assert page.locator(".hours .y").count() == offer.hours_in_stock
    page.go_back()
    assert page.get_by_label("Place").input_value() == "EU-NL-1"


@pytest.fixture
def week(place):
    start = now() - timedelta(hours=10)
    for hours, price, stock in ((0, 2, "in_stock"), (1, 2, "sold_out"), (5, 3, "in_stock"), (9, 3, "in_stock")):
        rows = [listing(price=price, stock=stock, network_volumes=True)]
        place.publish(start + timedelta(hours=hours), rows, failed={"other": "HTTP 500"} if hours == 5 else {})
    return place


def test_age_and_chance_are_of_the_time_of_viewing(visit, week):
    offers = week.catalog().query()
    for hours, age in ((0.1, "66 min ago"), (5, "6 h ago, stale")):
        at = now() + timedelta(hours=hours)
        page = visit(week, at=at)
        assert page.inner_text("td.age") == age
        assert page.inner_text("td.chance") == f"{View(offers._view.frame, at).chances()[0]:.0%}"
        assert page.locator("#stale").is_visible() == (hours == 5)


def test_where_when_and_health(visit, week):
    page = visit(week, "view=where")
    assert page.locator(".map tbody tr").inner_text().split() == ["EU-RO-1vol", "acme", "RO", "75%", "of", "4", "h"]
    page.locator(".map a").click()
    assert page.locator(".chart").get_attribute("aria-label").startswith("From $2.00 to $3.00")
    assert [page.locator(f".hours .{kind}").count() for kind in ("y", "n", "unseen")] == [3, 1, 164]
    page.get_by_role("link", name="Health").click()
    assert "other: HTTP 500" in page.locator(".health tbody").inner_text()
    assert "Sample data" not in page.inner_text("body")


def test_a_providers_html_shows_as_text(visit, place):
    text = "</script><img src=x onerror=alert(1)><!--{{ 7*7 }}"
    place.publish(now(), [listing(text, region=text, cloud=text, tier=text)], failed={"x": text})
    for fragment in ("", "view=where", f"view=when&offer={place.offers()[text].id}", "view=health"):
        page = visit(place, fragment)
        assert text in page.inner_text("#view")
        assert page.locator("img").count() == 0


def test_it_works_from_a_server_fits_a_phone_and_marks_sample_data(visit, place, serve, tmp_path):
    catalog("demo", "--store", place.url)
    server = serve(lambda request: httpx.Response(200, html=(tmp_path / "site/index.html").read_text()))
    page = visit(place, url=f"{server.url}/bucket/index.html")
    page.set_viewport_size({"width": 360, "height": 700})
    for view in ("Find", "Where", "When", "Health"):
        page.get_by_role("navigation").get_by_role("link", name=view).click()
        page.locator("nav [aria-current]", has_text=view).wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "Sample data" in page.inner_text("body")
