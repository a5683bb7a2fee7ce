"""This module applies change rows and polls to a catalog, both to commit a poll and to rebuild a past version."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..model.schema import COUNTERS, NOT_OBSERVED, OFFERS, STATE, WAS_IN_STOCK, WAS_SOLD_OUT, WEEK_HOURS
from ..model.times import HOUR_MS, to_ms
from ..model.versions import PollRecord
from .arrays import NEVER, Mask, among, differs, free_after, in_stored_order, mask, milliseconds, positions, times
from .forecast import advance

Marks = NDArray[np.uint8]  # The letters of the `week` column.

_WEEKS_AT_ONCE = 1 << 16  # A million weeks take 168 MB for each copy.


class Step(NamedTuple):
    """A step holds what is needed to replay one poll: its sequence number, its time and its complete parts."""

    sequence: int
    observed_at: datetime
    parts: Sequence[str]


class Moment(NamedTuple):
    """A moment holds the state of every offer just after one poll."""

    step: Step | PollRecord
    rows: NDArray[np.int64]  # Each offer's row in `Walk.states`, or -1 before it was added.
    checked: Mask  # This marks the offers that the poll confirmed.
    before: Marks
    after: Marks
    repeats: bool  # True if the poll changed no offer, and confirmed the same offers as the poll before.


class Walk:
    """A walk replays polls in order. It copies no rows, and only tracks which row holds each offer's latest state."""

    def __init__(self, base: pa.Table, changes: pa.Table) -> None:
        names = [name for name in STATE.names if name in changes.column_names]
        self.states = pa.concat_tables([base.select(names), changes.select(names)])
        new_ids = changes["id"].filter(positions(changes["id"], base["id"]) < 0).unique()
        self.ids = pa.chunked_array([*base["id"].chunks, new_ids], pa.string())
        self.rows = np.concatenate([np.arange(len(base)), np.full(len(new_ids), -1)])
        self._first_change = len(base)
        self._offer_of_change = positions(changes["id"], self.ids)
        self._sequences = np.asarray(changes["sequence"])

    def moments(self, steps: Sequence[Step | PollRecord]) -> Iterator[Moment]:
        """Yield the state of all offers after each poll. Later polls update the same `rows` array in place."""
        stock = self.states["stock"]
        # Each array ends with a spare entry, which the row -1 reaches.
        marks = np.full(len(stock) + 1, NOT_OBSERVED, np.uint8)
        marks[:-1][among(stock, ["sold_out"])] = WAS_SOLD_OUT
        marks[:-1][among(stock, ["in_stock"])] = WAS_IN_STOCK
        parts = self.states["part"].unique()
        part_of = np.append(positions(self.states["part"], pa.chunked_array([parts])), np.int64(-1))
        part_of[:-1][mask(self.states["last_checked"].is_valid())] = -1
        names = parts.to_pylist()

        order = np.argsort(self._sequences, kind="stable")
        ends = np.searchsorted(self._sequences[order], [step.sequence for step in steps], side="right")
        after, start, last_parts = marks[self.rows], 0, None
        checked = np.zeros(len(self.rows), np.bool_)
        for step, end in zip(steps, ends.tolist(), strict=True):
            # Most polls change nothing when only a few offers are followed.
            if end == start and step.parts == last_parts:
                yield Moment(step, self.rows, checked, after, after, repeats=True)
                continue
            applied, start = order[start:end], end
            self.rows[self._offer_of_change[applied]] = self._first_change + applied
            asked = set(step.parts)
            complete = np.array([*(name in asked for name in names), False])
            before, after, checked, last_parts = after, marks[self.rows], complete[part_of[self.rows]], step.parts
            yield Moment(step, self.rows, checked, before, after, repeats=False)


def apply(base: pa.Table, changes: pa.Table, steps: Sequence[Step | PollRecord]) -> pa.Table:
    """Apply the change rows of these polls to the offers in `base`, and return the offers in their stored order."""
    walk = Walk(base, changes)
    tracker = _Tracker(base, len(walk.ids))
    for moment in walk.moments(steps):
        tracker.observe(moment)
    order = np.flatnonzero(walk.rows >= 0)
    order = order[in_stored_order(walk.ids.take(order), walk.states["gpu_count"].take(walk.rows[order]))]
    rows = walk.rows[order]
    changed, nothing_added = np.flatnonzero(rows != np.arange(len(rows))), len(rows) == len(base)

    def column(name: str) -> pa.ChunkedArray:
        # Most polls change only a few prices or some stock, so the other columns of the base are reused without a copy.
        if nothing_added and len(changed) < len(base) // 2:
            latest = rows[changed] - len(base)
            if (latest >= 0).all() and not differs(base[name].take(changed), changes[name].take(latest)).any():
                return base[name]
        return walk.states[name].take(rows)

    return pa.table([*map(column, STATE.names), *tracker.columns(order)], schema=OFFERS)


