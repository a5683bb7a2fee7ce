"""This module turns a provider's history into spans of time in which an offer kept its price and its stock."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ...model.providers import cloud_key
from ...model.staleness import PRICES_STALE_AFTER
from ...model.times import to_ms
from ...model.versions import PollRecord, undone_sequences
from ...query.columns import Columns, Numbers, Rows, Text
from ...query.filters import Question
from ...store.history import describe_gap
from ..reader.snapshot import Published
from .periods import Times, fresh_runs, overlaps
from .states import NUMBERS, TEXTS, Asked, States, matching, read_states
from .unlisted import unlisted_spans

_MILLISECOND = timedelta(milliseconds=1)
_TYPES = dict.fromkeys(TEXTS, "category") | dict.fromkeys(NUMBERS, float) | {"start": int, "end": int}


@dataclass
class Spans:
    """This class holds two tables of spans. A span is a stretch of time in which one offer did not change.

    Each row has the offer's columns, a `start` and an exclusive `end` in milliseconds.
    """

    listed: pd.DataFrame  # These spans cover the time for which each offer was in the catalog.
    # These cover only the time for which the data was fresh. They add `price` in USD, and `passes`.
    observed: pd.DataFrame
    notes: list[str] = field(default_factory=list)  # Sentences on history that is missing, and on the filters.
    errors: dict[str, str] = field(default_factory=dict)  # Why each provider that is left out could not be read.
    own_lists: frozenset[str] = frozenset()  # The providers that are a team's own lists.

    @classmethod
    def joined(cls, by_provider: Mapping[str, "Spans"]) -> "Spans":
        """Join several providers' spans. A resold cloud gets the name of its own provider, if it has one."""
        parts, spelled = list(by_provider.values()), {cloud_key(name): name for name in by_provider}
        listed, observed = (
            table.assign(cloud=table["cloud"].map(lambda name: spelled.get(name, name)).astype("category"))
            for table in (_joined([part.listed for part in parts]), _joined([part.observed for part in parts], True))
        )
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


