"""This module holds `Past`, which reads a stretch of history once and can summarise it in several ways."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

import pandas as pd

from ...model.times import iso, parse_duration, to_ms
from ...threads import lazy
from .availability import availability, parse_groups
from .periods import period_bounds, periods_in_zone
from .prices import market, parse_by
from .spans import Spans, tidy_spans


class Past:
    """This class holds the history of some offers from `since` to `until`, and sums it up as prices or availability.

    The store is read once, when the first summary needs it. A summary may begin later than `since`. Each summary's
    `attrs` has `notes`, and `errors` for the providers that could not be read.
    """

    def __init__(self, read: Callable[[], Spans], since: datetime, until: datetime) -> None:
        self._read, self.since, self.until = read, since, until

    @lazy
    def _spans(self) -> Spans:
        return self._read()

    def prices(
        self, *, since: datetime | None = None, every: str | float | timedelta = "1d", by: str | None = None
    ) -> pd.DataFrame:
        """Return the prices for each period and GPU model, with the columns of `Catalog.prices`."""
        group, bounds = parse_by(by), period_bounds(since or self.since, self.until, parse_duration(every))
        frame = self._with_notes(market(self._from(since).of_the_market(), bounds, group))
        frame.attrs["as_of"] = iso(bounds[-1])
        return frame

    def availability(
        self,
        *,
        since: datetime | None = None,
        every: str | float | timedelta = "1d",
        timezone: str = "UTC",
        by: str | Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """Return the share of time in stock for each period and group, with the columns of `Catalog.availability`."""
        keys, periods = parse_groups(by), periods_in_zone(since or self.since, self.until, every, timezone)
        return self._with_notes(availability(self._from(since), periods, keys))

    def spans(self) -> pd.DataFrame:
        """Return the spans in which each offer was observed with one list price and one state of stock."""
        return self._with_notes(tidy_spans(self._spans))

    def _from(self, since: datetime | None) -> Spans:
        return self._spans if since is None else self._spans.after(to_ms(since))

    def _with_notes(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame.attrs = {"notes": list(self._spans.notes), "errors": dict(self._spans.errors)}
        return frame
