"""This module writes the page, its code and its data as one file.

The file works from a disk or a bucket, and is replaced in one step.
"""

import base64
import hashlib
import re
import shlex
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, Template

from ..catalog.api import Catalog
from ..model.errors import CatalogError
from ..model.redaction import without_places
from ..store.blobs.base import Blobs
from .data import ANY_ACCELERATOR, list_data, page_offers, past_data

ENTRY = "index.html"
_SCRIPTS = (
    *("elements", "words", "offers", "state", "filters", "commands", "server", "charts"),
    *("find", "offer", "where", "when", "market", "plan", "health", "form", "page"),
)
_OUR_TITLE = re.compile(rb"<title>GPU catalog( \(sample data\))?</title>")  # Every release has written this title.


def write_site(
    catalog: Catalog, blobs: Blobs, *, for_others: bool = True, config: str | None = None, force: bool = False
) -> int:
    """Write a static page, and return the number of its offers. A page for others has no paths and no discounts."""
    there = None if force else blobs.read(ENTRY)
    if there and not _OUR_TITLE.search(there.data):
        raise CatalogError(
            f"{blobs.url}/{ENTRY} is not a page of ours. Name another place, or replace it with "
            f"`catalog site {shlex.quote(blobs.url)} --force`."
        )
    catalog = catalog.at_list_prices() if for_others else catalog
    public = partial(without_places, store=catalog.url) if for_others else str
    offers = page_offers(catalog)
    data = list_data(catalog, offers, catalog.status(list(offers.sources)), public) | past_data(catalog, offers, public)
    store = None if for_others else store_options(catalog, config)
    blobs.write(ENTRY, page_html(json_of(data), sample=data["sample"], store=store).encode())
    return catalog.query(gpu=ANY_ACCELERATOR).total


def store_options(catalog: Catalog, config: str | None) -> str:
    """Return the options with which a command reads this catalog from any directory."""
    return shlex.join(["--store", catalog.url, *(["--config", str(Path(config).resolve())] if config else [])])


def json_of(data: dict[str, Any]) -> str:
    """Return the data as JSON that is safe inside a script element."""
    return msgspec.json.encode(data).replace(b"<", b"\\u003c").decode()


def page_html(data: str, *, sample: bool, store: str | None, served: bool = False) -> str:
    """Return the page around its JSON data. `store` has the options that the page's commands need, if it may tell."""
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    return _template("page.html").render(
        data=data,
        sample=sample,
        store=store,
        served=served,
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def message_html(title: str, message: str, *, retry: bool) -> str:
    """Return a page that a browser shows in place of the catalog. With `retry`, the browser keeps trying again."""
    return _template("message.html").render(title=title, message=message, retry=retry, style=_asset("page.css"))


def _template(name: str) -> Template:
    return Environment(autoescape=True).from_string(_asset(name))


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")
