"""This module draws prices and stock over time as text."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from itertools import groupby

from ...ledger.timeline import Sighting
from ...model.words import money
from .output import minute

_HEIGHT = 6
_RANGE_HEIGHT = 7
_MARGIN = 12
_BARS = "▁▂▃▄▅▆▇█"


def plot(timelines: Mapping[str, Sequence[Sighting]], width: int) -> list[str]:
    """Draw price and stock over time. Each column has the lowest price and the mean count in stock of its polls."""
    times = [sighting.observed_at for timeline in timelines.values() for sighting in timeline]
    if not times:
        return []
    start, end = min(times), max(times)
    # The chart has no more columns than hours, or steady polling would look full of gaps.
    columns = max(min(width - _MARGIN - 1, round((end - start).total_seconds() / 3600) + 1), 1)

    def column_of(sighting: Sighting) -> int:
        return round((sighting.observed_at - start) / (end - start) * (columns - 1)) if end > start else 0

    polled = [
        {column: list(group) for column, group in groupby(timeline, column_of)} for timeline in timelines.values()
    ]
    prices: dict[int, float] = {}
    stock: dict[int, float] = {}
    drawn = sorted(set().union(*polled))
    for own in polled:
        polls: list[Sighting] = []
        for column in drawn:
            # Where only other providers were polled, its last word stands, or the plot would follow polling times.
            polls = own.get(column, polls[-1:])
            if asked := [poll.price for poll in polls if poll.price is not None]:
                prices[column] = min(prices.get(column, asked[0]), *asked)
            if counts := [poll.in_stock for poll in polls if poll.in_stock is not None]:
                stock[column] = stock.get(column, 0) + sum(counts) / len(counts)

    low, high = min(prices.values(), default=0), max(prices.values(), default=0)
    height = _HEIGHT if high > low else min(len(prices), 1)
    levels = {column: round((price - low) / (high - low or 1) * (height - 1)) for column, price in prices.items()}
    labels = {0: money(low), height - 1: money(high)}
    lines = _dots([levels.get(column) for column in range(columns)], height, labels)
    if stock:
        most = max(*stock.values(), 1)
        bars = {c: _BARS[round(value / most * (len(_BARS) - 1))] if value else "_" for c, value in stock.items()}
        lines.append(_line("in stock", "".join(bars.get(column, "·") for column in range(columns))))
    lines.append(" " * _MARGIN + f"{minute(start)} to {minute(end)} UTC")
    if stock:
        lines.append(" " * _MARGIN + f"• lowest price; █ {most:.3g} in stock, _ sold out, · not seen")
    return lines


def plot_line(
    points: Sequence[tuple[datetime, float | None]], width: int, label: Callable[[float], str], *, least_range: float
) -> list[str]:
    """Draw values over time, with the dates below. A move smaller than `least_range` does not fill the height."""
    columns = max(min(width, 100) - _MARGIN - 1, 34)
    spans = [
        points[len(points) * n // columns : max(len(points) * (n + 1) // columns, len(points) * n // columns + 1)]
        for n in range(columns)
    ]
    values = [next((value for _, value in reversed(span) if value is not None), None) for span in spans]
    known = [value for value in values if value is not None]
    spare = max(least_range - (max(known) - min(known)), 0) / 2
    low, high, top = min(known) - spare, max(known) + spare, _RANGE_HEIGHT - 1
    levels = [None if value is None else round((value - low) / (high - low) * top) for value in values]
    labels = {level: label(low + (high - low) * level / top) for level in (0, top // 2, top)}
    first, last = minute(points[0][0]), minute(points[-1][0])
    return [*_dots(levels, _RANGE_HEIGHT, labels), " " * _MARGIN + first + last.rjust(columns - len(first))]


def _dots(levels: Sequence[int | None], height: int, labels: Mapping[int, str]) -> list[str]:
    """Return the lines of a chart, from the top down, with a dot at each column's level."""
    rows = {level: "".join("•" if own == level else " " for own in levels) for level in reversed(range(height))}
    return [_line(labels.get(level, ""), marks) for level, marks in rows.items()]


def _line(label: str, marks: str) -> str:
    return f"{label:>{_MARGIN - 2}} │{marks}".rstrip()
