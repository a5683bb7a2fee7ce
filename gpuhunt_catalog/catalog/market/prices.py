"""This module works out what the clouds have asked for one GPU over time, and an index of like-for-like prices."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from ...model.errors import UsageError
from .periods import Times, as_times, overlaps
from .spans import Spans

_DAY_MS = 86_400_000
_COUNTS = ["compared_clouds", "compared_offers", "repriced_offers"]


def parse_by(by: str | None) -> str | None:
    """Return the grouping that `--by` names, and refuse any other."""
    if by is not None and str(by).lower() not in ("cloud", "provider"):
        raise UsageError(f'--by must be cloud or provider, not "{by}".')
    return by and str(by).lower()


def market(spans: Spans, bounds: Sequence[datetime], by: str | None) -> pd.DataFrame:
    """Return a row for each period and GPU model, or with `by` for each cloud or provider that had a price."""
    times, keys = as_times(bounds), ["gpu_name", *filter(None, [by])]
    asks = _asks(spans.observed, times, by or "cloud")
    rows = asks if by else _medians(asks, len(times) - 1)
    rows = rows.merge(_index(spans.listed, times, keys), how="left", on=["period", *keys])
    rows = rows.sort_values(["period", *keys], ignore_index=True)
    # The index is 100 in the first period that has a price.
    priced = rows["price" if by else "median"].notna()
    by_group = rows["level"].where(priced).groupby([rows[key] for key in keys])
    has_begun = priced.groupby([rows[key] for key in keys]).cummax()
    rows["index"] = (100 * np.exp(rows["level"] - by_group.transform("first"))).where(has_begun).round(4)
    ends = pd.DatetimeIndex(list(bounds[1:]), dtype="datetime64[ms, UTC]")
    rows.insert(0, "time", ends[rows["period"].to_numpy(int)])
    counts = rows[_COUNTS].fillna(0).astype(int)
    return pd.concat([rows.drop(columns=["period", "level", *_COUNTS]), counts], axis=1)


def index_change(periods: Sequence[Mapping[str, Any]]) -> str | None:
    """Return the change of the index over one group's periods, such as `+3.0%`, or None if no offer was compared."""
    if not any(period["compared_offers"] for period in periods):
        return None
    change = round(periods[-1]["index"] / 100 - 1, 3)
    return f"{change:+.1%}" if change else "0.0%"


def _asks(observed: pd.DataFrame, times: Times, seller: str) -> pd.DataFrame:
    """Return each seller's lowest price for one GPU, at the last moment of each period at which it had one."""
    is_offered = observed["passes"] & (observed["stock"] != "sold_out") & (observed["gpu_count"] > 0)
    # Of a seller's spans that begin and end together, only the cheapest can count.
    span_keys = ["gpu_name", seller, "start", "end"]
    priced = observed[span_keys].assign(price=observed["price"] / observed["gpu_count"])[is_offered].dropna()
    offered = priced.groupby(span_keys, observed=True, as_index=False, sort=False).min()
    # A period includes its end, so a poll on the stroke of midnight closes the day.
    span, period, _, end = overlaps(
        offered["start"].to_numpy(), offered["end"].to_numpy(), np.append(times[0], times[1:-1] + 1), times[1:] + 1
    )
    keys = ["period", "gpu_name", seller]
    pieces = offered.iloc[span].assign(period=period, end=end).round({"price": 6})
    latest = pieces[pieces["end"] == pieces.groupby(keys, observed=True)["end"].transform("max")]
    asks = latest.groupby(keys, observed=True, as_index=False)[["price"]].min()
    return asks.astype(dict.fromkeys(keys[1:], object))


def _medians(asks: pd.DataFrame, periods: int) -> pd.DataFrame:
    """Return the lowest, the median and the highest of the clouds' prices for each period and model.

    A period without a price has an empty row, unless it comes before the first price of any model.
    """
    figures = asks.groupby(["period", "gpu_name"])["price"].agg(low="min", median="median", high="max", clouds="size")
    kept = range(int(asks["period"].min()) if len(asks) else periods, periods)
    grid = pd.MultiIndex.from_product([kept, sorted(set(asks["gpu_name"]))], names=["period", "gpu_name"])
    rows = pd.DataFrame(figures).reindex(grid).round(6).reset_index().astype({"period": int, "gpu_name": object})
    return rows.assign(clouds=rows["clouds"].fillna(0).astype(int))


def _index(listed: pd.DataFrame, times: Times, keys: list[str]) -> pd.DataFrame:
    """Return the logarithm of a chained Jevons index at the end of each period, with what its last step compared.

    Each step compares the offers that are listed at both of its ends, in their own currency. An offer that is sold out
    or stale keeps its last price. A cloud's step is the geometric mean over its offers, and the market's is the
    geometric mean over the clouds.
    """
    # A chain depends on its steps, so longer periods are stepped through by the day.
    steps = np.union1d(times[1:], np.arange(-(-times[1] // _DAY_MS) * _DAY_MS, times[-1], _DAY_MS))
    first, beyond = (np.searchsorted(steps, listed[name].to_numpy()) for name in ("start", "end"))
    ids, currencies = (listed[name].cat.codes.to_numpy() for name in ("id", "currency"))
    prices = listed["native_price"].to_numpy()
    rows = np.flatnonzero((first < beyond) & (listed["gpu_count"] > 0) & (prices > 0))
    rows = rows[np.lexsort((first[rows], ids[rows]))]
    before = np.roll(rows, 1)
    follows = (ids[before] == ids[rows]) & (beyond[before] == first[rows]) & (currencies[before] == currencies[rows])
    ratios = np.log(prices[rows] / prices[before])[follows]
    seller_keys = list(dict.fromkeys([*keys, "cloud"]))
    sellers = listed[seller_keys].take(rows).groupby(seller_keys, observed=True)
    seller = sellers.ngroup().to_numpy()

    compared, moves, repriced = np.zeros((3, sellers.ngroups, len(steps) + 1))
    np.add.at(compared, (seller, first[rows] + ~follows), 1)
    np.add.at(compared, (seller, beyond[rows]), -1)
    changed_at = seller[follows], first[rows][follows]
    np.add.at(moves, changed_at, ratios)
    np.add.at(repriced, changed_at, ratios != 0)
    compared = compared.cumsum(axis=1)

    names, at_ends, tables = sellers.size().reset_index(), np.searchsorted(steps, times[1:]), []
    for group, own in names.groupby(keys, observed=True):
        offers = compared[own.index]
        clouds = (offers > 0).sum(axis=0)
        level = ((moves[own.index] / np.maximum(offers, 1)).sum(axis=0) / np.maximum(clouds, 1)).cumsum()
        columns = {
            "level": level[at_ends],
            "compared_clouds": clouds[at_ends],
            "compared_offers": offers.sum(axis=0)[at_ends],
            "repriced_offers": np.diff(repriced[own.index].sum(axis=0).cumsum()[at_ends], prepend=0),
        }
        tables.append(
            pd.DataFrame({"period": np.arange(len(at_ends)), **dict(zip(keys, group, strict=True)), **columns})
        )
    types = {"period": int, **dict.fromkeys(keys, object), **dict.fromkeys(["level", *_COUNTS], float)}
    return (pd.concat(tables) if tables else pd.DataFrame(columns=list(types))).astype(types)
