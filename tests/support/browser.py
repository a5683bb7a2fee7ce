import shlex
from urllib.parse import urlencode

# Nothing that Chromium does by itself may leave this machine.
CHROMIUM_FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def ids(page):
    return page.locator("[data-id]").evaluate_all("rows => rows.map(row => row.dataset.id)")


def follow(page, **state):
    """Go to another link within the page, and wait until the server has answered."""
    page.evaluate("link => { location.hash = link; }", urlencode(state))
    page.wait_for_selector("#waiting.soft", state="detached")


def command_words(page, name="command"):
    return shlex.split(page.text_content(f"#{name}"))[1:]


def readings(page, chart):
    """Return what a chart says of each of its values, as the arrow keys read them from first to last."""
    return page.evaluate(
        """id => {
          const said = [], press = (key) => byId(id).dispatchEvent(new KeyboardEvent("keydown", { key }));
          for (press("Home"); readings.get(id) === said.length; press("ArrowRight")) {
            said.push(byId(id).querySelector("figcaption").textContent);
          }
          return said;
        }""",
        chart,
    )


def minute(time):
    return f"{time:%b} {time.day}, {time:%H:%M} UTC"
