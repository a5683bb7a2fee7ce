"""This module gives the page the figures for its charts, from the library's prices, availability and spans."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd
import pyarrow as pa

from ..catalog.market.past import Past
from ..catalog.market.prices import index_change
from ..model.times import to_ms

# Each span that a visitor can choose, with its length and the length of its periods.
SPANS = {"day": (timedelta(days=1), "1h"), "week": (timedelta(days=7), "1h"), "month": (timedelta(days=30), "1d")}
LONGEST_SPAN = SPANS["month"][0]
MOST_PRICES = 200  # A static page holds this many of one offer's latest prices, since a spot price may move hourly.

_PRICE_FIGURES = ("low", "median", "high", "clouds", "index")
_SELL_OUT_FIGURES = ("sell_outs", "sell_outs_ongoing", "sell_out_median_hours", "sell_out_p90_hours")


def charts(past: Past, span: str, public: Callable[[str], str]) -> dict[str, Any]:
    """Return each GPU model's prices and availability over a span. `public` removes private details from a message."""
    length, every = SPANS[span]
    prices = past.prices(since=past.until - length, every=every)
    stock = past.availability(since=past.until - length, every=every, by="gpu")
    unread = [f"{name} is left out. {error}" for name, error in prices.attrs["errors"].items()]
    return {
        "prices": _by_model(prices, _PRICE_FIGURES, lambda periods: {"change": index_change(periods)}),
        "stock": _by_model(
            stock, ["available"], lambda periods: {name: periods[0][name] for name in _SELL_OUT_FIGURES}
        ),
        "until": to_ms(past.until),
        "notes": [public(note) for note in (*unread, *prices.attrs["notes"])],
    }


def _by_model(
    frame: pd.DataFrame, figures: Sequence[str], summary: Callable[[Sequence[Mapping[str, Any]]], dict[str, Any]]
) -> dict[str, Any]:
    """Return the times of the periods, and for each model a list of each figure with a summary of all the periods."""
    rows = pa.Table.from_pandas(frame[frame["gpu_name"].notna()]).to_pylist()
    models, model_of = {}, itemgetter("gpu_name")
    for name, group in groupby(sorted(rows, key=model_of), model_of):
        periods = list(group)
        models[name] = {figure: [period[figure] for period in periods] for figure in figures} | summary(periods)
    return {"times": [to_ms(time) for time in sorted({row["time"] for row in rows})], "models": models}


def offer_prices(spans: pd.DataFrame) -> pd.DataFrame:
    """Return the `id`, `start`, `end` and `price` of each stretch of time in which an offer kept its list price."""
    spans = spans[spans["price"].notna()]
    before = spans.shift()
    goes_on = (spans["id"] == before["id"]) & (spans["price"] == before["price"]) & (spans["start"] == before["end"])
    begins = ~goes_on.fillna(False).astype(bool)
    start, end = (spans[name].dt.as_unit("ms").astype("int64") for name in ("start", "end"))
    joined = spans.loc[begins, ["id", "price"]]
    return joined.assign(start=start[begins], end=end[begins.shift(-1, fill_value=True)].to_numpy())
