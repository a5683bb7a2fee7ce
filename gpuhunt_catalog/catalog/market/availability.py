"""This module works out for how much of the time some offer was in stock, and how long the sell-outs lasted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...model.errors import UsageError, did_you_mean
from ...model.times import HOUR_MS
from ...query.columns import Mask, Numbers
from ...query.values import words
from .periods import Periods, Times, overlaps
from .spans import Spans

# Two providers may have a region of the same name.
_KEYS = {
    "provider": ["provider"],
    "cloud": ["cloud"],
    "region": ["provider", "region"],
    "gpu": ["gpu_name"],
    "offer": ["id"],
}
_APART = 1 << 43  # Milliseconds, past the year 2200. Adding a multiple of this keeps the times of groups apart.


class _Intervals(NamedTuple):
    """These intervals are sorted, and those of one group do not overlap."""

    group: Times
    start: Times
    end: Times


def parse_groups(by: str | Sequence[str] | None) -> list[str]:
    """Return the columns by which to group."""
    names = [word.lower() for word in words([] if by is None else by, "key of --by")]
    for name in names:
        if name not in _KEYS:
            raise UsageError(f'--by must be {", ".join(_KEYS)}, not "{name}".{did_you_mean(name, _KEYS)}')
    return list(dict.fromkeys(column for name in names for column in _KEYS[name]))


def availability(spans: Spans, periods: Periods, keys: list[str]) -> pd.DataFrame:
    """Return a row for each period and group. The figures on sell-outs are the group's, over all the periods."""
    known = spans.observed[spans.observed["stock"] != "unknown"]
    grouped = known.groupby(keys or np.zeros(len(known), np.int8), observed=True, dropna=False)
    group, start, end = (np.asarray(column, np.int64) for column in (grouped.ngroup(), known["start"], known["end"]))
    end = np.minimum(end, periods.bounds[-1])
    there = ((known["stock"] == "in_stock") & known["passes"]).to_numpy()
    seen, in_stock = _union(group, start, end), _union(group[there], start[there], end[there])
    slots, cells = len(periods.labels), grouped.ngroups * len(periods.labels)

    def cut(group: Times, start: Times, end: Times) -> tuple[Times, Times, Times]:
        """Cut intervals by the periods, and return each piece's interval, its row in the answer and its length."""
        number, period, begins, ends = overlaps(start, end, periods.bounds[:-1], periods.bounds[1:])
        return number, periods.slots[period] * grouped.ngroups + group[number], ends - begins

    observed, available = (np.bincount(*cut(*intervals)[1:], cells) for intervals in (seen, in_stock))
    lengths = np.repeat(np.bincount(periods.slots, np.diff(periods.bounds), slots), grouped.ngroups)
    span, cell, length = cut(group, start, end)
    offers = len(known["id"].cat.categories) or 1
    per_gpu = (known["price"] / known["gpu_count"].where(known["gpu_count"] > 0)).to_numpy().round(6)
    priced = (there & ~np.isnan(per_gpu))[span]
    low, median = _low_and_median(cell[priced], per_gpu[span[priced]], length[priced], cells)
    with np.errstate(invalid="ignore"):
        figures = {
            "available": (available / observed).round(6),
            "observed": (observed / lengths).round(6),
            "observed_hours": (observed / HOUR_MS).round(4),
            "offers": np.bincount(
                pd.unique(cell * offers + known["id"].cat.codes.to_numpy()[span]) // offers, None, cells
            ),
            "low": low,
            "median": median,
        }
    names = (
        grouped.size().index.to_frame(index=False).astype(object)[keys]
        if keys
        else pd.DataFrame(index=range(grouped.ngroups))
    )
    of_row = np.tile(np.arange(grouped.ngroups), slots)
    groups, sell_outs = (
        table.iloc[of_row].reset_index(drop=True) for table in (names, _sell_outs(seen, in_stock, grouped.ngroups))
    )
    table = pd.concat([groups, pd.DataFrame(figures), sell_outs], axis=1)
    table.insert(0, "time", periods.labels.repeat(grouped.ngroups))
    first = 0 if periods.folded or not observed.any() else np.argmax(observed > 0) // grouped.ngroups * grouped.ngroups
    return table.iloc[first:].reset_index(drop=True)


def _union(group: Times, start: Times, end: Times) -> _Intervals:
    """Join each group's intervals wherever they overlap or touch."""
    start, end = (np.sort((times + group * _APART)[start < end]) for times in (start, end))
    breaks = start[1:] > end[:-1]
    start, end = start[np.append(True, breaks)[: len(start)]], end[np.append(breaks, True)[: len(end)]]
    return _Intervals(start // _APART, start % _APART, end % _APART)


def _low_and_median(cell: Times, price: Numbers, length: Times, cells: int) -> tuple[Numbers, Numbers]:
    """Return each cell's lowest price, and its median price weighted by the time for which each price held."""
    ranks, prices = pd.factorize(price, sort=True)
    held = pd.Series(length).groupby(cell * len(prices) + ranks).sum()  # This is sorted by cell, and then by price.
    cell, ranks = np.divmod(held.index.to_numpy(), len(prices))
    priced, first, counts = np.unique(cell, return_index=True, return_counts=True)
    elapsed = np.append(0, held.cumsum())
    halfway = (elapsed[first] + elapsed[first + counts] + 1) // 2
    low, median = np.full((2, cells), np.nan)
    low[priced] = prices[ranks[first]]
    median[priced] = prices[ranks[np.maximum(np.searchsorted(elapsed, halfway) - 1, first)]]
    return low, median


def _sell_outs(seen: _Intervals, in_stock: _Intervals, groups: int) -> pd.DataFrame:
    """Return the number and the lengths of each group's sell-outs.

    If a sell-out's start or end was not observed, it counts as lasting at least as long as it was observed.
    """
    seen_from, seen_to, there_from, there_to = (
        times + intervals.group * _APART for intervals in (seen, in_stock) for times in intervals[1:]
    )
    # Stock is only ever there while it is observed, so the sell-outs are what is left between these edges.
    start, end = np.sort(np.append(seen_from, there_to)), np.sort(np.append(seen_to, there_from))
    start, end = start[start < end], end[start < end]
    whole = np.isin(start, there_to) & np.isin(end, there_from)
    ongoing = np.isin(end, seen_to[np.append(np.diff(seen.group) > 0, True)[: len(seen_to)]])
    edges, rows = np.searchsorted(start, np.arange(groups + 1) * _APART), []
    for own in map(slice, edges[:-1], edges[1:]):
        hours = (end[own] - start[own]) / HOUR_MS
        rows.append((len(hours), ongoing[own].sum(), *_quantiles(hours, whole[own], (0.5, 0.9))))
    types = {"sell_outs": int, "sell_outs_ongoing": int, "sell_out_median_hours": float, "sell_out_p90_hours": float}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _quantiles(hours: Numbers, ended: Mask, shares: Sequence[float]) -> list[float]:
    """Return quantiles of the Kaplan-Meier estimate, or NaN where too few sell-outs have ended to tell."""
    order = np.lexsort((~ended, hours))
    lasting = np.cumprod(1 - ended[order] / np.arange(len(hours), 0, -1))
    return [np.append(hours[order], np.nan)[(lasting > 1 - share + 1e-9).sum()].round(4) for share in shares]
