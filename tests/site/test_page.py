"""The page, in headless Chromium."""

import shlex
from datetime import timedelta
from urllib.parse import quote

import httpx
import pytest

from gpuhunt_catalog.catalog.reader.frame import View
from gpuhunt_catalog.model.times import now
from tests.support.browser import command_words, ids
from tests.support.catalogs import listing
from tests.support.programs import catalog, catalog_json

pytestmark = pytest.mark.programs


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
        offers = catalog_json(*shlex.split(page.inner_text("#command"))[1:])
        expected = [offer["id"] for offer in offers]
        assert sorted(ids(page)) == sorted(expected) != [], fragment
        if "sort" in fragment:  # By the values, since ties may swap, and the two work chances out at other instants.
            name = "chance" if "chance" in fragment else "price_per_gpu"
            values = {offer["id"]: -1 if offer[name] is None else offer[name] for offer in offers}
            assert [values[shown_id] for shown_id in ids(page)] == pytest.approx(list(values.values()), abs=0.002)
        else:
            assert ids(page) == expected, fragment


def test_filter_sort_and_open_an_offer_by_keyboard(visit, samples):
    page = visit(samples)
    page.get_by_label("GPU model").select_option("H100")
    page.get_by_label("Place").press_sequentially("EU-NL-1")
    assert page.inner_text("#command") == f"catalog query --gpu H100 --region EU-NL-1 --store {samples.url}"
    assert page.url.endswith("#gpu=H100&region=EU-NL-1")
    page.get_by_role("button", name="GPU", exact=True).focus()
    page.keyboard.press("Enter")
    ascending = ids(page)
    page.keyboard.press("Enter")
    assert ids(page) != ascending
    offer = samples.catalog().get(ids(page)[0])
    page.locator("tr[data-id] a").first.press("Enter")
    page.get_by_text(f"catalog history {offer.id}").wait_for()
    assert page.locator(".hours [style='--share: 100%']").count() == offer.hours_in_stock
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
        assert page.locator("#troubles").is_visible() == (hours == 5)


def test_a_cell_opens_its_offers_and_health_has_the_last_error(visit, week):
    page = visit(week, "view=where")
    assert page.locator(".map tbody tr").inner_text().split() == ["EU-RO-1vol", "acme", "RO", "75%", "of", "4", "h"]
    page.locator(".map a").click()
    page.locator("tr[data-id]").wait_for()
    assert ids(page) == [week.offers()["a"].id]
    page.get_by_role("link", name="Health", exact=True).click()
    assert "other: HTTP 500" in page.locator(".health tbody").inner_text()
    assert "Sample data" not in page.inner_text("body")


def test_a_providers_html_shows_as_text(visit, place):
    text = "</script><img src=x onerror=alert(1)><!--{{ 7*7 }}"
    place.publish(now(), [listing(text, region=text, cloud=text, tier=text)], failed={"x": text})
    for fragment in (
        "",
        "view=where",
        f"offer={place.offers()[text].id}",
        "view=health",
        f"gpu={quote(text)}",
    ):
        page = visit(place, fragment)
        assert text in page.inner_text("main")
        assert page.locator("img").count() == 0


BROKEN_WORDS = """() => {
  const broken = [], texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/[A-Za-z0-9]{2,16}/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      const isPath = texts.currentNode.data.startsWith("/");
      if (range.getClientRects().length > 1 && !isPath) broken.push(word[0]);
    }
  }
  return broken;
}"""


def test_it_works_from_a_server_fits_a_phone_and_marks_sample_data(visit, place, serve, tmp_path):
    catalog("demo", "--store", place.url)
    server = serve(lambda request: httpx.Response(200, html=(tmp_path / "site/index.html").read_text()))
    page = visit(place, url=f"{server.url}/bucket/index.html")
    page.set_viewport_size({"width": 360, "height": 700})
    for view in ("Find", "Plan", "Where", "When", "Market", "Health"):
        page.get_by_role("navigation").get_by_role("link", name=view).click()
        page.locator("nav [aria-current]", has_text=view).wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate(BROKEN_WORDS) == []
    assert "Sample data" in page.inner_text("body")


