"""This module answers questions about the history: what changed, what differs, and what each poll saw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
import pyarrow as pa

from ...ledger.arrays import among, with_columns
from ...ledger.changes import changes_between
from ...ledger.merge import aligned
from ...ledger.replay import replay
from ...ledger.timeline import Sighting, sightings
from ...model.errors import NotPublishedError, UsageError
from ...model.schema import BRIEF_CHANGES, CHANGES, empty
from ...model.times import iso
from ...model.versions import VERSION_NAME, PollRecord, undone_sequences
from ...query.columns import Columns, Numbers, Rows
from ...query.filters import MovingFilters, Question
from ...query.own_prices import own_price, own_terms
from ...settings import PriceRule
from ...store.history import History, describe_gap
from ..reader.answers import consult
from ..reader.loader import Loaded, Loader
from ..reader.points import Point, resolve, sequence_at
from ..reader.snapshot import Published
from .changes import Changes, shown

Ids = Sequence[str] | None  # The ids are sorted. None stands for all offers.


@dataclass(frozen=True)
class Selection:
    """A selection names the offers whose history is asked for."""

    loader: Loader
    # These are the providers as they were when the ids were picked. A later load must not move a cursor past offers
    # that were not picked.
    providers: list[Loaded]
    ids: Mapping[str, Ids]  # A provider that is not here has all its offers in scope.
    described: Mapping[Question, set[str]]  # These are the ids that each alternative in `limits` describes.
    named: bool  # Whether the caller named these providers.
    limits: Sequence[MovingFilters] = ()  # A change must pass all of these.
    price_rules: Sequence[PriceRule] = ()

    def narrowed(self, changes: pa.Table) -> pa.Table:
        """Return the changes at the team's own prices, and apply the filters on price and stock.

        A change is kept if its offer passed those filters either before or after the change.
        """
        if not (self.limits or self.price_rules):
            return changes
        columns, kept = Columns([changes]), np.zeros(len(changes), np.bool_)
        in_stock = among(changes["stock"], ["in_stock"]) | among(changes["change"], ["sold_out"])
        described = {one: columns.text("id").among(ids) for one, ids in self.described.items()}
        terms = own_terms(columns, self.price_rules)
        for name in ("price", "previous_price"):
            prices = own_price(columns.number(name), *terms).round(6)
            changes = with_columns(changes, **{name: pa.array(prices, mask=np.isnan(prices))})
            kept |= np.all([limits.passes(prices, in_stock, described) for limits in self.limits], 0)
        return changes.filter(kept)

    def own_prices(self, states: pa.Table) -> Callable[[Numbers, Rows], Numbers]:
        """Return a function from the list prices of some of these rows to the team's prices."""
        discount, negotiated = own_terms(Columns([states]), self.price_rules)
        return lambda prices, rows: own_price(prices, discount[rows], negotiated[rows])


def logged_changes(scope: Selection, since: Point | None, until: Point | None, removed: Sequence[str]) -> Changes:
    """Return every change between two points. `removed` names the cursor's providers that have left the store."""
    gaps: dict[str, str] = {}

    def read(history: History, after: int, last: int, ids: Ids) -> pa.Table:
        provider = history.manifest.provider
        resumed = since.get(provider) if isinstance(since, Mapping) else since
        if resumed is since and history.withdrawn_after(str(since)) is None:
            resumed = None  # A lone version may be another provider's.
        if missing := _missing(history, after, last, str(resumed)):
            gaps[provider] = " ".join(missing)
        changes = history.changes(after, last, ids, BRIEF_CHANGES)
        made = set(changes["sequence"].unique().to_pylist())
        polls = (poll for poll in history.polls(after, last) if poll.sequence in made)
        return shown(changes, {poll.sequence: (poll.version, poll.rates) for poll in polls})

    tables, cursor, errors = _changes(scope, read, since or {}, until)
    for loaded in scope.providers:
        if loaded.provider in cursor and isinstance(loaded.error, NotPublishedError):
            removed = [*removed, loaded.provider]  # It was removed, and has been polled in vain since.
    for provider in removed:
        gaps[provider] = f"{provider} was removed from the store. Drop all of its offers."
        cursor.pop(provider, None)
        errors.pop(provider, None)
    return Changes(tables, cursor, errors, gaps, removed)