def spans_of(published: Published, *, asked: Asked, since: datetime, until: datetime) -> Spans:
    """Return the spans of the offers that pass the filters, from `since` up to and including `until`.

    An offer of a stock feed is also observed as sold out while the feed did not list it.
    """
    history, snapshot, question = published.history, published.snapshot, asked.question
    if all(choice.name and choice.name not in snapshot.gpus for choice in question.gpus):
        return Spans(_joined([]), _joined([], True))
    first = history.at(since)
    after, last = min(first.sequence if first else 0, snapshot.sequence), snapshot.sequence
    undone = undone_sequences(history.polls(after, last))
    states = read_states(history, asked, after, last, undone, since, until)
    listed = _table(states.columns, np.arange(len(states.starts)), states.starts, states.ends)
    observed = [_observed(states, listed, snapshot.stale_after // _MILLISECOND, asked)]
    polls = [poll for poll in history.polls(max(after - 1, 0), last) if poll.sequence not in undone]
    observed += _unlisted(published, question, listed, polls, (to_ms(since), to_ms(until) + 1))
    losses = [f"{describe_gap(snapshot.provider, gap)}." for gap in history.gaps(after, last)]
    return Spans(listed, _joined(observed, True), losses, own_lists=frozenset([snapshot.provider] * snapshot.own))


def _unlisted(
    published: Published, question: Question, listed: pd.DataFrame, polls: Sequence[PollRecord], window: tuple[int, int]
) -> Iterator[pd.DataFrame]:
    columns = Columns(list(published.snapshot.tables.values()))
    rows = np.flatnonzero(matching(columns, question) & ~columns.text("stock").among({"unknown"}))
    # Nothing is known from lost history to the next checkpoint, though the records of those polls may be left.
    stretches = list(published.history.stretches(0, published.snapshot.sequence))
    polls = [poll for poll in polls if any(after <= poll.sequence <= last for after, last in stretches)]
    found = list(unlisted_spans(columns, rows, listed, polls, published.snapshot.stale_after // _MILLISECOND, window))
    if found:
        rows, starts, ends = map(np.concatenate, zip(*found, strict=True))
        stock = pd.Categorical(["sold_out"]).repeat(len(rows))
        yield _table(columns, rows, starts, ends).assign(stock=stock, native_price=np.nan, price=np.nan, passes=False)


def _observed(states: States, listed: pd.DataFrame, fresh_for: int, asked: Asked) -> pd.DataFrame:
    """Cut the listed spans to the times in which their data was fresh, and split them where an exchange rate moved."""
    if not len(listed):
        return _joined([], True)
    rows, starts, ends, rates = _by_rate(states, *_while_fresh(states, fresh_for))
    prices = (states.columns.number("native_price")[rows] * rates).round(6)
    passes = asked.within_limits(states.columns, rows, prices)
    return listed.take(rows).reset_index(drop=True).assign(start=starts, end=ends, price=prices, passes=passes)


def _while_fresh(states: States, fresh_for: int) -> tuple[Rows, Times, Times]:
    """Cut each state to the times at which it was fresh, and return each piece's row, start and end.

    A state is confirmed by each poll of its part, unless it has a `last_checked` of its own.
    """
    starts, ends, part = states.starts, states.ends, states.columns.text("part")
    has_no_stock = states.columns.text("stock").among({"unknown"})
    limits = np.where(has_no_stock, max(fresh_for, PRICES_STALE_AFTER // _MILLISECOND), fresh_for)
    own = states.columns.number("last_checked")
    alone = np.flatnonzero(own + limits > starts)
    pieces = [(alone, starts[alone], np.minimum(ends[alone], own[alone].astype(np.int64) + limits[alone]))]
    keys = np.where(np.isnan(own), part.codes * 2 + has_no_stock, -1)
    for key in pd.unique(keys[keys >= 0]).tolist():
        these = np.flatnonzero(keys == key)
        runs = fresh_runs(states.checks[part.values[key // 2]], limits[these[0]])
        span, _, begins, stops = overlaps(starts[these], ends[these], *runs)
        pieces.append((these[span], begins, stops))
    rows, starts, ends = map(np.concatenate, zip(*pieces, strict=True))
    return rows, starts, ends


def _by_rate(states: States, rows: Rows, starts: Times, ends: Times) -> tuple[Rows, Times, Times, Numbers]:
    """Split spans where their currency's exchange rate moved, and return the pieces with their rates."""
    currency, pieces = states.columns.text("currency"), []
    for code, name in enumerate(currency.values[:-1]):
        these = np.flatnonzero(currency.codes[rows] == code)
        rates = np.array([poll.rates.get(name, 1.0) for poll in states.polls])
        moves = np.flatnonzero(np.append(True, np.diff(rates) != 0))
        bounds = np.array([0, *(to_ms(states.polls[move].observed_at) for move in moves[1:]), np.iinfo(np.int64).max])
        span, step, begins, stops = overlaps(starts[these], ends[these], bounds[:-1], bounds[1:])
        pieces.append((rows[these[span]], begins, stops, rates[moves[step]]))
    rows, starts, ends, rates = map(np.concatenate, zip(*pieces, strict=True))
    return rows, starts, ends, rates


def _table(columns: Columns, rows: Rows, starts: Times, ends: Times) -> pd.DataFrame:
    texts = {name: Text(columns.text(name).codes[rows], columns.text(name).values) for name in TEXTS}
    resold, sellers = texts["cloud"], texts["provider"]
    clouds = [*map(cloud_key, resold.values[:-1]), *sellers.values]
    texts["cloud"] = Text(np.where(resold.is_null(), sellers.codes + len(resold.values) - 1, resold.codes), clouds)
    numbers = {name: columns.number(name)[rows] for name in NUMBERS}
    return pd.DataFrame(
        {name: _categorical(text) for name, text in texts.items()} | numbers | {"start": starts, "end": ends}
    )


def _categorical(text: Text) -> "pd.Categorical[Any]":
    """Return a column with the values that it uses as its categories, in alphabetical order."""
    used = np.flatnonzero(np.bincount(text.codes + 1)[1:])
    recoded, values = np.full(len(text.values), -1), [text.values[code] for code in used.tolist()]
    categories = _categories(values)
    recoded[used] = categories.get_indexer(pd.Index(values, dtype=object))
    return pd.Categorical.from_codes(recoded[text.codes], categories)


def _categories(values: Iterable[str]) -> pd.Index:
    """Return the distinct values in order. Ids come in sorted runs, which make sorting quick. A set would lose them."""
    return pd.Index(sorted(dict.fromkeys(values)), dtype=object)


def _joined(tables: Sequence[pd.DataFrame], observed: bool = False) -> pd.DataFrame:
    """Concatenate tables, and keep their text coded. A year may have millions of spans."""
    types = _TYPES | ({"price": float, "passes": bool} if observed else {})
    if not (tables := [table for table in tables if len(table)]):
        return pd.DataFrame(columns=list(types)).astype(types)
    if len(tables) == 1:
        return tables[0]
    texts = {}
    for name in TEXTS:
        values = _categories(chain.from_iterable(table[name].cat.categories.tolist() for table in tables))
        codes = [table[name].cat.set_categories(values).cat.codes.to_numpy() for table in tables]
        texts[name] = pd.Categorical.from_codes(np.concatenate(codes), values)
    numbers = {
        name: np.concatenate([table[name].to_numpy() for table in tables]) for name in types if name not in texts
    }
    return pd.DataFrame(texts | numbers)


def tidy_spans(spans: Spans) -> pd.DataFrame:
    """Return the observed spans for users, with timestamps, and with equal neighbouring spans joined."""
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