def test_an_open_tab_goes_on_ageing_after_a_click_on_a_sort(visit, week):
    page = visit(week, at=now())
    page.get_by_role("button", name="Chance now").click()
    page.clock.run_for(30 * 60_000)
    assert page.inner_text("td.age") == "90 min ago"
    assert page.evaluate("document.activeElement.id") == "sort-chance"


def test_unknown_stock_and_country_and_a_failing_provider_are_said(visit, place):
    place.publish(now(), [listing(stock="unknown"), listing("b", stock="unknown", country=None)], "list", feed=False)
    place.publish(now(), [listing("c", "L4")], failed={"other": "HTTP 500"})
    place.publish(now() - timedelta(hours=9), [listing("d", "L4")], "stopped")
    page = visit(place, "gpu=H100&region=europe")
    assert page.inner_text("#total") == "1 offer, stock unknown"
    assert page.inner_text("#remarks") == "1 offer of unknown country left out."
    assert page.locator(".trouble").count() == 0
    assert visit(place, "gpu=L4").locator(".trouble").all_inner_texts() == ["acme is failing", "stopped is stale"]


def test_an_empty_result_names_its_filter_and_a_wrong_value_is_said(visit, week):
    page = visit(week, "gpu=H100&count=8&market=on-demand&memory=lots&in-stock=no&colour=red")
    assert "8 GPUs removed the last 1 offer" in page.inner_text("#total")
    problems = page.inner_text("#problems")
    assert all(f'"{wrong}" is ignored' in problems for wrong in ("lots", "no", "colour"))
    page.get_by_role("link", name="Drop that filter").click()
    page.locator("tr[data-id]").wait_for()
    assert page.url.endswith("#gpu=H100&market=on-demand") and page.locator("#problems").is_hidden()
    page.get_by_label("GPU count").fill("-3")
    assert page.inner_text("#problems") == 'GPU count must be a whole number from 1 to 512, so "-3" is ignored.'
    page.get_by_label("Place").fill("narnia")
    assert 'No place here is called "narnia"' in page.inner_text("#problems")
    assert visit(week, "gpu=H1000").get_by_label("GPU model").input_value() == "H1000"


def test_back_undoes_one_step_and_show_more_keeps_the_place(visit, samples):
    page = visit(samples)
    page.get_by_label("GPU model").select_option("H100")
    page.get_by_label("Place").press_sequentially("europe")
    page.get_by_role("button", name="Per GPU").click()
    for fragment in ("gpu=H100&region=europe", "gpu=H100", ""):
        page.go_back()
        assert page.url.partition("#")[2] == fragment
    page.locator("#more").scroll_into_view_if_needed()
    before = page.evaluate("scrollY")
    page.locator("#more").press("Enter")
    assert (page.evaluate("scrollY"), len(ids(page))) == (before, 100)
    assert page.evaluate("document.activeElement.id") == f"offer-{ids(page)[50]}"
    page.keyboard.press("Enter")
    page.locator(".details").wait_for()
    assert page.evaluate("scrollY") == 0
    page.go_back()
    page.locator("#more").wait_for()
    assert page.evaluate("[scrollY, document.activeElement.id]") == [before, f"offer-{ids(page)[50]}"]


def test_back_undoes_a_text_that_is_no_number_and_nothing_more(visit, week):
    page = visit(week)
    page.get_by_label("GPU model").select_option("H100")
    page.get_by_label("GPU count").press_sequentially("e")
    page.go_back()
    assert page.url.endswith("#gpu=H100") and page.get_by_label("GPU count").input_value() == ""


def test_a_link_may_spell_a_name_as_the_command_does(visit, samples):
    typed, exact = (
        ids(visit(samples, link)) for link in ("gpu=h100-sxm&provider=Lambda", "gpu=H100+SXM&provider=lambdalabs")
    )
    assert typed == exact != []
    assert exact[0] in visit(samples, f"offer={exact[0][:6]}").inner_text("#render")