def _missing(history: History, after: int, last: int, resumed: str) -> list[str]:
    """Return warnings about history that was lost or withdrawn since the cursor."""
    provider = history.manifest.provider
    said = [f"{describe_gap(provider, gap)}." for gap in history.gaps(after, last) if after < last]
    for withdrawal in history.manifest.withdrawn:
        # A rollback withdraws what was false, and a repair what was lost.
        if (
            after <= withdrawal.after < last
            and history.polls(withdrawal.after, withdrawal.after + 1)[0].source == "repair"
        ):
            said.append(
                f"The versions of {provider} that followed number {withdrawal.after}, up to "
                f"{iso(withdrawal.end)}, were lost."
            )
    if VERSION_NAME.fullmatch(resumed) and not history.has(resumed):
        said.append(f"Version {resumed} of {provider} was taken back, and what it told no longer holds: query again.")
    return said


def net_changes(scope: Selection, old: Point | None, new: Point | None) -> Changes:
    """Return what differs between two points, whatever happened in between."""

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

    return Changes(*_changes(scope, read, old, new))


def timelines(scope: Selection, since: Point | None, until: Point | None) -> dict[str, list[Sighting]]:
    """Return what each poll saw of the selected offers, by provider."""
    span = _span(scope, since or {}, until)

    def read(published: Published) -> list[Sighting]:
        history, own = published.history, scope.ids.get(published.snapshot.provider)
        found: list[Sighting] = []
        for after, last in history.stretches(*span(published)) if own != [] else ():
            start, base = history.checkpoint(after, own)
            polls = history.polls(start, last)
            seen = sightings(base, history.changes(start, last, own, BRIEF_CHANGES), polls, scope.own_prices)
            seen = sorted([*seen, *_unlisted_sightings(published, own, polls, seen)], key=itemgetter(0))
            undone = undone_sequences(history.polls(start, published.snapshot.sequence))
            false = {poll.observed_at for poll in polls if poll.sequence in undone}
            first = polls[after - start].observed_at
            found += [sighting for sighting in seen if first <= sighting.observed_at not in false]
        return found

    return consult(scope.loader, scope.providers, read)[0]


def _unlisted_sightings(
    published: Published, ids: Ids, polls: Sequence[PollRecord], seen: Sequence[Sighting]
) -> list[Sighting]:
    """Return a sighting of "sold out" for each complete poll of the offers' stock feeds that listed none of them."""
    offers = set()
    for table in published.snapshot.tables.values() if ids else ():
        own = table.filter(among(table["id"].cast(pa.string()), ids or ())).select(["part", "instance_name", "retired"])
        offers |= {(row["part"], row["instance_name"]) for row in own.to_pylist() if not row["retired"]}
    times = {sighting.observed_at for sighting in seen}
    return [
        Sighting(poll.observed_at, None, 0)
        for poll in polls
        if poll.observed_at not in times and (feeds := poll.feeds)
        if any(part in feeds.parts and name not in feeds.skipped for part, name in offers)
    ]


def _span(scope: Selection, first: Point | None, last: Point | None) -> Callable[[Published], tuple[int, int]]:
    """Return a function that turns the two points into a provider's sequence numbers.

    The points default to the provider's last two versions.
    """
    start = None if first is None else resolve(first, scope.loader, scope.providers, resuming=True)
    end = None if last is None else resolve(last, scope.loader, scope.providers)
    heads = {loaded.provider: loaded.published.snapshot.sequence for loaded in scope.providers if loaded.published}

    def sequences(published: Published) -> tuple[int, int]:
        until = published.snapshot.sequence if end is None else sequence_at(end, published)
        after = max(until - 1, 0) if start is None else sequence_at(start, published, resuming=True)
        if after > until:
            raise UsageError("The first point is later than the second. Did you mean them the other way round?")
        return after, max(min(until, heads[published.snapshot.provider]), after)

    return sequences


def _changes(
    scope: Selection, read: Callable[[History, int, int, Ids], pa.Table], first: Point | None, last: Point | None
) -> tuple[list[pa.Table], dict[str, str], dict[str, str]]:
    """Return each provider's change rows, the cursor and the errors."""
    span = _span(scope, first, last)
    cursor = dict(first) if isinstance(first, Mapping) else {}
    errors = {
        loaded.provider: str(loaded.error)
        for loaded in scope.providers
        if loaded.error and (scope.named or loaded.published or not isinstance(loaded.error, NotPublishedError))
    }

    def of(published: Published) -> pa.Table:
        provider = published.snapshot.provider
        if provider in errors and cursor.get(provider, "") > published.head.manifest.version:
            # This is an old copy from the cache, and the cursor is already ahead of it.
            return shown(empty(CHANGES), {})
        after, until = span(published)
        table = read(published.history, after, until, scope.ids.get(provider))
        if until > after or (until and not (provider in cursor and published.history.has(str(cursor[provider])))):
            cursor[provider] = published.history.polls(until - 1, until)[0].version
        return scope.narrowed(table)

    tables, unread = consult(scope.loader, scope.providers, of)
    return list(tables.values()), dict(sorted(cursor.items())), errors | unread
