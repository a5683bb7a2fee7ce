"""This module merges a poll into a provider's cumulative catalog."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..model.poll import ANY_PART, Poll
from ..model.schema import IDENTITY, OWN_PART, REPORTED, STATE, TIME
from ..model.times import HOUR_MS, to_ms
from ..model.versions import FeedReport, PartCheck
from .arrays import NEVER, Mask, among, chosen, differs, free_after, mask, milliseconds, positions, times, with_columns
from .changes import changes_between
from .mending import mended
from .replay import Step, apply

FEED_RETIRES_AFTER_HOURS = 30 * 24
# Price lists drop rows and bring them back, so a row must be missing for both this long and this many polls.
LIST_RETIRES_AFTER_HOURS = 48
LIST_RETIRES_AFTER_POLLS = 3
_MOST_NAMES = 50  # A poll's record names at most this many skipped records.


@dataclass(frozen=True)
class Merged:
    """This class holds the offers after a merge, and the change rows that led to them."""

    offers: pa.Table
    changes: pa.Table


def merge(previous: pa.Table, checks: Mapping[str, PartCheck], poll: Poll, sequence: int) -> Merged:
    """Merge a poll, whose ids must be unique, into the offers. `checks` says when each part was last complete."""
    row = positions(previous["id"], poll.listings["id"])
    is_new = mask(poll.listings["listed"]).copy()
    is_new[row[row >= 0]] = False
    fresh = poll.listings if is_new.all() else poll.listings.filter(is_new)  # A first import may fill a gigabyte.
    life = {
        "first_seen": pa.scalar(poll.observed_at, TIME),
        "missing_since": pa.scalar(None, TIME),
        "missing_polls": pa.scalar(0, pa.int8()),
        "last_checked": pa.scalar(None, TIME),
        "retired": pa.scalar(False),
    }
    columns = [fresh[field.name] for field in (*IDENTITY, *REPORTED)]
    added = pa.table([*columns, *(pa.repeat(value, len(fresh)) for value in life.values())], schema=STATE)
    changes = changes_between(
        previous, _updated(mended(previous, poll), checks, poll, row), added, sequence, poll.observed_at, poll.drifts
    )
    # The new head is built by replaying the change rows, which guarantees that the history can reproduce it.
    offers = apply(previous, changes, [Step(sequence, poll.observed_at, tuple(poll.parts))])
    free_after(len(offers))
    return Merged(offers, changes)


def _updated(previous: pa.Table, checks: Mapping[str, PartCheck], poll: Poll, row: NDArray[np.int32]) -> pa.Table:
    """Return the known offers after the poll, in the same order. `row` is each one's index in the poll, or -1."""
    now = to_ms(poll.observed_at)
    was_retired = mask(previous["retired"])
    missing_since, last_checked = milliseconds(previous["missing_since"]), milliseconds(previous["last_checked"])

    listed = np.append(mask(poll.listings["listed"]), False)[row]
    has_row = (row >= 0) & (listed | ~was_retired)
    source, replaced = pa.array(row, mask=~has_row), pa.array(has_row)
    state = previous.select(STATE.names)
    for field in REPORTED:
        column = chosen(replaced, poll.listings[field.name].take(source), previous[field.name])
        if differs(column, previous[field.name]).any():  # Most columns do not change, and need no second copy.
            state = with_columns(state, **{field.name: column})

    asked = among(state["part"], poll.parts) & ~was_retired
    feed = among(state["part"], (name for name, part in poll.parts.items() if part.stock_feed))
    in_unchanged_part = among(state["part"], (name for name, part in poll.parts.items() if part.unchanged))
    present = (missing_since == NEVER) & ~was_retired
    listed |= in_unchanged_part & present & (last_checked == NEVER)
    # A skipped record may have been this offer's, so the poll says nothing about the offer.
    doubted = asked & ~listed & ((in_unchanged_part & present) | (_skipped(state, poll) & ~has_row))
    absent = asked & ~listed & ~doubted

    missing_since = np.where(listed, NEVER, np.where(absent & (missing_since == NEVER), now, missing_since))
    missing_polls = np.asarray(previous["missing_polls"]) + (absent & ~feed)
    missing_polls = np.where(listed, 0, np.minimum(missing_polls, LIST_RETIRES_AFTER_POLLS)).astype(np.int8)
    hours_missing = (now - np.where(absent, missing_since, now)) / HOUR_MS
    retiring = absent & np.where(
        feed,
        hours_missing >= FEED_RETIRES_AFTER_HOURS,
        (hours_missing >= LIST_RETIRES_AFTER_HOURS) & (missing_polls >= LIST_RETIRES_AFTER_POLLS),
    )

    confirmed_at = checked_at(previous, checks)
    # Retire offers whose part is no longer polled, as when a key was removed. If the poll had a failure, the part may
    # only have failed.
    abandoned = ~asked & ~was_retired & (now - confirmed_at >= FEED_RETIRES_AFTER_HOURS * HOUR_MS) & (not poll.failed)
    retiring |= abandoned | (absent & (OWN_PART in poll.parts))  # A team's own list replaces the last one.

    sold_out = absent & feed
    last_checked = np.where(doubted | abandoned | (absent & ~feed), confirmed_at, last_checked)
    last_checked = np.where(listed | sold_out, np.where(retiring, now, NEVER), last_checked)
    stock = pc.if_else(sold_out, "sold_out", state["stock"])
    none_free = among(stock, ["sold_out"]) & mask(state["stock_count"].is_valid())
    return with_columns(
        state,
        stock=stock,
        stock_count=pc.if_else(none_free, 0.0, state["stock_count"]),
        missing_since=times(missing_since),
        missing_polls=pa.array(missing_polls),
        last_checked=times(last_checked),
        retired=pa.array((was_retired & ~listed) | retiring),
    )


