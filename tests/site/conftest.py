from contextlib import ExitStack
from datetime import timedelta

import pytest

from tests.support.browser import CHROMIUM_FLAGS
from tests.support.programs import catalog, program, serving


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

    def go(place, fragment="", at=None, url=None, words=()):
        catalog("site", tmp_path / "site", "--store", place.url, *words)
        page = context.new_page()
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
        if at:
            page.clock.install(time=at - timedelta(seconds=1))
            page.clock.pause_at(at)
        page.goto(f"{url or (tmp_path / 'site/index.html').as_uri()}#{fragment}")
        return page

    yield go
    context.close()
    assert errors == []
    assert [url.endswith("/index.html") for url in requests] == [True]


@pytest.fixture
def served(browser):
    """Start `catalog serve` on a store and open its page. At the end, the page has asked no other host."""
    context, errors, requests, servers = browser.new_context(), [], set(), {}

    def go(place, fragment=""):
        if place.url not in servers:
            servers[place.url] = stack.enter_context(serving(place.url))
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.add(request.url))
        page.clock.install()
        page.goto(f"{servers[place.url]}/#{fragment}")
        return page

    with ExitStack() as stack:
        yield go
        context.close()
    assert errors == []
    assert [url for url in requests if not url.startswith(tuple(servers.values()))] == []
