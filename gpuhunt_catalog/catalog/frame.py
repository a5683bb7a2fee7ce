"""Snapshots as one set of columns, and their rows as offers seen at a given time."""

import json
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import fields
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa

from ..ledger.feed_week import unlisted_hours, with_sold_out
from ..ledger.forecast import chance
from ..model.offer import FrozenDict, Offer, details_in_usd, terms_in_usd
from ..model.schema import ADDED, COUNTERS, WEEK_HOURS
from ..model.staleness import PRICES_STALE_AFTER
from ..model.times import CLOCK_SKEW, HOUR_MS, from_ms, to_ms
from ..query.columns import Columns, Mask, Numbers, Rows
from ..query.engine import order_by
from ..threads import lazy
from .snapshot import Snapshot

if TYPE_CHECKING:
    from .fees import Fees

Made = TypeVar("Made", bound=Offer)

FIELDS = tuple(field.name for field in fields(Offer))
TEXTS = (
    *("id", "provider", "cloud", "instance_name", "native_key", "region", "zone", "country", "tier", "currency"),
    *("gpu_name", "gpu_variant", "gpu_vendor", "cpu_arch", "stock"),
    *(column.name for column in ADDED if column.type == pa.string() and not column.mapping),
)
AMOUNTS = (
    *("gpu_count", "gpu_memory", "cpu", "memory", "disk_size"),
    *(column.name for column in ADDED if column.type != pa.string() and not column.money),
)
FEES = tuple(column.name for column in ADDED if column.money)
PRICES = ("price", "price_per_gpu", "native_price")
BOOLEANS = ("spot", "network_volumes", "shared_memory", "retired")
TIMES = ("first_seen", "last_in_stock", "checked_at")

_PRICES_STALE_AFTER_MS = PRICES_STALE_AFTER / timedelta(milliseconds=1)
_CLOCK_SKEW_MS = CLOCK_SKEW / timedelta(milliseconds=1)
_MOST_FRAMES, _MOST_ROWS = 256, 1_000_000
_NO_DATA = FrozenDict()


class Frame:
    """What does not depend on the time of asking, and so serves many queries."""

    def __init__(self, snapshots: Sequence[Snapshot], kinds: Sequence[str]) -> None:
        self.snapshots = [snapshot for snapshot in snapshots for _ in kinds]  # One for each table.
        self.columns = columns = Columns([snapshot.tables[kind] for snapshot in snapshots for kind in kinds])
        self.gpus = {name for snapshot in snapshots for name in snapshot.gpus}
        self.regions = {name for snapshot in snapshots for name in snapshot.regions}
        self._orders: dict[str, Rows] = {}

        rates = self._by_value("currency", [{"USD": 1.0, **snapshot.rates} for snapshot in self.snapshots])
        columns.derive("rate", rates)
        price, count = columns.number("native_price") * rates, columns.number("gpu_count")
        columns.derive("price", price.round(6))
        columns.derive("price_per_gpu", (price / np.where(count > 0, count, np.nan)).round(6))
        checks = [{name: to_ms(check.checked_at) for name, check in each.parts.items()} for each in self.snapshots]
        own = columns.number("last_checked")
        columns.derive("checked_at", np.where(np.isnan(own), self._by_value("part", checks), own))
        columns.derive("stock_known", np.where(columns.text("stock").among({"unknown"}), np.nan, 1))
        self.in_stock = columns.text("stock").among({"in_stock"})
        self.reported: Rows = np.empty(0, np.intp)  # Those that are sold out by this user's word.
        self.last_reported: tuple[object, Frame | None] | None = None  # Their last reports, and the frame with them.

    def seen_as(self, columns: Columns, reported: Rows) -> "Frame":
        """With other stock in these rows."""
        self.fresh_until  # noqa: B018 (Worked out now: a report does not make a price any fresher.)
        frame = copy(self)
        frame.columns, frame.reported, frame.last_reported = columns, reported, None
        frame.in_stock = columns.text("stock").among({"in_stock"})
        frame._orders = {}  # noqa: SLF001
        return frame

    @lazy
    def fees(self) -> "Fees":
        from .fees import Fees

        return Fees(self.columns)

    def order(self, column: str) -> Rows:
        if column not in self._orders:
            self._orders[column] = order_by(self.columns, column)
        return self._orders[column]

    @lazy
    def live(self) -> Numbers:
        parts = self._by_value("part", [dict.fromkeys(snapshot.live_parts, 1.0) for snapshot in self.snapshots])
        return np.where(self.columns.is_null("last_checked"), parts, np.nan)

    @lazy
    def fresh_until(self) -> Numbers:
        limits = np.array([snapshot.stale_after.total_seconds() * 1000 for snapshot in self.snapshots])
        limit = limits[self.columns.table_of_row]
        limit = np.where(self.columns.is_null("stock_known"), np.maximum(limit, _PRICES_STALE_AFTER_MS), limit)
        until: Numbers = self.columns.number("checked_at") + limit
        return until

    def _by_value(self, column: str, maps: Sequence[dict[str, Any]]) -> Numbers:
        """For each row, what its own table's map says of its value."""
        text = self.columns.text(column)
        grid = np.array([[each.get(value, np.nan) for value in text.values] for each in maps], np.float64)
        found: Numbers = grid.reshape(len(maps), len(text.values))[self.columns.table_of_row, text.codes]
        return found


