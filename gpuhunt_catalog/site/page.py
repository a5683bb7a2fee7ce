"""One file holds the page, its code and its data, so it works from a disk or a bucket and changes in one step."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment

from ..catalog.api import Catalog
from ..store.blobs import Blobs
from .data import page_data

ENTRY = "index.html"
_SCRIPTS = ("elements", "offers", "filters", "find", "where", "when", "health", "page")


def write_site(catalog: Catalog, blobs: Blobs) -> int:
    """Gives the number of offers on the page."""
    offers = catalog.query()
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    environment = Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.from_string(_asset("page.html")).render(
        data=page_data(catalog, offers),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    blobs.write(ENTRY, page.encode())
    return len(offers)


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")
