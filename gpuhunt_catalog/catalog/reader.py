"""From a question to an answer, over whichever providers can be read."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from ..model.errors import CatalogError, NotFoundError, UnknownNameError, UsageError, did_you_mean
from ..model.offer import Offer
from ..model.providers import ENTRY_POINTS
from ..model.times import iso, now
from ..query.engine import likeliest_first, passing
from ..query.filters import Question
from ..settings import Settings
from ..store.volumes import Registry
from .frame import Frame, View
from .points import Point, Resolved, resolve, sequence_at
from .results import Offers, Source
from .shelves import Shelf, Shelves
from .snapshot import Holding, NotPublishedError, Snapshot, before_its_first, past_snapshot

T = TypeVar("T")

SHORTEST_PREFIX = 4


class Reader:
    def __init__(self, settings: Settings, shelves: Shelves) -> None:
        self.settings = settings
        self.shelves = shelves
        self._frame = lru_cache(maxsize=4)(Frame)

    def get(self, offer_id: str) -> Offer:
        prefix = offer_id.strip().lower()
        if len(prefix) < SHORTEST_PREFIX:
            raise UsageError(f'"{offer_id}" is too short for an id. Give at least {SHORTEST_PREFIX} characters of it.')
        for gpu in (None, 0):  # The larger CPU files are read only if need be.
            offers = self.answer(self.question({"gpu": gpu, "include_retired": True}))
            rows = np.flatnonzero(offers._view.columns.text("id").where(lambda each: each.startswith(prefix)))
            if len(rows) > 1:
                raise UsageError(f'{len(rows)} offers have an id that begins with "{offer_id}". Give more of it.')
            if len(rows):
                return offers._view.offers(rows)[0]
        unread = "".join(f" {name} could not be read." for name, source in offers.sources.items() if source.missing)
        raise NotFoundError(f'No offer has the id "{offer_id}".{unread}')

    def passes(self, offer: Offer, filters: Mapping[str, Any]) -> bool:
        question = self.question(filters)
        view = self.answer(self.question({"provider": offer.provider, "gpu": "0.."}))._view
        itself = view.columns.text("id").among({offer.id})
        named = question.providers is None or offer.provider in question.providers
        return named and bool((itself & passing(view, question.conditions)).any())

    def question(self, filters: Mapping[str, Any]) -> Question:
        return Question(filters, lambda name: Registry(self.settings.volumes_path()).get(name))

    def shelves_for(self, question: Question, kinds: Sequence[str], *, needed: bool = True) -> list[Shelf]:
        """If `needed`, at least one of them must have been read."""
        named, pin = question.providers, self.shelves.pin
        for name in (name for name in named or () if pin is not None and name not in pin):
            raise UsageError(f'The pin has no version of "{name}".{did_you_mean(name, pin or ())}')
        shelves = self.shelves.get(self.shelves.names() if named is None else named, kinds)
        for shelf in shelves:
            if isinstance(shelf.error, UsageError) or (pin and isinstance(shelf.error, NotFoundError)):
                raise shelf.error
            if named and isinstance(shelf.error, NotPublishedError):
                self._check_provider(shelf.provider)
        errors = [shelf.error for shelf in shelves if shelf.error and not shelf.has(kinds)]
        if needed and errors and len(errors) == len(shelves):
            if errors[1:] and all(isinstance(error, NotPublishedError) for error in errors):
                raise NotPublishedError(
                    f"No poll into {self.shelves.store.url} has succeeded yet. `catalog status` gives each one's error."
                )
            raise errors[0].with_traceback(None)
        return shelves

    def _check_provider(self, name: str) -> None:
        from importlib.metadata import entry_points  # Not through `scrape`, which imports httpx and pydantic.

        if name in (installed := entry_points(group=ENTRY_POINTS).names):
            return
        if name not in (stored := self.shelves.names()):
            hint = did_you_mean(name, [*stored, *installed]) or f" The store has {', '.join(stored)}."
            raise UnknownNameError(f'No provider is called "{name}".{hint}', "provider")

    def answer(self, question: Question, sort: str = "price", at: Point | None = None, live: bool = False) -> Offers:
        kinds = question.kinds
        shelves = self.shelves_for(question, kinds, needed=not live)
        held = {
            shelf.provider: shelf.holding.snapshot if shelf.holding and shelf.has(kinds) else None for shelf in shelves
        }
        errors = {shelf.provider: str(shelf.error) for shelf in shelves if shelf.error}
        cached, moment = set(errors), now()
        if at is not None:
            point = resolve(at, shelves)
            moment = min(point, moment) if isinstance(point, datetime) else moment
            past, unread = self.consult(shelves, lambda holding: _as_of(point, holding))
            held, errors = {name: past.get(name) for name in held}, errors | unread
            if past and not any(snapshot.version for snapshot in past.values()):
                cause = (
                    f"The history does not reach back to {iso(moment)}"
                    if isinstance(point, datetime)
                    else "`at` names none of these providers"
                )
                raise NotFoundError(f"{cause}. See `catalog versions`.")
        if live:
            from .live import ask_live

            for name, (snapshot, error) in ask_live(self.settings, question, held).items():
                if held[name] is None and snapshot:
                    errors.pop(name, None)
                held[name] = snapshot or held[name]
                errors |= {name: f"cannot be asked live: {error}"} if error else {}
            moment = now()
            if errors and not any(held.values()):
                raise CatalogError("; ".join(f"{name}: {error}" for name, error in errors.items()))

        snapshots = tuple(filter(None, held.values()))
        frame = Frame(snapshots, kinds) if live or at is not None else self._frame(snapshots, kinds)
        unpublished = {shelf.provider for shelf in shelves if isinstance(shelf.error, NotPublishedError)}
        if snapshots and all(held[name] for name in held.keys() - unpublished):  # Or it may be an unread one's name.
            question.check_names(frame.gpus, frame.regions)
        view = View(frame, moment)
        order = frame.order("price_per_gpu" if sort == "price-per-gpu" else "price")
        rows = order[passing(view, question.conditions)[order]]
        sources = {name: _source(name, each, errors.get(name), name in cached, moment) for name, each in held.items()}
        return Offers(view, likeliest_first(view, rows) if sort == "chance" else rows, rows, question, sources)

    def sources(self) -> list[Source]:
        """Of the providers read so far."""
        return [
            _source(
                shelf.provider,
                shelf.holding.snapshot if shelf.holding else None,
                str(shelf.error) if shelf.error else None,
                bool(shelf.error),
                now(),
            )
            for shelf in self.shelves.loaded()
        ]

    def consult(self, shelves: list[Shelf], read: Callable[[Holding], T]) -> tuple[dict[str, T], dict[str, str]]:
        """What each provider's history gives, and why it does not. An error only if none does."""
        found, errors = {}, {}
        for shelf in shelves:
            try:
                found[shelf.provider] = shelf.consult(read)
            except (UsageError, NotFoundError):
                raise
            except CatalogError as error:
                errors[shelf.provider] = error
        if errors and not found:
            raise next(iter(errors.values()))
        return found, {name: str(error) for name, error in errors.items()}


def _as_of(point: Resolved, holding: Holding) -> Snapshot:
    sequence = sequence_at(point, holding)
    if sequence == holding.snapshot.sequence:
        return holding.snapshot
    if sequence == 0:
        return before_its_first(holding.snapshot)
    return past_snapshot(holding.history, holding.history.polls(sequence - 1, sequence)[0])


def _source(name: str, snapshot: Snapshot | None, error: str | None, cached: bool, moment: datetime) -> Source:
    if snapshot is None:
        return Source(provider=name, error=error, missing=True)
    checked_at = snapshot.checked_at
    age = max(moment - checked_at, timedelta(0)) if checked_at else None
    return Source(
        provider=name,
        version=snapshot.version,
        checked_at=checked_at,
        age=age,
        stale=age is not None and age > snapshot.stale_after,
        error=error,
        cached=cached and bool(snapshot.version),
        live=bool(snapshot.live_parts),
        sample=snapshot.sample,
        failed_parts=tuple(snapshot.failed),
    )
