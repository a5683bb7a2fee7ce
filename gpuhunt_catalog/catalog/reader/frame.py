"""This module joins snapshots into one set of columns, and reads their rows as offers at a given time."""

from collections.abc import Sequence
from copy import copy
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any

import numpy as np

from ...ledger.feed_week import unlisted_hours, with_sold_out
from ...ledger.forecast import chance
from ...model.offer import Offer
from ...model.schema import COUNTERS, WEEK_HOURS
from ...model.staleness import PRICES_STALE_AFTER
from ...model.times import CLOCK_SKEW, HOUR_MS, to_ms
from ...query.columns import Columns, Mask, Numbers, Rows
from ...query.engine import order_by, ranks
from ...query.own_prices import own_price, own_terms
from ...settings import PriceRule
from ...threads import lazy
from .fields import HOURLY_FIELDS, build_offers, static_values
from .snapshot import Snapshot

_PRICES_STALE_AFTER_MS = PRICES_STALE_AFTER / timedelta(milliseconds=1)
_CLOCK_SKEW_MS = CLOCK_SKEW / timedelta(milliseconds=1)
_MOST_FRAMES, _MOST_ROWS = 256, 1_000_000
_MOST_KEPT = 2048  # A frame caches the fields of this many rows.


class Frame:
    """A frame joins the offers of several providers into one set of columns, and adds their prices in USD.

    Nothing in a frame depends on the time of a question, so many queries can share one.
    """

    def __init__(
        self, snapshots: Sequence[Snapshot], kinds: Sequence[str], price_rules: Sequence[PriceRule] = ()
    ) -> None:
        self.snapshots = [snapshot for snapshot in snapshots for _ in kinds]  # The list has one entry for each table.
        self.columns = columns = Columns([snapshot.tables[kind] for snapshot in snapshots for kind in kinds])
        self.gpus = {name for snapshot in snapshots for name in snapshot.gpus}
        self.regions = {name for snapshot in snapshots for name in snapshot.regions}
        self._versions = [snapshot.version for snapshot in self.snapshots]
        self._orders: dict[str, Rows] = {}
        self._kept: tuple[int, dict[int, tuple[Any, ...]]] = 0, {}  # This is an hour, and some rows' fields in it.

        rates = self._by_value("currency", [{"USD": 1.0, **snapshot.rates} for snapshot in self.snapshots])
        columns.derive("rate", rates)
        price, count = columns.number("native_price") * rates, columns.number("gpu_count")
        columns.derive("list_price", price.round(6))
        discount, negotiated = own_terms(columns, price_rules)
        columns.derive("discount", discount)
        columns.derive("negotiated", negotiated)
        price = own_price(price, discount, negotiated) if price_rules else price
        columns.derive("price", price.round(6))
        columns.derive("price_per_gpu", (price / np.where(count > 0, count, np.nan)).round(6))
        checks = [
            {name: to_ms(check.checked_at) for name, check in snapshot.parts.items()} for snapshot in self.snapshots
        ]
        own = columns.number("last_checked")
        columns.derive("checked_at", np.where(np.isnan(own), self._by_value("part", checks), own))
        columns.derive("stock_known", np.where(columns.text("stock").among({"unknown"}), np.nan, 1))
        live = [dict.fromkeys(snapshot.live_parts, 1.0) for snapshot in self.snapshots]
        asked_live = self._by_value("part", live) == 1 if any(live) else False
        columns.derive("live", (np.isnan(own) & asked_live).astype(np.float64))
        # This is the stock as it was polled, before any report.
        self.in_stock = columns.text("stock").among({"in_stock"})
        self.reported: dict[int, str] = {}  # This maps each row that a report counts as sold out to the report's scope.
        # This caches the last reports that were applied, and their result.
        self.last_reported: tuple[object, Frame | None] | None = None

    def with_sold_out(self, rows: Rows, scopes: Sequence[str]) -> "Frame":
        """Return a copy in which these rows are sold out by a report. What the polls saw of them stays."""
        counts = np.where(np.isnan(self.columns.number("stock_count")[rows]), np.nan, 0)
        frame = copy(self)
        frame.columns = self.columns.with_values(
            rows, numbers={"stock_count": counts}, texts={"stock": ["sold_out"] * len(rows)}
        )
        frame.reported, frame.last_reported = dict(zip(rows.tolist(), scopes, strict=True)), None
        frame._orders, frame._kept = {}, (0, {})  # noqa: SLF001
        return frame

    def hourly_fields(self, rows: Rows, hour: int) -> dict[str, Sequence[Any]]:
        """Return those fields of these offers that stay the same throughout a clock hour, counted from 1970.

        The fields of a small answer are cached, since a scheduler reads the same offers again and again.
        """
        if not 0 < len(rows) <= _MOST_KEPT // 8:
            return self._fields(rows, hour)
        (kept_hour, kept), numbers = self._kept, rows.tolist()
        kept = kept if kept_hour == hour else {}
        if new := [row for row in numbers if row not in kept]:
            # The cache is replaced and never changed, so that threads share it without a lock.
            older = kept if len(kept) < _MOST_KEPT else {row: kept[row] for row in numbers if row in kept}
            records = zip(*itemgetter(*HOURLY_FIELDS)(self._fields(np.array(new), hour)), strict=True)
            self._kept = hour, (kept := older | dict(zip(new, records, strict=True)))
        return dict(zip(HOURLY_FIELDS, zip(*map(kept.__getitem__, numbers), strict=True), strict=True))

    def _fields(self, rows: Rows, hour: int) -> dict[str, Sequence[Any]]:
        values = static_values(self.columns, self._versions, rows)
        weeks = self._weeks(rows, hour, values)
        return values | {
            "week": weeks,
            "hours_in_stock": [week and week.count("y") for week in weeks],
            "hours_observed": [week and WEEK_HOURS - week.count(".") for week in weeks],
        }

    def _weeks(self, rows: Rows, now: int, values: dict[str, Sequence[Any]]) -> list[str | None]:
        """Return each offer's stock in each of the last 168 hours, as a text of 168 letters.

        The stored week ends at the offer's last poll, and lacks the hours before the offer was first listed.
        """
        weeks, parts = (self.columns.text(name).take(rows) for name in ("week", "part"))
        ends, firsts = (
            (self.columns.number(name)[rows] // HOUR_MS).tolist() for name in ("stock_checked_at", "first_seen")
        )
        known = (self.columns.number("stock_known")[rows] == 1).tolist()
        for row, snapshot in enumerate(self.snapshots[table] for table in self.columns.table_of_row[rows].tolist()):
            if weeks[row] is None or not known[row]:
                weeks[row] = None
                continue
            weeks[row] = _moved(weeks[row], now - int(ends[row]))
            if weeks[row][0] == "." or snapshot.feed_week.returned:
                offer = parts[row], values["instance_name"][row], values["id"][row]
                hours = unlisted_hours(snapshot.feed_week, *offer, snapshot.hour - int(firsts[row]))
                since = min(now - snapshot.hour, WEEK_HOURS)
                if hours:
                    weeks[row] = with_sold_out(weeks[row], hours << since if since >= 0 else hours >> -since)
        return weeks

    def order(self, column: str) -> Rows:
        """Return all the rows sorted by a column, with the sold-out offers and then the retired ones at the end."""
        if column not in self._orders:
            self._orders[column] = order_by(self.columns, column)
        return self._orders[column]

    @lazy
    def fresh_until(self) -> Numbers:
        """Return the time at which each row goes stale."""
        limits = np.array([snapshot.stale_after.total_seconds() * 1000 for snapshot in self.snapshots])
        limit = limits[self.columns.table_of_row]
        limit = np.where(self.columns.is_null("stock_known"), np.maximum(limit, _PRICES_STALE_AFTER_MS), limit)
        until: Numbers = self.columns.number("checked_at") + limit
        return until

    def _by_value(self, column: str, maps: Sequence[dict[str, Any]]) -> Numbers:
        """Look up each row's value in the mapping that belongs to the row's table."""
        text = self.columns.text(column)
        grid = np.array([[mapping.get(value, np.nan) for value in text.values] for mapping in maps], np.float64)
        found: Numbers = grid.reshape(len(maps), len(text.values))[self.columns.table_of_row, text.codes]
        return found


class Frames:
    """This caches the frames of the sets of providers that were asked for lately."""

    def __init__(self, price_rules: Sequence[PriceRule]) -> None:
        self._price_rules = price_rules
        # Replaced and never changed, so that threads share it without a lock.
        self._kept: dict[tuple[tuple[Snapshot, ...], tuple[str, ...]], Frame] = {}

    def of(self, snapshots: tuple[Snapshot, ...], kinds: tuple[str, ...]) -> Frame:
        """Return the frame of these snapshots, from the cache if possible."""
        if (frame := self._kept.get((snapshots, kinds))) is not None:
            return frame
        frame, latest = (
            Frame(snapshots, kinds, self._price_rules),
            {snapshot.provider: snapshot for snapshot in snapshots},
        )
        current = [
            (key, kept)
            for key, kept in self._kept.items()
            if all(latest.get(snapshot.provider, snapshot) is snapshot for snapshot in key[0])
        ]
        current.append(((snapshots, kinds), frame))
        room = max(_MOST_ROWS, 8 * max(len(kept.columns) for _, kept in current))
        while len(current) > _MOST_FRAMES or sum(len(kept.columns) for _, kept in current) > room:
            del current[0]
        self._kept = dict(current)
        return frame


class View:
    """A view gives a frame's offers as of one time, which decides their chances and whether they are stale."""

    def __init__(self, frame: Frame, now: datetime) -> None:
        self.frame = frame
        self.columns = frame.columns
        self.now = now
        self._now_ms = to_ms(now)
        self._chances: Numbers | None = None
        self.notes: list[str] = []

    def chances(self) -> Numbers:
        """Return the chances by which offers are filtered and sorted. A reported offer has none."""
        if self._chances is None:
            self._chances = self._chances_of(slice(None))
            self._chances[list(self.frame.reported)] = 0
        return self._chances

    def fresh(self, live: bool) -> Mask:
        """Return the rows that are not stale, or with `live` the rows that a provider has just confirmed."""
        fresh: Mask = self.columns.number("live") == 1 if live else ~self._stale(slice(None))
        return fresh

    def for_advice(self) -> Numbers:
        """Return a number by which advice sorts offers before their price.

        Offers that may be in stock come before sold-out ones, and within each of those groups fresh offers come first.
        """
        rank: Numbers = 2 * ranks(self.columns) + self._stale(slice(None))
        return rank

    def _stale(self, rows: Rows | slice) -> Mask:
        """Apply the rule of `model.staleness` to each row."""
        ahead = self.columns.number("checked_at")[rows] > self._now_ms + _CLOCK_SKEW_MS
        stale: Mask = ahead | (self.frame.fresh_until[rows] < self._now_ms)
        return stale

    def _chances_of(self, rows: Rows | slice) -> Numbers:
        number = self.columns.number
        counters = np.array([number(field.name)[rows] for field in COUNTERS])
        hours = (self._now_ms - number("stock_checked_at")[rows]) / HOUR_MS
        hours[hours < -_CLOCK_SKEW_MS / HOUR_MS] = np.inf  # News from the future may be of any age.
        if any(own := [snapshot.own for snapshot in self.frame.snapshots]):
            hours[np.array(own)[self.columns.table_of_row[rows]]] = 0
        chances: Numbers = chance(counters, self.frame.in_stock[rows], hours) * number("stock_known")[rows]
        return chances.round(4)

    def offers(self, rows: Rows) -> list[Offer]:
        """Return these rows as offers."""
        return build_offers(Offer, self.values(rows))

    def values(self, rows: Rows) -> dict[str, Sequence[Any]]:
        """Return every field of an offer, for these rows."""
        return self.frame.hourly_fields(rows, self._now_ms // HOUR_MS) | {
            "chance": [v if v == v else None for v in self._chances_of(rows).tolist()],
            "stale": self._stale(rows).tolist(),
            "fit": [None] * len(rows),
            "reported": list(map(self.frame.reported.get, rows.tolist())),
        }


def _moved(week: str, hours: int) -> str:
    """Return a week as it looks some hours after its end, or before its end."""
    return week[hours:].ljust(WEEK_HOURS, ".") if hours >= 0 else week[:hours].rjust(WEEK_HOURS, ".")
