"""This module gathers the page's data from the library. The page's script only filters, ages and draws the data."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, get_args

import numpy as np

from ..catalog.api import Catalog
from ..catalog.market.past import Past
from ..catalog.reader.health import Health
from ..catalog.reader.results import Offers, Source
from ..launch.commands import console_of
from ..model.errors import CatalogError
from ..model.gpu_table import FAMILIES, VENDORS
from ..model.gpus import spellings_of
from ..model.listing import Continent
from ..model.places import GROUPS, PLACES
from ..model.providers import ALIASES
from ..model.times import to_ms
from .columns import CodedColumn, offer_columns
from .past import LONGEST_SPAN, MOST_PRICES, SPANS, charts, offer_prices

Public = Callable[[str], str]  # This removes from a message what the page's readers should not see.

ANY_ACCELERATOR = ["0.0001..", *VENDORS]


def page_offers(catalog: Catalog) -> Offers:
    """Return the offers of the page. Those that retired lately come last, so that their links still open."""
    offers = catalog.query(gpu=ANY_ACCELERATOR, include_retired=True)
    is_current = np.arange(len(offers)) < catalog.query(gpu=ANY_ACCELERATOR).total
    stale_at = np.asarray(offers.forecast_columns()["stale_at"].cast("int64"))
    return offers.where(is_current | (stale_at >= to_ms(offers.as_of - LONGEST_SPAN)))


def list_data(catalog: Catalog, offers: Offers, healths: Iterable[Health], public: Public) -> dict[str, Any]:
    """Return what every page has: the offers, the providers, and the names that the filters understand."""
    current = catalog.query(gpu=ANY_ACCELERATOR, sort="price-per-gpu").ids()
    ranks = {offer_id: rank for rank, offer_id in enumerate(current)}
    columns = offer_columns(offers)
    columns["rank_per_gpu"] = CodedColumn().extend(map(ranks.get, offers.ids())).encoded()
    health_of = {health.provider: health for health in healths}
    return {
        "written_at": to_ms(offers.as_of),
        "sample": any(source.sample for source in offers.sources.values()),
        "rows": len(offers),
        "columns": columns,
        "providers": [_provider(source, health_of.get(name), public) for name, source in offers.sources.items()],
        "places": {key: sorted(codes) for key, codes in PLACES.items()},
        "continents": {name: sorted(GROUPS[name]) for name in get_args(Continent)},
        "provider_aliases": list(ALIASES.items()),
        "gpu_aliases": sorted((alias, name) for name, family in FAMILIES.items() for alias in spellings_of(family)),
        "spans": {name: {"since": f"{length.days}d", "every": every} for name, (length, every) in SPANS.items()},
    }


def past_data(catalog: Catalog, offers: Offers, public: Public) -> dict[str, Any]:
    """Return the charts that a static page must carry. A served page asks its server for each chart instead."""
    read = partial(catalog.past, since=offers.as_of - LONGEST_SPAN, until=offers.as_of)
    try:
        by_market = {market: _all_charts(read(spot=market == "spot"), public) for market in ("on-demand", "spot")}
        prices = offer_prices(read(advice=False, gpu=ANY_ACCELERATOR).spans())
    except CatalogError as error:
        return {"past_error": public(str(error))}
    row_of = {offer_id: row for row, offer_id in enumerate(offers.ids())}
    prices = prices.groupby("id").tail(MOST_PRICES).assign(id=lambda table: table["id"].map(row_of)).dropna()
    columns = {name: CodedColumn().extend(prices[name].tolist()).encoded() for name in prices}
    return {"charts": by_market, "prices": {"rows": len(prices), "most": MOST_PRICES, "columns": columns}}


def _all_charts(past: Past, public: Public) -> dict[str, Any]:
    return {span: charts(past, span, public) for span in SPANS}


def _provider(source: Source, health: Health | None, public: Public) -> dict[str, Any]:
    health = health or Health(provider=source.provider)
    error = source.error or source.warning or health.unreadable or health.last_error
    return {
        "name": source.provider,
        "console": console_of(source.provider),
        "checked_at": source.checked_at and to_ms(source.checked_at),
        "stale_at": source.stale_at and to_ms(source.stale_at),
        "cached": source.cached,
        "failing": bool(source.error or health.error),
        "held": health.held,
        "error": error and public(error),
        "error_at": health.last_error_at and to_ms(health.last_error_at),
    }