@pytest.mark.parametrize(
    ("gpu", "options"),
    [("4090", "RTX4090"), ("H100:8", "H100:8"), ("8xH100", "H100:8"), ("nvidia a100:41GB..:2", "A100:41GB..:2")],
)
def test_a_link_takes_a_gpu_as_the_command_does(visit, place, gpu, options):
    cards = ("RTX 4090", "H100 SXM", "A100 80GB", "A100 40GB")
    place.publish(now(), [listing(f"{card}{count}", card, gpu_count=count) for card in cards for count in (2, 8)])
    page = visit(place, f"gpu={quote(gpu)}")
    assert ids(page) == place.catalog().query(gpu=gpu).ids() != []
    assert command_words(page)[1:3] == ["--gpu", options] and page.locator("#problems").is_hidden()


def test_a_misspelt_name_gets_a_suggestion(visit, week):
    assert visit(week, "gpu=H1000&region=Eurpe&provider=acne").inner_text("#problems") == (
        'No GPU model here is called "H1000". Did you mean H100? No provider here is called "acne". Did you mean acme? '
        'No place here is called "eurpe". Did you mean europe?'
    )


def test_an_offer_shows_its_fees_a_console_and_commands_that_run(visit, samples):
    offer = samples.catalog().query(provider="runpod", gpu="H100", tier="secure")[0]
    page = visit(samples, f"offer={offer.id}")
    assert "$0.10 a GB a month from RunPod's docs, 2026-08-20" in " ".join(page.inner_text(".details").split())
    assert page.get_attribute("#console", "href") == "https://console.runpod.io"
    assert offer.instance_name in catalog(*shlex.split(page.inner_text("#render"))[1:]).stdout
    assert "Replace IMAGE with your container image" in page.inner_text("#view")


def test_a_static_plan_form_fills_in_a_command_that_runs(visit, samples):
    page = visit(samples, "view=plan&gpu=H100&count=8&market=spot")
    for field, value in {"Hours": "72", "Nodes": "2", "Data out": "5TB"}.items():
        page.get_by_label(field).fill(value)
    quotes = samples.catalog().plan(gpu="H100:8", spot=True, hours=72, nodes=2, egress="5TB")
    assert [(row["id"], row["total"]) for row in catalog_json(*command_words(page))] == [
        (quote.id, quote.total) for quote in quotes
    ]


def test_an_offer_shows_what_show_does(visit, place):
    place.publish(now(), [listing(cpu=26, memory=200, disk_size=1000, network_volumes=False, cuda_version="12.8")])
    page = visit(place, f"offer={place.offers()['a'].id}")
    details = dict(zip(*(page.locator(tag).all_inner_texts() for tag in ("dt", "dd")), strict=True))
    assert [details[name] for name in ("vCPUs", "RAM", "Disk", "Newest CUDA")] == ["26", "200 GB", "1000 GB", "12.8"]
    assert (details["Network volumes"], details["Network volume"]) == ("no", "not available")
    assert "docker run" in page.inner_text("#view")


def test_a_retired_offers_link_leads_to_offers_like_it(visit, place):
    place.publish(now() - timedelta(days=20), [listing("old"), listing("new")], feed=False)
    old = place.offers()["old"]
    for days in (19, 18, 10, 0):
        place.publish(now() - timedelta(days=days), [listing("new")], feed=False, force=True)
    page = visit(place, f"offer={old.id}")
    page.get_by_role("link", name="See the offers like it").click()
    assert ids(page) == [place.offers()["new"].id]


def test_descending_prices_begin_with_the_dearest_and_the_sold_out_follow_a_divider(visit, place):
    prices = {2: "in_stock", 3: "sold_out", 4: "in_stock", 5: "sold_out"}
    place.publish(now(), [listing(str(price), price=price, stock=stock) for price, stock in prices.items()])
    rows = visit(place, "reverse=1").locator("td.price, .divider").all_inner_texts()
    assert [text.strip() for text in rows] == ["$4.00", "$2.00", "Sold out or not for rent", "$5.00", "$3.00"]


