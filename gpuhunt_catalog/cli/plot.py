"""Price and stock over time, drawn in text."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import groupby
from statistics import median

from ..ledger.timeline import Sighting
from ..model.words import money
from .output import minute

_HEIGHT = 6
_RANGE_HEIGHT = 8
_MARGIN = 12
_BARS = "▁▂▃▄▅▆▇█"


def plot(timelines: Mapping[str, Sequence[Sighting]], width: int) -> list[str]:
    """A column shows the lowest price and the mean count in stock of its polls, over all providers."""
    times = [sighting.observed_at for timeline in timelines.values() for sighting in timeline]
    if not times:
        return []
    start, end = min(times), max(times)
    # No more columns than hours, or steady polling would look full of gaps.
    columns = max(min(width - _MARGIN - 1, round((end - start).total_seconds() / 3600) + 1), 1)

    def column_of(sighting: Sighting) -> int:
        return round((sighting.observed_at - start) / (end - start) * (columns - 1)) if end > start else 0

    polled = [{column: list(group) for column, group in groupby(each, column_of)} for each in timelines.values()]
    prices: dict[int, float] = {}
    stock: dict[int, float] = {}
    drawn = sorted(set().union(*polled))
    for own in polled:
        polls: list[Sighting] = []
        for column in drawn:
            # Where only other providers were polled, its last word stands, or the plot would follow polling times.
            if polls := own.get(column, polls[-1:]):
                prices[column] = min(prices.get(column, polls[0].price), *(poll.price for poll in polls))
            if counts := [poll.in_stock for poll in polls if poll.in_stock is not None]:
                stock[column] = stock.get(column, 0) + sum(counts) / len(counts)

    low, high = min(prices.values()), max(prices.values())
    height = _HEIGHT if high > low else 1
    levels = {column: round((price - low) / (high - low or 1) * (height - 1)) for column, price in prices.items()}
    lines = [
        _line(
            money(high) if level == height - 1 else money(low) if level == 0 else "",
            "".join("•" if levels.get(column) == level else " " for column in range(columns)),
        )
        for level in reversed(range(height))
    ]
    if stock:
        most = max(*stock.values(), 1)
        bars = {c: _BARS[round(value / most * (len(_BARS) - 1))] if value else "_" for c, value in stock.items()}
        lines.append(_line("in stock", "".join(bars.get(column, "·") for column in range(columns))))
    lines.append(" " * _MARGIN + f"{minute(start)} to {minute(end)} UTC")
    if stock:
        lines.append(" " * _MARGIN + f"• lowest price; █ {most:.3g} in stock, _ sold out, · not seen")
    return lines


def plot_range(
    points: Sequence[tuple[float, float, float] | None], start: datetime, end: datetime, width: int
) -> list[str]:
    """Each point is a low, a median and a high. A column of several keeps their extremes."""
    columns = min(max(width - _MARGIN - 1, 1), len(points))
    spans = [
        points[len(points) * number // columns : len(points) * (number + 1) // columns] for number in range(columns)
    ]
    known = [[point for point in span if point] for span in spans]
    bars = [
        (min(each)[0], median(point[1] for point in each), max(point[2] for point in each)) if each else None
        for each in known
    ]
    low, high = min(bar[0] for bar in bars if bar), max(bar[2] for bar in bars if bar)
    top = _RANGE_HEIGHT - 1 if high > low else 0
    gap = " " * min((width - _MARGIN - 1) // columns - 1, 2)

    def mark(bar: tuple[float, float, float] | None, level: int) -> str:
        if bar is None:
            return "·" if level == 0 else " "
        lowest, middle, highest = (round((price - low) / (high - low or 1) * top) for price in bar)
        return "•" if level == middle else "│" if lowest <= level <= highest else " "

    labels = {0: money(low), top: money(high)}
    lines = [
        _line(labels.get(level, ""), gap + gap.join(mark(bar, level) for bar in bars)) for level in range(top, -1, -1)
    ]
    return [*lines, " " * _MARGIN + f"{minute(start)} to {minute(end)} UTC"]


def _line(label: str, marks: str) -> str:
    return f"{label:>{_MARGIN - 2}} │{marks}".rstrip()
