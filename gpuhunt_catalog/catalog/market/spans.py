"""This module turns a provider's history into spans of time in which an offer kept its price and its stock.

Replaying a catalog for each poll would take minutes for a year. So the filters are tested once on every state that an
offer has had, and each state lasts until the offer's next. Versions that a rollback took back are passed over.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ...model.errors import UsageError
from ...model.providers import cloud_key
from ...model.staleness import PRICES_STALE_AFTER
from ...model.times import to_ms
from ...model.versions import PollRecord, undone_sequences
from ...query.columns import Columns, Rows
from ...query.engine import passing, unrentable
from ...query.filters import MOVING, MovingFilters, Question, moving_filters, without_moving
from ...store.history import History, describe_gap
from ..reader.snapshot import Published
from .periods import Times, as_times, fresh_runs, overlaps
from .unlisted import unlisted_spans

_MILLISECOND = timedelta(milliseconds=1)
_TEXTS = ("id", "provider", "cloud", "region", "gpu_name", "currency", "stock")
_TYPES = dict.fromkeys(_TEXTS, "category") | {"gpu_count": float, "native_price": float, "start": int, "end": int}


@dataclass
class Spans:
    """This holds tables of spans. Each row has an offer's columns, a `start` and an exclusive `end` in milliseconds."""

    listed: pd.DataFrame  # While each offer was in the catalog, whether or not it was being polled.
    observed: pd.DataFrame  # While its data was fresh. It adds `price` in USD, and whether the offer `passes`.
    notes: list[str] = field(default_factory=list)  # Sentences on history that is missing, and on the filters.
    errors: dict[str, str] = field(default_factory=dict)  # Why each provider that is left out could not be read.
    own_lists: frozenset[str] = frozenset()  # The providers that are a team's own lists.

    @classmethod
    def joined(cls, by_provider: Mapping[str, "Spans"]) -> "Spans":
        """Join several providers' spans. A resold cloud gets the name of its own provider, if it has one."""
        parts, spelled = list(by_provider.values()), {cloud_key(name): name for name in by_provider}
        listed, observed = _joined([part.listed for part in parts]), _joined([part.observed for part in parts], True)
        for table in (listed, observed):
            table["cloud"] = table["cloud"].map(lambda name: spelled.get(name, name)).astype("category")
        notes = [note for part in parts for note in part.notes]
        return cls(listed, observed, notes, own_lists=frozenset().union(*(part.own_lists for part in parts)))

    def after(self, time: int) -> "Spans":
        """Return the spans as they would be if they had been read from a later time."""
        return self._changed(
            lambda table: table[table["end"] > time].assign(start=lambda kept: kept["start"].clip(time))
        )

    def of_the_market(self) -> "Spans":
        """Return the spans without a team's own lists, whose prices are not on offer to others."""
        return self._changed(lambda table: table[~table["provider"].isin(self.own_lists)]) if self.own_lists else self

    def _changed(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> "Spans":
        return replace(self, listed=change(self.listed), observed=change(self.observed))


@dataclass(frozen=True)
class _States:
    """This lets filters test stored states. A stored state has no time, so it has no chance and no age."""

    columns: Columns

    def chances(self) -> NoReturn:
        raise TypeError("A stored state has no chance.")

    def fresh(self, live: bool) -> NoReturn:
        raise TypeError("A stored state has no age.")


def split_filters(filters: Mapping[str, Any]) -> tuple[dict[str, Any], MovingFilters]:
    """Return the filters that say what an offer is, and apart from them those on its price and its stock."""
    given = {name: value for name, value in filters.items() if value is not None}
    if "min_chance" in given:
        raise UsageError("--min-chance is a forecast for now, and says nothing of the past. Use --in-stock.")
    if given.get("include_retired"):
        raise UsageError("An offer counts until it is retired, and not after. Leave out --include-retired.")
    for alternative in given.get("any_of", ()):
        if isinstance(alternative, Mapping) and alternative.keys() & {*MOVING, "any_of"}:
            raise UsageError("For the past, give in_stock, min_price and max_price outside any_of, and no min_chance.")
    return without_moving(given), moving_filters(given)


def spans_of(
    published: Published, *, question: Question, moving: MovingFilters, since: datetime, until: datetime, unlisted: bool
) -> Spans:
    """Return the spans of the offers that pass the filters, from `since` up to and including `until`.

    With `unlisted`, an offer of a stock feed is also observed as sold out while the feed did not list it.
    """
    history, snapshot = published.history, published.snapshot
    listed, observed, losses = [], [], []
    if not all(choice.name and choice.name not in snapshot.gpus for choice in question.gpus):
        first = history.at(since)
        after = min(first.sequence if first else 0, snapshot.sequence)
        undone = undone_sequences(history.polls(after, snapshot.sequence))
        losses = [f"{describe_gap(snapshot.provider, gap)}." for gap in history.gaps(after, snapshot.sequence)]
        for stretch in _stretches(history, after, snapshot.sequence, undone, since, until):
            columns = Columns(history.states(stretch.checkpoint, stretch.last))
            rows, starts, ends = _states(columns, question, stretch, undone)
            listed.append(_table(columns, rows, starts, ends))
            observed.append(_observed(columns, rows, starts, ends, stretch, published, moving))
        if unlisted:
            polls = [
                poll for poll in history.polls(max(after - 1, 0), snapshot.sequence) if poll.sequence not in undone
            ]
            observed += _unlisted(published, question, _joined(listed), polls, (to_ms(since), to_ms(until) + 1))
    own_lists = frozenset([snapshot.provider] if snapshot.own else [])
    return Spans(_joined(listed), _joined(observed, True), losses, own_lists=own_lists)


def _unlisted(
    published: Published, question: Question, listed: pd.DataFrame, polls: Sequence[PollRecord], window: tuple[int, int]
) -> Iterator[pd.DataFrame]:
    columns = Columns(list(published.snapshot.tables.values()))
    current = passing(_States(columns), question.conditions) & ~unrentable(columns)
    rows = np.flatnonzero(current & ~columns.text("stock").among({"unknown"}))
    # Nothing is known from lost history to the next checkpoint, though the records of those polls may be left.
    stretches = list(published.history.stretches(0, published.snapshot.sequence))
    polls = [poll for poll in polls if any(after <= poll.sequence <= last for after, last in stretches)]
    for found in unlisted_spans(columns, rows, listed, polls, published.snapshot.stale_after // _MILLISECOND, window):
        stock = pd.Categorical(["sold_out"] * len(found[0]))
        yield _table(columns, *found).assign(stock=stock, native_price=np.nan, price=np.nan, passes=False)


@dataclass(frozen=True)
class _Stretch:
    """A stretch is the versions from one checkpoint to the next, which are read together."""

    checkpoint: int
    last: int
    polls: Sequence[PollRecord]  # Those that stand, with the checkpoint's own.
    start: int  # Milliseconds.
    end: int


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


def _states(columns: Columns, question: Question, stretch: _Stretch, undone: set[int]) -> tuple[Rows, Times, Times]:
    """Return the rows that pass the filters, each with the time from which and until which it was the offer's state."""
    sequences = columns.number("sequence")
    of_checkpoint = np.isnan(sequences)
    counts = of_checkpoint | ((sequences > stretch.checkpoint) & (sequences <= stretch.last))
    counts &= ~np.isin(sequences, list(undone))
    passes = counts & passing(_States(columns), question.conditions) & ~unrentable(columns)
    ids = columns.text("id").codes
    rows = np.flatnonzero(counts & np.isin(ids, ids[passes]))
    rows = rows[np.lexsort((np.nan_to_num(sequences[rows]), ids[rows]))]
    starts = np.fmax(columns.number("observed_at")[rows], stretch.start).astype(np.int64)
    is_last = np.append(ids[rows][1:] != ids[rows][:-1], True)[: len(rows)]
    ends = np.minimum(np.where(is_last, stretch.end, np.roll(starts, -1)), stretch.end)
    kept = passes[rows] & (starts < ends)
    return rows[kept], starts[kept], ends[kept]


def _observed(
    columns: Columns,
    rows: Rows,
    starts: Times,
    ends: Times,
    stretch: _Stretch,
    published: Published,
    moving: MovingFilters,
) -> pd.DataFrame:
    """Cut the spans to the times in which their data was fresh, and split them where the exchange rate moved."""
    if not len(rows):
        return _joined([], True)
    part = columns.text("part")
    polled: dict[str, list[int]] = defaultdict(list)
    for name, check in published.history.checks(stretch.checkpoint, part.values[:-1]).items():
        polled[name].append(to_ms(check.checked_at))
    for poll, at in zip(stretch.polls, as_times([poll.observed_at for poll in stretch.polls]).tolist(), strict=True):
        for name in poll.parts:
            polled[name].append(at)
    # The rule of `Frame.fresh_until`. A row with a time of its own is not confirmed by its part's polls.
    of_stock = published.snapshot.stale_after // _MILLISECOND
    limits = np.where(
        columns.text("stock").among({"unknown"})[rows], max(of_stock, PRICES_STALE_AFTER // _MILLISECOND), of_stock
    )
    own = columns.number("last_checked")[rows]
    alone = np.flatnonzero(own + limits > starts)
    pieces = [(alone, starts[alone], np.minimum(ends[alone], own[alone].astype(np.int64) + limits[alone]))]
    keys = np.where(np.isnan(own), part.codes[rows] * 2 + (limits > of_stock), -1)
    for key in np.unique(keys[keys >= 0]).tolist():
        these = np.flatnonzero(keys == key)
        span, _, *times = overlaps(
            starts[these], ends[these], *fresh_runs(polled[part.values[key // 2]], limits[these[0]])
        )
        pieces.append((these[span], times[0], times[1]))
    numbers, starts, ends = map(np.concatenate, zip(*pieces, strict=True))
    table = _in_usd(columns, rows[numbers], starts, ends, stretch)
    in_stock = table["stock"] == "in_stock" if moving.in_stock else True
    return table.assign(passes=(moving.prices.holds(table["price"].to_numpy()) | (not moving.limits_price)) & in_stock)


def _in_usd(columns: Columns, rows: Rows, starts: Times, ends: Times, stretch: _Stretch) -> pd.DataFrame:
    currency, pieces = columns.text("currency"), []
    for code in np.unique(currency.codes[rows]).tolist():
        these = np.flatnonzero(currency.codes[rows] == code)
        rates = np.array([poll.rates.get(currency.values[code], 1.0) for poll in stretch.polls])
        moves = np.flatnonzero(np.append(True, np.diff(rates) != 0))
        bounds = np.array([0, *(to_ms(stretch.polls[move].observed_at) for move in moves[1:]), np.iinfo(np.int64).max])
        span, step, *times = overlaps(starts[these], ends[these], bounds[:-1], bounds[1:])
        table = _table(columns, rows[these[span]], *times)
        pieces.append(table.assign(price=(table["native_price"] * rates[moves[step]]).round(6), passes=True))
    return _joined(pieces, True)


def _table(columns: Columns, rows: Rows, starts: Times, ends: Times) -> pd.DataFrame:
    def texts(name: str) -> "pd.Categorical[Any]":
        text = columns.text(name)
        used, codes = np.unique(np.append(-1, text.codes[rows]), return_inverse=True)
        return pd.Categorical.from_codes(
            codes[1:] - 1, pd.Index([text.values[code] for code in used[1:]], dtype=object)
        )

    table = pd.DataFrame({name: texts(name) for name in _TEXTS})
    resold = table["cloud"].map(cloud_key, na_action="ignore").astype(object)
    numbers = {name: columns.number(name)[rows] for name in ("gpu_count", "native_price")}
    cloud = resold.where(resold.notna(), table["provider"].astype(object)).astype("category")
    return table.assign(cloud=cloud, **numbers, start=starts, end=ends)


def _joined(tables: Sequence[pd.DataFrame], observed: bool = False) -> pd.DataFrame:
    """Concatenate tables, and keep their text coded. A year may have millions of spans."""
    types = _TYPES | ({"price": float, "passes": bool} if observed else {})
    if not (tables := [table for table in tables if len(table)]):
        return pd.DataFrame(columns=list(types)).astype(types)
    texts = {}
    for name in _TEXTS:
        values = pd.Index(sorted({value for table in tables for value in table[name].cat.categories}), dtype=object)
        codes = [table[name].cat.set_categories(values).cat.codes.to_numpy() for table in tables]
        texts[name] = pd.Categorical.from_codes(np.concatenate(codes), values)
    numbers = {
        name: np.concatenate([table[name].to_numpy() for table in tables]) for name in types if name not in texts
    }
    return pd.DataFrame(texts | numbers)


def tidy_spans(spans: Spans) -> pd.DataFrame:
    """Return the observed spans with their times as timestamps, and with those joined between which nothing changed."""
    table = spans.observed[spans.observed["passes"] | spans.observed["price"].isna()].sort_values(["id", "start"])
    same = table[["id", "stock", "price"]].fillna({"price": -1})
    begins = (same != same.shift()).any(axis=1) | (table["start"] != table["end"].shift())
    table = table[begins].assign(end=table["end"][begins.shift(-1, fill_value=True)].to_numpy())
    times = {name: pd.to_datetime(table[name], unit="ms", utc=True) for name in ("start", "end")}
    table = table.assign(**times, price_per_gpu=(table["price"] / table["gpu_count"].replace(0, np.nan)).round(6))
    texts = dict.fromkeys(["id", "provider", "stock"], "string")
    return (
        table[["id", "provider", "start", "end", "stock", "price", "price_per_gpu"]]
        .astype(texts)
        .reset_index(drop=True)
    )
