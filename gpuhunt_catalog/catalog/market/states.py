"""This module finds each state that a matching offer has had, with the times at which the state began and ended.

Rebuilding the catalog for every poll of a year would take minutes. The filters are instead tested once on each stored
change, and a state lasts until the offer's next change. Versions that a rollback took back are skipped.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import NoReturn

import numpy as np

from ...model.times import to_ms
from ...model.versions import PollRecord
from ...query.columns import Columns, Mask, Numbers, Rows
from ...query.engine import passing, unrentable
from ...query.filters import MovingFilters, Question
from ...query.gpu_spec import ANY_COUNT
from ...query.own_prices import own_price, own_terms
from ...settings import PriceRule
from ...store.history import History
from ...threads import in_parallel
from .periods import Times

TEXTS = ("id", "provider", "cloud", "region", "gpu_name", "currency", "stock")
NUMBERS = ("gpu_count", "native_price")
_OWN_TERMS = ("discount", "negotiated")
_STRETCHES_AT_ONCE = 2


@dataclass(frozen=True)
class Asked:
    """This holds the filters of a question about the past."""

    question: Question  # This says what an offer is.
    limits: MovingFilters  # These are the question's filters on stock and on list prices.
    policy_limits: MovingFilters  # These are the policy's filters on stock and on the team's own prices.
    price_rules: Sequence[PriceRule]

    @property
    def _alternatives(self) -> dict[str, Question]:
        questions = (*self.limits.alternatives(), *self.policy_limits.alternatives())
        return {f"alternative {number}": question for number, question in enumerate(questions)}

    @property
    def derived(self) -> tuple[str, ...]:
        """Return the names of the columns that `derive` adds."""
        return *self._alternatives, *(() if self.policy_limits.limits_nothing else _OWN_TERMS)

    def derive(self, columns: Columns) -> None:
        """Add to stored rows the columns that `within_limits` needs, since most stored columns are not kept."""
        for name, alternative in self._alternatives.items():
            columns.derive(name, alternative.takes(_Timeless(columns)).astype(np.float64))
        if not self.policy_limits.limits_nothing:
            for name, values in zip(_OWN_TERMS, own_terms(columns, self.price_rules), strict=True):
                columns.derive(name, values)

    def within_limits(self, columns: Columns, rows: Rows, prices: Numbers) -> Mask:
        """Return which of these states pass the filters on price and stock, at these list prices."""
        in_stock = columns.text("stock").among({"in_stock"})[rows]
        described = {question: columns.number(name)[rows] == 1 for name, question in self._alternatives.items()}
        passes = self.limits.passes(prices, in_stock, described)
        if self.policy_limits.limits_nothing:
            return passes
        own_prices = own_price(prices, *(columns.number(name)[rows] for name in _OWN_TERMS)).round(6)
        return passes & self.policy_limits.passes(own_prices, in_stock, described)


@dataclass(frozen=True)
class States:
    """This holds a row for each state of a matching offer, and the polls that confirm those states."""

    columns: Columns  # It has `TEXTS`, `NUMBERS`, `part`, `last_checked` and those of `Asked.derived`.
    starts: Times
    ends: Times
    polls: Sequence[PollRecord]  # These are the polls that no rollback took back, oldest first.
    checks: dict[str, list[int]]  # These are the times at which each part was complete, in order.


@dataclass(frozen=True)
class _Stretch:
    """A stretch is the versions from one checkpoint to the next, which are read together."""

    checkpoint: int
    last: int
    polls: Sequence[PollRecord]  # These polls include the checkpoint's own, and none that a rollback took back.
    start: int  # Both times are milliseconds.
    end: int


@dataclass(frozen=True)
class _Timeless:
    """This lets filters test stored states. A stored state has no time, so it has no chance and no age."""

    columns: Columns

    def chances(self) -> NoReturn:
        raise TypeError("A stored state has no chance.")

    def fresh(self, live: bool) -> NoReturn:
        raise TypeError("A stored state has no age.")


def matching(columns: Columns, question: Question) -> Mask:
    """Return the stored rows that pass the filters and can be rented."""
    return passing(_Timeless(columns), question.conditions) & ~unrentable(columns)


def read_states(
    history: History, asked: Asked, after: int, last: int, undone: set[int], since: datetime, until: datetime
) -> States:
    """Return the states from `since` to `until`, which lie between the versions `after` and `last`."""
    stretches = list(_stretches(history, after, last, undone, since, until))
    found = in_parallel(partial(_states, history, asked, undone), stretches, _STRETCHES_AT_ONCE)
    polls = list({poll.sequence: poll for stretch in stretches for poll in stretch.polls}.values())
    checks: dict[str, list[int]] = defaultdict(list)
    for stretch, (columns, _, _) in zip(stretches, found, strict=True):
        for name, check in history.checks(stretch.checkpoint, columns.text("part").values[:-1]).items():
            checks[name].append(to_ms(check.checked_at))
    for poll in polls:
        at = to_ms(poll.observed_at)
        for name in poll.parts:
            checks[name].append(at)
    return States(
        Columns.joined(
            [columns for columns, _, _ in found], (*TEXTS, "part"), (*NUMBERS, "last_checked", *asked.derived)
        ),
        np.concatenate([np.empty(0, np.int64), *(starts for _, starts, _ in found)]),
        np.concatenate([np.empty(0, np.int64), *(ends for _, _, ends in found)]),
        polls,
        defaultdict(list, {name: sorted(times) for name, times in checks.items()}),
    )


def _stretches(
    history: History, after: int, last: int, undone: set[int], since: datetime, until: datetime
) -> Iterator[_Stretch]:
    checkpoints = [0, *(point.sequence for point in history.manifest.checkpoints if point.sequence not in undone)]
    first = max(sequence for sequence in checkpoints if sequence <= after)
    for start, end in pairwise([*(sequence for sequence in checkpoints if first <= sequence < last), last]):
        yield from _stretch(history, start, end, last, undone, since, until)
    if first == last and last:  # The last version is itself a checkpoint.
        yield from _stretch(history, last, last, last, undone, since, until)


def _stretch(
    history: History, start: int, end: int, last: int, undone: set[int], since: datetime, until: datetime
) -> Iterator[_Stretch]:
    polls, gaps = history.polls(start - 1, end), history.gaps(start, end)
    ends_at = to_ms(until) + 1 if end == last else to_ms(polls[-1].observed_at)
    if gaps:  # Nothing is known from a gap to the next checkpoint.
        end, ends_at = gaps[0].first - 1, min(ends_at, to_ms(gaps[0].start))
    polls = [poll for poll in polls if poll.sequence <= end and poll.sequence not in undone]
    starts_at, ends_at = (
        max(to_ms(polls[0].observed_at) if polls else ends_at, to_ms(since)),
        min(ends_at, to_ms(until) + 1),
    )
    if starts_at < ends_at:
        yield _Stretch(start, end, polls, starts_at, ends_at)


def _states(history: History, asked: Asked, undone: set[int], stretch: _Stretch) -> tuple[Columns, Times, Times]:
    """Return the rows that pass the filters, each with the time from which and until which it was the offer's state."""
    files = history.states(stretch.checkpoint, stretch.last)
    if asked.question.kinds == ("gpu",):
        for file in files:  # An offer's number of GPUs never changes, and most of a large cloud's offers have none.
            file.keep_between("gpu_count", ANY_COUNT.low, math.inf)
    columns = Columns(files)
    sequences = columns.number("sequence")
    of_checkpoint = np.isnan(sequences)
    counts = of_checkpoint | ((sequences > stretch.checkpoint) & (sequences <= stretch.last))
    if undone:
        counts &= ~np.isin(sequences, list(undone))
    passes = counts & matching(columns, asked.question)
    ids = columns.text("id").codes
    rows: Rows = np.flatnonzero(counts & (np.bincount(ids, passes) > 0)[ids])
    rows = rows[np.lexsort((np.nan_to_num(sequences[rows]), ids[rows]))]
    starts = np.fmax(columns.number("observed_at")[rows], stretch.start).astype(np.int64)
    is_last = np.append(ids[rows][1:] != ids[rows][:-1], True)[: len(rows)]
    ends = np.minimum(np.where(is_last, stretch.end, np.roll(starts, -1)), stretch.end)
    kept = passes[rows] & (starts < ends)
    asked.derive(columns)
    numbers = (*NUMBERS, "last_checked", *asked.derived)
    return columns.taken(rows[kept], (*TEXTS, "part"), numbers), starts[kept], ends[kept]