class Frames:
    """The frames of the sets of providers that were asked for lately."""

    def __init__(self) -> None:
        # Replaced and never changed, so that threads share it without a lock.
        self._kept: dict[tuple[tuple[Snapshot, ...], tuple[str, ...]], Frame] = {}

    def of(self, snapshots: tuple[Snapshot, ...], kinds: tuple[str, ...]) -> Frame:
        if (frame := self._kept.get((snapshots, kinds))) is not None:
            return frame
        frame, latest = Frame(snapshots, kinds), {snapshot.provider: snapshot for snapshot in snapshots}
        current = [
            (key, each)
            for key, each in self._kept.items()
            if all(latest.get(snapshot.provider, snapshot) is snapshot for snapshot in key[0])
        ]
        current.append(((snapshots, kinds), frame))
        room = max(_MOST_ROWS, 8 * max(len(each.columns) for _, each in current))
        while len(current) > _MOST_FRAMES or sum(len(each.columns) for _, each in current) > room:
            del current[0]
        self._kept = dict(current)
        return frame


class View:
    """A frame as seen at one time."""

    def __init__(self, frame: Frame, now: datetime) -> None:
        self.frame = frame
        self.columns = frame.columns
        self.now = now
        self._now_ms = to_ms(now)
        self._chances: Numbers | None = None

    def chances(self) -> Numbers:
        if self._chances is None:
            self._chances = self._chances_of(slice(None))
        return self._chances

    def fresh(self, live: bool) -> Mask:
        fresh: Mask = self.frame.live == 1 if live else ~self._stale(slice(None))
        return fresh

    def _stale(self, rows: Rows | slice) -> Mask:
        """The rule of `model.staleness`, row by row."""
        ahead = self.columns.number("checked_at")[rows] > self._now_ms + _CLOCK_SKEW_MS
        stale: Mask = ahead | (self.frame.fresh_until[rows] < self._now_ms)
        return stale

    def _chances_of(self, rows: Rows | slice) -> Numbers:
        number = self.columns.number
        counters = np.array([number(field.name)[rows] for field in COUNTERS])
        hours = (self._now_ms - number("stock_checked_at")[rows]) / HOUR_MS
        hours[hours < -_CLOCK_SKEW_MS / HOUR_MS] = np.inf  # News from the future may be of any age.
        chances: Numbers = chance(counters, self.frame.in_stock[rows], hours) * number("stock_known")[rows]
        return chances.round(4)

    def offers(self, rows: Rows) -> list[Offer]:
        return made(Offer, self.values(rows))

    def values(self, rows: Rows) -> dict[str, list[Any]]:
        """Each of an offer's fields, for these rows."""
        text, number = self.columns.text, self.columns.number

        def numbers(name: str) -> list[float]:
            return number(name)[rows].tolist()  # type: ignore[no-any-return]

        # NaN is the one value that differs from itself.
        values = {name: text(name).take(rows) for name in TEXTS}
        values |= {name: [v if v == v else None for v in numbers(name)] for name in PRICES}
        values |= {name: [None if v != v else v if v % 1 else int(v) for v in numbers(name)] for name in AMOUNTS}
        values |= {name: [v == 1 if v == v else None for v in numbers(name)] for name in BOOLEANS}
        rates = numbers("rate")
        for name in FEES:
            values[name] = [
                round(v * rate, 9) if v == v else None for v, rate in zip(numbers(name), rates, strict=True)
            ]
        values["terms"] = list(map(terms_in_usd, text("terms").take(rows), rates))
        values["fee_details"] = list(map(details_in_usd, text("fee_details").take(rows), rates))
        for name in TIMES:
            times = {ms: from_ms(ms) for ms in set(numbers(name)) if ms == ms}
            values[name] = list(map(times.get, numbers(name)))
        snapshots = [self.frame.snapshots[table] for table in self.columns.table_of_row[rows].tolist()]
        weeks = self._weeks(rows, snapshots, values)
        return values | {
            "flags": [tuple(flags.split()) for flags in text("flags").take(rows)],
            "provider_data": [
                _NO_DATA if data == "{}" else FrozenDict(json.loads(data)) for data in text("provider_data").take(rows)
            ],
            "chance": [v if v == v else None for v in self._chances_of(rows).tolist()],
            "week": weeks,
            "hours_in_stock": [week and week.count("y") for week in weeks],
            "hours_observed": [week and WEEK_HOURS - week.count(".") for week in weeks],
            "stale": self._stale(rows).tolist(),
            "live": (self.frame.live[rows] == 1).tolist(),
            "version": [snapshot.version for snapshot in snapshots],
        }

    def _weeks(self, rows: Rows, snapshots: list[Snapshot], values: dict[str, list[Any]]) -> list[str | None]:
        """The stored week ends at its last poll, and begins at the offer's first. This one does neither."""
        weeks, parts = (self.columns.text(name).take(rows) for name in ("week", "part"))
        ends, firsts = (
            (self.columns.number(name)[rows] // HOUR_MS).tolist() for name in ("stock_checked_at", "first_seen")
        )
        now = self._now_ms // HOUR_MS
        for row, snapshot in enumerate(snapshots):
            if weeks[row] is None or values["stock"][row] == "unknown":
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


def made(kind: type[Made], values: Mapping[str, list[Any]]) -> list[Made]:
    # Filled a field at a time, since a frozen class's own __init__ takes as long as the query.
    offers = [object.__new__(kind) for _ in values["id"]]
    for name, column in values.items():
        list(map(getattr(kind, name).__set__, offers, column))
    return offers


def _moved(week: str, hours: int) -> str:
    """As seen some hours after its end, or before it."""
    return week[hours:].ljust(WEEK_HOURS, ".") if hours >= 0 else week[:hours].rjust(WEEK_HOURS, ".")
