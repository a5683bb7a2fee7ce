"""Questions put to the history: what changed, what differs, and what each poll saw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from ..ledger.arrays import among
from ..ledger.changes import changes_between
from ..ledger.merge import aligned
from ..ledger.replay import replay
from ..ledger.timeline import Sighting, sightings
from ..model.errors import UsageError
from ..model.schema import CHANGES, empty
from ..query.filters import MOVING, flag
from ..store.history import History
from .changes import Changes, shown
from .points import Point, resolve, sequence_at
from .reader import Reader
from .shelves import Shelf
from .snapshot import Holding

Ids = Sequence[str] | None  # Sorted. None stands for all offers.


def logged_changes(
    reader: Reader, since: Point | None, until: Point | None, offer_id: str | None, filters: Mapping[str, Any]
) -> Changes:
    def read(history: History, after: int, last: int, ids: Ids) -> pa.Table:
        changes = history.changes(after, last, ids)
        made = set(changes["sequence"].unique().to_pylist())
        polls = (poll for poll in history.polls(after, last) if poll.sequence in made)
        return shown(changes, {poll.sequence: (poll.version, poll.rates) for poll in polls})

    return _changes(reader, read, since or {}, until, _scope(reader, offer_id, filters))


def net_changes(reader: Reader, old: Point | None, new: Point | None, filters: Mapping[str, Any]) -> Changes:
    def read(history: History, after: int, last: int, ids: Ids) -> pa.Table:
        if after == last:
            return shown(empty(CHANGES), {})
        [poll] = history.polls(last - 1, last)
        before = replay(history, after)
        changes = changes_between(
            before, *aligned(before, replay(history, last)), last, poll.observed_at, history.manifest.drifts
        )
        changes = changes if ids is None else changes.filter(among(changes["id"], ids))
        return shown(changes, {last: (poll.version, poll.rates)})

    return _changes(reader, read, old, new, _scope(reader, None, filters))


def timelines(
    reader: Reader, since: Point | None, until: Point | None, offer_id: str | None, filters: Mapping[str, Any]
) -> dict[str, list[Sighting]]:
    """For each provider, what each of its polls saw of these offers."""
    scope = _scope(reader, offer_id, filters)
    span = _span(scope, since or {}, until)

    def read(holding: Holding) -> list[Sighting]:
        history, own = holding.history, scope.ids.get(holding.snapshot.provider)
        after, last = span(holding)
        if after == last or own == []:
            return []
        start, base = history.checkpoint(after, own)
        polls = history.polls(start, last)
        found = sightings(base, history.changes(start, last, own), polls)
        return [sighting for sighting in found if sighting.observed_at >= polls[after - start].observed_at]

    return reader.consult(scope.shelves, read)[0]


@dataclass(frozen=True)
class _Scope:
    shelves: list[Shelf]
    # As they were before the ids were picked. A refresh in between must not move a cursor past offers not picked.
    heads: Mapping[str, int]
    ids: Mapping[str, Ids]  # A provider that is not here has all its offers in scope.


def _scope(reader: Reader, offer_id: str | None, filters: Mapping[str, Any]) -> _Scope:
    """Filters pick offers as they are now, retired or not."""
    question = reader.question({**filters, "include_retired": True})
    named = question.given.keys() - {"include_retired"}
    for name in (name for name in MOVING if name in named and question.given[name] is not False):
        raise UsageError(f"{flag(name)} would hide the very changes by which an offer stops passing it. Leave it out.")
    if offer_id is not None and named:
        raise UsageError("Give an offer's id or filters, not both.")
    offer = None if offer_id is None else reader.get(offer_id)
    shelves = reader.shelves.get([offer.provider], ("gpu",)) if offer else reader.shelves_for(question, question.kinds)
    heads = {shelf.provider: shelf.holding.snapshot.sequence for shelf in shelves if shelf.holding}
    if named <= {"provider"}:
        return _Scope(shelves, heads, {offer.provider: [offer.id]} if offer else {})
    offers = reader.answer(question)
    ids: dict[str, list[str]] = {shelf.provider: [] for shelf in shelves}
    columns = (offers._view.columns.text(name).take(offers._rows) for name in ("id", "provider"))
    for each, provider in sorted(zip(*columns, strict=True)):
        ids.setdefault(provider, []).append(each)
    return _Scope(shelves, heads, ids)


def _span(scope: _Scope, first: Point | None, last: Point | None) -> Callable[[Holding], tuple[int, int]]:
    """Two points as each provider's sequences. They default to the version before the last, and the last."""
    start, end = (None if point is None else resolve(point, scope.shelves) for point in (first, last))

    def sequences(holding: Holding) -> tuple[int, int]:
        until = holding.snapshot.sequence if end is None else sequence_at(end, holding)
        after = max(until - 1, 0) if start is None else sequence_at(start, holding)
        if after > until:
            raise UsageError("The first point is later than the second. Did you mean them the other way round?")
        return after, max(min(until, scope.heads.get(holding.snapshot.provider, 0)), after)

    return sequences


def _changes(
    reader: Reader,
    read: Callable[[History, int, int, Ids], pa.Table],
    first: Point | None,
    last: Point | None,
    scope: _Scope,
) -> Changes:
    span = _span(scope, first, last)
    cursor = dict(first) if isinstance(first, Mapping) else {}
    errors = {shelf.provider: str(shelf.error) for shelf in scope.shelves if shelf.error}

    def of(holding: Holding) -> pa.Table:
        provider = holding.snapshot.provider
        if provider in errors and cursor.get(provider, "") > holding.head.manifest.version:
            return shown(empty(CHANGES), {})  # An old copy from the cache, which the cursor is ahead of.
        after, until = span(holding)
        table = read(holding.history, after, until, scope.ids.get(provider))
        if until > after or (until and provider not in cursor):
            cursor[provider] = holding.history.polls(until - 1, until)[0].version
        return table

    tables, unread = reader.consult(scope.shelves, of)
    return Changes(list(tables.values()), cursor, errors | unread)