def _skipped(offers: pa.Table, poll: Poll) -> Mask:
    covered = among(offers["id"], (skip.id for skip in poll.skipped if skip.id))
    names: dict[str, set[str | None]] = {}
    for skip in poll.skipped:
        if not skip.id:
            names.setdefault(skip.part, set()).add(skip.instance_name)
    for part, skipped in names.items():
        named = True if None in skipped else among(offers["instance_name"], filter(None, skipped))
        covered = covered | (named & (True if part == ANY_PART else among(offers["part"], [part])))
    return covered


def feed_report(poll: Poll, changes: pa.Table) -> FeedReport:
    """Return which stock feeds were complete, which names they skipped and which retired offers they listed again.

    A feed that skipped a record of unknown name is left out, because an offer that it lacks may not be sold out.
    """
    feeds = {name for name, part in poll.parts.items() if part.stock_feed}
    skips = [skip for skip in poll.skipped if skip.part in feeds or skip.part == ANY_PART]
    names = {skip.instance_name for skip in skips if skip.instance_name}
    doubted = {skip.part for skip in skips if not skip.instance_name or len(names) > _MOST_NAMES}
    if not feeds or ANY_PART in doubted:
        return FeedReport()
    returned = changes["id"].filter(among(changes["change"], ["returned"]) & among(changes["part"], feeds))
    skipped = names if len(names) <= _MOST_NAMES else ()
    return FeedReport(tuple(sorted(feeds - doubted)), tuple(sorted(skipped)), tuple(returned.to_pylist()))


def checked_at(offers: pa.Table, checks: Mapping[str, PartCheck]) -> NDArray[np.int64]:
    """Return when each row was last confirmed, in milliseconds."""
    by_part = np.array([*(to_ms(check.checked_at) for check in checks.values()), NEVER], dtype=np.int64)
    of_part = by_part[positions(offers["part"], pa.chunked_array([list(checks)], pa.string()))]
    own = milliseconds(offers["last_checked"])
    return np.where(own == NEVER, of_part, own)


def aligned(old: pa.Table, new: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Split `new` into the rows for the offers of `old`, in the order of `old`, and all the other rows."""
    return new.take(positions(old["id"], new["id"])), new.filter(positions(new["id"], old["id"]) < 0)


def restore(
    head: pa.Table, target: pa.Table, target_checks: Mapping[str, PartCheck], sequence: int, at: datetime
) -> Merged:
    """Return the offers as they were in `target`, and the change rows that lead there from `head`.

    Offers that were added since are retired. The history of stock is kept.
    """
    current, newer = (table.select(STATE.names) for table in aligned(target, head))
    moved = np.logical_or.reduce([differs(current[name], target[name]) for name in STATE.names])
    # A restored row gets back its old time of confirmation. The unchanged rows have been confirmed since.
    last_checked = np.where(moved, checked_at(target, target_checks), milliseconds(target["last_checked"]))
    restored = with_columns(target.select(STATE.names), last_checked=times(last_checked))
    gone = with_columns(
        newer,
        retired=pa.repeat(True, len(newer)),
        last_checked=pc.coalesce(newer["last_checked"], pa.scalar(at, TIME)),
    )
    old, new = pa.concat_tables([current, newer]), pa.concat_tables([restored, gone])
    changes = changes_between(old, new, new.slice(0, 0), sequence, at)
    return Merged(apply(head, changes, [Step(sequence, at, ())]), changes)