def test_the_best_site_is_first_thin_evidence_is_pale_and_a_stale_site_is_marked(visit, place):
    for hours in reversed(range(30)):
        sites = [listing(region="z-long", stock="in_stock" if hours % 2 else "sold_out")]
        place.publish(now() - timedelta(hours=hours), sites)
    place.publish(now(), [listing(region="b-new")], "new")
    place.publish(now() - timedelta(hours=9), [listing(region="a-old")], "old")
    page = visit(place, "view=where")
    rows = [text.split() for text in page.locator(".map tbody th").all_inner_texts()]
    assert [(row[0], row[-1]) for row in rows] == [("z-long", "RO"), ("b-new", "RO"), ("a-old", "stale")]
    long, new, _ = page.locator(".map a").evaluate_all(
        "cells => cells.map(cell => parseFloat(cell.style.cssText.slice(9)))"
    )
    assert long > 2 * new and page.locator(".map a.thin").count() == 2


def test_a_banner_names_the_failing_and_the_held_providers_and_links_to_health(visit, place):
    place.publish(now(), [listing()], failed={"other": "HTTP 500"})
    for hours, price in ((1, 2), (0, 200)):
        place.publish(now() - timedelta(hours=hours), [listing(f"m{n}", price=price) for n in range(20)], "shop")
    page = visit(place)
    assert page.inner_text("#troubles") == "acme is failing. shop is held. See Health."
    page.get_by_role("link", name="See Health").click()
    assert "HTTP 500" in page.inner_text(".health")


def test_a_selection_outlives_the_redraw_and_copy_gives_a_sign(visit, week):
    page = visit(week, at=now())
    page.evaluate("getSelection().selectAllChildren(document.querySelector('td.price'))")
    page.clock.run_for(5 * 60_000)
    assert (page.evaluate("String(getSelection())"), page.inner_text("td.age")) == ("$3.00", "65 min ago")
    page.get_by_role("button", name="Copy").click()
    page.get_by_role("button", name="Copied").wait_for()


def test_a_phones_first_screen_has_an_offer(visit, samples):
    page = visit(samples)
    page.set_viewport_size({"width": 390, "height": 660})
    box = page.locator("tr[data-id]").first.bounding_box()
    assert box["y"] + box["height"] < 660
    page.get_by_role("button", name="More filters").click()
    assert page.get_by_label("Place").is_visible()


@pytest.mark.parametrize("gpu", ["A100-80GB", "H100:80GB", "h100,H200:8", "amd"])
def test_a_link_may_give_a_size_a_vendor_or_several_models(visit, samples, gpu):
    page = visit(samples, f"gpu={gpu}&rows=999")
    assert ids(page) == samples.catalog().query(gpu=gpu).ids() != []
    assert page.locator("#problems").is_hidden()


def test_a_known_model_that_nobody_lists_is_no_misspelling(visit, place):
    place.publish(now(), [listing(gpu="A10")])
    page = visit(place, "gpu=A40")
    assert page.locator("#problems").is_hidden() and "the model A40 removed" in page.inner_text("#total")


def test_in_stock_does_not_change_the_past_of_a_site(visit, place):
    for hours, gone in ((2, "a"), (0, "b")):
        rows = [listing(name, stock="sold_out" if name == gone else "in_stock") for name in "ab"]
        place.publish(now() - timedelta(hours=hours), rows)
    page = visit(place, "view=where&in-stock=1")
    assert "100%" in page.inner_text("[id^=cell-]") and page.locator("#in-stock").is_hidden()


def test_a_cell_opens_the_offers_of_a_region_with_a_comma(visit, place):
    place.publish(now(), [listing(region="Dallas, TX"), listing("b", region="far")])
    page = visit(place, "view=where")
    page.locator("[id*=Dallas]").click()
    page.wait_for_selector("[data-id]")
    assert ids(page) == [place.offers()["a"].id]
