"""This module answers the web page's own requests, so that a served page stays as current as the API."""

import zlib
from dataclasses import dataclass
from typing import Any

from ..launch.commands import best_launch, launch_options, model_options
from ..launch.render import render
from ..model.errors import UsageError
from ..model.times import HOUR_MS, now, to_ms
from ..query.asking import LAUNCH
from ..site.data import ANY_ACCELERATOR, list_data, page_offers
from ..site.page import json_of, page_html, store_options
from ..site.past import LONGEST_SPAN, SPANS, charts, offer_prices
from .answers import Answers, Reply
from .monitor import Monitor
from .parameters import declared

LAUNCH_PARAMETERS = declared({name: LAUNCH[name] for name in ("image", "model", "disk", "nodes")})


@dataclass(frozen=True)
class PageData:
    """This is the page's data as JSON, with a tag that changes whenever the data does."""

    tag: str
    text: str = ""
    sample: bool = False


class ServedPage:
    """This builds the page and its charts from the catalog that the server holds."""

    def __init__(self, answers: Answers, monitor: Monitor) -> None:
        self._answers, self._catalog, self._monitor = answers, answers.catalog, monitor
        self._data = PageData(tag="")

    def data(self) -> PageData:
        """Return the page's data, which is built again only after a poll, a new error or a new hour."""
        offers, healths = page_offers(self._catalog), self._monitor.healths()
        sources = [(source.provider, source.version, source.error) for source in offers.sources.values()]
        tag = str(zlib.crc32(repr((sources, healths, to_ms(offers.as_of) // HOUR_MS)).encode()))
        if tag != self._data.tag:
            data = list_data(self._catalog, offers, healths, self._answers.public)
            self._data = PageData(tag, json_of(data | {"tag": tag}), data["sample"])
        return self._data

    def html(self, *, names_store: bool) -> str:
        """Return the page."""
        data = self.data()
        store = store_options(self._catalog, self._answers.config) if names_store else None
        return page_html(data.text, sample=data.sample, store=store, served=True)

    def charts(self, *, span: str = "week", **filters: Any) -> Reply:
        """Return the charts of the offers that pass the filters."""
        if span not in SPANS:
            raise UsageError(f'"span" must be {", ".join(SPANS)}, not "{span}".')
        until = now()
        return charts(
            self._catalog.past(since=until - SPANS[span][0], until=until, **filters), span, self._answers.public
        )

    def offer_prices(self, *, id: str) -> Reply:
        """Return one offer's list prices, each as its start, its end and the price."""
        offer = self._catalog.get(id)
        past = self._catalog.past(since=LONGEST_SPAN, advice=False, provider=offer.provider, gpu=ANY_ACCELERATOR)
        prices = offer_prices(past.spans())
        own = prices.loc[prices["id"] == offer.id, ["start", "end", "price"]]
        return {"prices": own.to_numpy().tolist(), "until": to_ms(past.until)}

    def launch(self, *, id: str, **job: Any) -> Reply:
        """Return the launch file that `catalog plan` would advise for a job on one offer."""
        offer, warnings, config = self._catalog.get(id), list[str](), self._answers.config
        options = launch_options(job) | ({"image": job["image"]} if "image" in job else {})
        if "model" in job:
            options |= model_options(offer, job, options, warnings.append)
        launch = best_launch(offer, options, config)
        text = render(offer, launch.target, config=config, warn=warnings.append, **launch.options)
        return {"target": launch.target, "rents": launch.rents, "text": text, "warnings": warnings}
