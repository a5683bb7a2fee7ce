"""Questions put to the history: what changed, what differs, and what each poll saw."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from ..ledger.arrays import among
from ..ledger.changes import changes_between
from ..ledger.merge import aligned
from ..ledger.replay import replay
from ..ledger.timeline import Sighting, sightings
from ..model.errors import UsageError
from ..model.schema import CHANGES, empty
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
        versions = {poll.sequence: (poll.version, poll.rates) for poll in history.polls(after, last)}
        return shown(history.changes(after, last, ids), versions)

    return _changes(reader, read, since or {}, until, *_scope(reader, offer_id, filters))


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

    return _changes(reader, read, old, new, *_scope(reader, None, filters))


def timelines(
    reader: Reader, since: Point | None, until: Point | None, offer_id: str | None, filters: Mapping[str, Any]
) -> dict[str, list[Sighting]]:
    """For each provider, what each of its polls saw of these offers."""
    shelves, ids = _scope(reader, offer_id, filters)
    span = _span(shelves, since or {}, until)

    def read(holding: Holding) -> list[Sighting]:
        history, own = holding.history, None if ids is None else ids[holding.snapshot.provider]
        after, last = span(holding)
        if after == last or own == []:
            return []
        start, base = history.checkpoint(after, own)
        polls = history.polls(start, last)
        found = sightings(base, history.changes(start, last, own), polls)
        return [sighting for sighting in found if sighting.observed_at >= polls[after - start].observed_at]

    return reader.consult(shelves, read)[0]


def _scope(
    reader: Reader, offer_id: str | None, filters: Mapping[str, Any]
) -> tuple[list[Shelf], dict[str, list[str]] | None]:
    """The providers concerned, and the ids of each. Filters pick offers as they are now, retired or not."""
    question = reader.question({**filters, "include_retired": True})
    named = question.given.keys() - {"include_retired"}
    if offer_id is not None:
        if named:
            raise UsageError("Give an offer's id or filters, not both.")
        offer = reader.get(offer_id)
        return reader.shelves.get([offer.provider], ("gpu",)), {offer.provider: [offer.id]}
    shelves = reader.shelves_for(question, question.kinds)
    if named <= {"provider"}:
        return shelves, None
    offers = reader.answer(question)
    ids: dict[str, list[str]] = {shelf.provider: [] for shelf in shelves}
    columns = (offers._view.columns.text(name).take(offers._rows) for name in ("id", "provider"))
    for each, provider in sorted(zip(*columns, strict=True)):
        ids[provider].append(each)
    return shelves, ids


def _span(shelves: list[Shelf], first: Point | None, last: Point | None) -> Callable[[Holding], tuple[int, int]]:
    """Two points as each provider's sequences. They default to the version before the last, and the last."""
    start, end = (None if point is None else resolve(point, shelves) for point in (first, last))

    def sequences(holding: Holding) -> tuple[int, int]:
        until = holding.snapshot.sequence if end is None else sequence_at(end, holding)
        after = max(until - 1, 0) if start is None else sequence_at(start, holding)
        if after > until:
            raise UsageError("The first point is later than the second. Did you mean them the other way round?")
        return after, until

    return sequences


def _changes(
    reader: Reader,
    read: Callable[[History, int, int, Ids], pa.Table],
    first: Point | None,
    last: Point | None,
    shelves: list[Shelf],
    ids: Mapping[str, Ids] | None,
) -> Changes:
    span = _span(shelves, first, last)
    cursor = dict(first) if isinstance(first, Mapping) else {}
    errors = {shelf.provider: str(shelf.error) for shelf in shelves if shelf.error}

    def of(holding: Holding) -> pa.Table:
        provider = holding.snapshot.provider
        if provider in errors and cursor.get(provider, "") > holding.head.manifest.version:
            return shown(empty(CHANGES), {})  # An old copy from the cache, which the cursor is ahead of.
        after, until = span(holding)
        table = read(holding.history, after, until, None if ids is None else ids[provider])
        if until > after or (until and provider not in cursor):
            cursor[provider] = holding.history.polls(until - 1, until)[0].version
        return table

    tables, unread = reader.consult(shelves, of)
    return Changes(list(tables.values()), cursor, errors | unread)
