"""This module divides a stretch of time into periods, and spans of time among those periods."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from itertools import count, takewhile
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...model.errors import UsageError, did_you_mean
from ...model.times import EPOCH, iso, now, parse_duration, spoken, to_ms

Times = NDArray[np.int64]  # Milliseconds.

MOST_PERIODS = 10_000
SHORTEST_PERIOD = timedelta(minutes=1)
_FOLDS = {
    "hour-of-day": (timedelta(hours=1), [f"{hour:02}:00" for hour in range(24)]),
    "weekday": (timedelta(days=1), ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]),
}


def period_bounds(since: datetime, until: datetime, every: timedelta) -> list[datetime]:
    """Return the boundaries of the periods from `since` to `until`.

    Days end at midnight UTC and hours end on the hour, so that two answers for different spans share their rows.
    """
    if every < SHORTEST_PERIOD:
        raise UsageError("--every must be at least 1m.")
    if since > now():
        raise UsageError(f"--since {iso(since)} is in the future. Write a past date, or 90d for 90 days ago.")
    if since > (until := min(until, now())):
        raise UsageError("--since is later than --until. Did you mean them the other way round?")
    first, last = (since - EPOCH) // every + 1, -((EPOCH - until) // every)
    if last - first >= MOST_PERIODS:
        raise UsageError(
            f"That is {last - first + 1:,} periods of {spoken(every)}, and the limit is {MOST_PERIODS:,}. "
            "Give a longer --every, or a later --since."
        )
    return [since, *(EPOCH + number * every for number in range(first, last)), until]


@dataclass(frozen=True)
class Periods:
    """This holds consecutive periods, each of which counts towards one row of an answer."""

    bounds: Times  # The start of each period, and the end of the last.
    slots: Times  # For each period, the number of its label.
    labels: pd.Index  # A period's start, or an hour of the day, or a weekday.
    folded: bool


def periods_in_zone(since: datetime, until: datetime, every: str | float | timedelta, zone: str) -> Periods:
    """Return periods whose days and hours are those of a time zone. `every` may be `hour-of-day` or `weekday`."""
    try:
        local = ZoneInfo(str(zone))
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(str(zone), available_timezones()) or " Write one such as Europe/Berlin."
        raise UsageError(f'No time zone is called "{zone}".{hint}') from None
    step, labels = _FOLDS.get(str(every).lower().replace("_", "-")) or (parse_duration(every), None)
    bounds = period_bounds(since, until, step)
    if local.key != "UTC":
        # A day is a calendar day there, which has 23 or 25 hours when the clocks change.
        midnight = datetime.combine(since.astimezone(local).date(), time(), local)
        first = midnight if step % timedelta(days=1) == timedelta(0) else midnight.astimezone(UTC)
        grid = (first + number * step for number in count(max((since - first) // step - 1, 0)))
        bounds = [since, *(at for at in takewhile(lambda at: at < bounds[-1], grid) if at > since), bounds[-1]]
    starts = pd.to_datetime(as_times(bounds[:-1]), unit="ms", utc=True).as_unit("ms").tz_convert(local)
    if labels is None:
        return Periods(as_times(bounds), np.arange(len(starts)), starts, folded=False)
    slots = starts.hour if step == timedelta(hours=1) else starts.day_of_week
    return Periods(as_times(bounds), slots.to_numpy(np.int64), pd.Index(labels, dtype=object), folded=True)


def fresh_runs(polls: Sequence[int], fresh_for: int) -> tuple[Times, Times]:
    """Return the starts and the ends of the stretches of time that were within `fresh_for` after some poll."""
    times = np.array(polls, np.int64)
    breaks = np.diff(times) > fresh_for
    return times[np.append(True, breaks)[: len(times)]], times[np.append(breaks, True)[: len(times)]] + fresh_for


def as_times(times: Sequence[datetime]) -> Times:
    """Return the times as an array of milliseconds."""
    return np.array(list(map(to_ms, times)), np.int64)


def overlaps(starts: Times, ends: Times, own_starts: Times, own_ends: Times) -> tuple[Times, Times, Times, Times]:
    """Cut spans by a second, sorted set of spans that do not overlap each other. Ends are not included.

    Return, for each piece, the number of its span in the first set and in the second, its start and its end.
    """
    first = np.searchsorted(own_ends, starts, side="right")
    counts = np.maximum(np.searchsorted(own_starts, ends, side="left") - first, 0)
    span = np.repeat(np.arange(len(starts)), counts)
    own = np.arange(len(span)) + np.repeat(first - np.cumsum(counts) + counts, counts)
    return span, own, np.maximum(starts[span], own_starts[own]), np.minimum(ends[span], own_ends[own])