class _Tracker:
    """The tracker computes the columns that follow from the polls: the counters, the week and the stock times."""

    def __init__(self, base: pa.Table, size: int) -> None:
        spare = size - len(base)
        self._week = base["week"]
        self._counters = np.stack([np.pad(np.asarray(base[f.name].fill_null(0)), (0, spare)) for f in COUNTERS])
        self._began = np.pad(milliseconds(base["stock_checked_at"]), (0, spare), constant_values=NEVER)
        self._checked_at = self._began.copy()
        self._last_in_stock = np.pad(milliseconds(base["last_in_stock"]), (0, spare), constant_values=NEVER)
        self._seen: list[tuple[int, NDArray[np.int32], Marks]] = []

    def observe(self, moment: Moment) -> None:
        offers = np.flatnonzero(moment.checked & (moment.after != NOT_OBSERVED))
        if not len(offers):
            return
        now = to_ms(moment.step.observed_at)
        last, before, after = self._checked_at[offers], moment.before[offers], moment.after[offers]
        hours = (now - np.where(last == NEVER, now, last)) / HOUR_MS
        is_in = after == WAS_IN_STOCK
        self._counters[:, offers] = advance(
            self._counters[:, offers], before == WAS_IN_STOCK, before == WAS_SOLD_OUT, is_in, hours
        )
        self._checked_at[offers] = now
        self._last_in_stock[offers[is_in]] = now
        self._seen.append((now // HOUR_MS, offers.astype(np.int32), after))

    def columns(self, order: NDArray[np.int64]) -> list[pa.Array]:
        untracked = self._checked_at[order] == NEVER
        weeks = self._weeks(order, untracked)
        return [
            *(pa.array(counter[order], mask=untracked) for counter in self._counters),
            times(self._checked_at[order]),
            times(self._last_in_stock[order]),
            weeks,
        ]

    def _weeks(self, order: NDArray[np.int64], untracked: Mask) -> pa.Array:
        tracked = int((~untracked).sum())
        line = np.zeros(len(self._checked_at), np.int32)  # This is each offer's line in `weeks`.
        line[order[~untracked]] = np.arange(tracked)
        last_hour = (np.maximum(self._checked_at, 0) // HOUR_MS).astype(np.int32)
        free_after(tracked)
        weeks = np.full((tracked, WEEK_HOURS), NOT_OBSERVED, np.uint8)

        for start in range(0, len(self._week), _WEEKS_AT_ONCE):
            had = start + np.flatnonzero(self._began[start : start + _WEEKS_AT_ONCE] != NEVER)
            if not len(had):
                continue
            fixed = self._week.slice(start, _WEEKS_AT_ONCE).drop_null().cast(pa.binary(WEEK_HOURS)).combine_chunks()
            old = np.frombuffer(fixed.buffers()[1], np.uint8).reshape(-1, WEEK_HOURS)[fixed.offset :]
            shifts = last_hour[had] - self._began[had] // HOUR_MS
            for shift in set(shifts[shifts < WEEK_HOURS].tolist()):
                these = np.flatnonzero(shifts == shift)
                weeks[line[had[these]], : WEEK_HOURS - shift] = old[these, shift:]
        for hour, offers, marks in self._seen:
            column = WEEK_HOURS - 1 - (last_hour[offers] - hour)
            cells = line[offers][column >= 0], column[column >= 0]
            weeks[cells] = np.maximum(weeks[cells], marks[column >= 0])

        offsets = np.append(0, np.cumsum(~untracked) * WEEK_HOURS).astype(np.int32)
        present = np.packbits(~untracked, bitorder="little")
        return pa.Array.from_buffers(pa.string(), len(order), list(map(pa.py_buffer, (present, offsets, weeks))))


class Log(Protocol):
    """This protocol describes a provider's history, as the store gives it."""

    def check_known(self, sequence: int) -> None:
        """Raise an error if lost history makes it impossible to replay this version."""

    def checkpoint(self, until: int) -> tuple[int, pa.Table]:
        """Return the sequence and the offers of the latest checkpoint at or before version `until`."""

    def changes(self, after: int, until: int) -> pa.Table:
        """Return the change rows of the versions after `after`, up to and including `until`."""

    def polls(self, after: int, until: int) -> list[PollRecord]:
        """Return the poll records of the versions after `after`, up to and including `until`."""


def replay(log: Log, sequence: int) -> pa.Table:
    """Return the catalog as it was at a version, by replaying from the checkpoint before that version."""
    log.check_known(sequence)
    start, base = log.checkpoint(sequence)
    return apply(base, log.changes(start, sequence), log.polls(start, sequence))
