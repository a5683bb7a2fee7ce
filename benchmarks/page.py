"""The web page with 20,000 GPU offers, in headless Chromium."""

import shutil
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from tests.support.browser import CHROMIUM_FLAGS

from .catalogs import offers, open_store, publish_days
from .measuring import CATALOG, process, seconds

# From the input event until the new view is laid out.
_FILTER = """([name, value]) => {
  const field = document.getElementById("filters").elements[name], began = performance.now();
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  document.body.offsetHeight;
  return performance.now() - began;
}"""
_INPUTS = [["gpu", "H100"], ["region", "europe"], ["count", "8"], ["count", ""], ["gpu", ""], ["region", ""]]


def run(folder: Path) -> None:
    if not (chromium := shutil.which("chromium")):
        print("Chromium is not installed.")
        return
    publish_days(open_store(folder), offers("runpod", 20_000, 50, 1, stock=True), 56)
    written = process([CATALOG, "site", folder, "--store", folder])
    file = folder / "index.html"
    print(f"written in {written.seconds:.1f} s, {file.stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        for view in ("find", "where", "when", "market"):
            loads = []
            for _ in range(3):
                page = browser.new_page()
                loads.append(seconds(lambda page=page, view=view: page.goto(f"{file.as_uri()}#view={view}")))
                assert page.locator(f"#{view}-view > *").count() > 1
            medians = [
                median(times)
                for times in zip(*([page.evaluate(_FILTER, step) for step in _INPUTS] for _ in range(5)), strict=True)
            ]
            print(f"{view}: loads in {median(loads):.2f} s; a filter takes {min(medians):.0f} to {max(medians):.0f} ms")
