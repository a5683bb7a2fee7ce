"""This module gives the library's answers as plain data, within limits, and without details of the server's machine."""

import json
import os
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..catalog.api import Catalog
from ..catalog.history.changes import FIELDS as CHANGE_FIELDS
from ..catalog.reader.points import Point
from ..catalog.reader.results import Offers, Source
from ..model.errors import NotFoundError, NotPublishedError, StoreError, UnknownNameError, UsageError
from ..model.offer import record_of
from ..model.redaction import secrets_in, without_places, without_secrets
from ..model.times import CLOCK_SKEW, now, parse_duration, parse_time, spoken
from .tokens import Token, is_token, read_token

Reply = dict[str, Any]

PRICE_SPAN = timedelta(days=366)
MOST_PERIODS = 1000
CHANGE_SPAN = timedelta(days=7)
MOST_CHANGES = 50_000


class Answers:
    """This answers the questions that HTTP and MCP share."""

    def __init__(self, open_catalog: Callable[..., Catalog], config: str | None = None) -> None:
        """Open the catalog. `open_catalog` must accept a `pin`, and `config` is the path of its configuration file."""
        self.catalog, self.config = open_catalog(), config
        self._secrets = secrets_in(os.environ)
        # These catalogs serve the later pages of a list whose first page was of older versions.
        self._pinned = lru_cache(3)(lambda pin: open_catalog(pin=dict(pin)))

    def public(self, text: str) -> str:
        """Return a text without secrets and without the server's paths."""
        return without_places(without_secrets(text, self._secrets), self.catalog.url)

    def offers(self, *, limit: int, page: str | None = None, **asked: Any) -> Reply:
        """Return one page of offers.

        Later pages use the first page's versions and time, so that no offer moves between pages.
        """
        token = read_token(page, "page") if page is not None else None
        question = zlib.crc32(json.dumps(asked, sort_keys=True).encode())
        if token and token.question != question:
            raise UsageError('This "page" is of another question. Give the same parameters as for the first page.')
        offers = self._offers_of(token, asked) if token else self.catalog.query(**asked)
        start = token.offset if token else 0
        more = limit > 0 and start + limit < offers.total
        return {
            "offers": list(map(record_of, offers[start : start + limit])),
            **self._about(offers),
            "next": str(Token(offers.as_of, offers.pin, start + limit, question)) if more else None,
        }

    def _offers_of(self, token: Token, asked: Mapping[str, Any]) -> Offers:
        asked = {**asked, "at": None, "as_of": token.at}
        offers = self.catalog.query(**asked)
        if offers.pin == token.versions:
            return offers
        if not token.versions:
            raise UsageError('"page" names no versions. Start again without it.')
        # A provider that the first page lacked stays out of the later pages.
        named = self.catalog.query(**asked, limit=0).sources.keys() if "provider" in asked else None
        asked["provider"] = named and sorted(named & token.versions.keys())
        try:
            offers = self._pinned(tuple(sorted(token.versions.items()))).query(**asked)
        except NotFoundError as error:
            raise UsageError(f"This walk cannot go on: {error} Start again without its page.") from None
        if lacking := [source for source in offers.sources.values() if source.missing]:
            raise StoreError(f"This walk cannot go on for now. {lacking[0].error}")
        return offers

    def offer(self, *, id: str) -> Reply:
        """Return one offer."""
        return record_of(self.catalog.get(id))

    def plan(self, *, limit: int, **asked: Any) -> Reply:
        """Return the quotes for a job."""
        plan = self.catalog.plan(**asked, limit=limit)
        best = plan.best()
        return {
            "quotes": list(map(record_of, plan)),
            "best": record_of(best) if best else None,
            "chance": plan.chance,
            **self._about(plan),
        }

    def _about(self, offers: Offers) -> Reply:
        return {
            "total": offers.total,
            "as_of": offers.as_of,
            "sources": self.sources(offers.sources.values()),
            "explanation": self.public(offers.explain()),
            "notes": offers.notes(),
        }

    def sources(self, sources: Iterable[Source]) -> dict[str, Reply]:
        """Return how each provider took part in an answer."""
        return {
            source.provider: vars(source)
            | {
                "age": None if source.age is None else round(source.age.total_seconds(), 3),
                "error": source.error and self.public(source.error),
            }
            for source in sources
        }

    def prices(self, *, since: str = "30d", until: str = "now", every: str = "1d", **asked: Any) -> Reply:
        """Return the market's prices over time."""
        _check_periods(since, until, every)
        frame = self.catalog.prices(since=since, until=until, every=every, **asked)
        asked.pop("by", None)
        return self._table("prices", frame, "" if len(frame) else self.catalog.gpus(**asked).attrs["explanation"])

    def availability(self, *, since: str = "30d", until: str = "now", every: str = "1d", **asked: Any) -> Reply:
        """Return the stock over time."""
        _check_periods(since, until, "1d" if every.lower().replace("_", "-") in ("hour-of-day", "weekday") else every)
        frame = self.catalog.availability(since=since, until=until, every=every, **asked)
        if len(frame) > MOST_CHANGES:
            raise UsageError(f'That is {len(frame):,} rows, and the limit is {MOST_CHANGES:,}. Give a longer "every".')
        return self._table("availability", frame, frame.attrs["explanation"])

    def _table(self, name: str, frame: Any, explanation: str) -> Reply:
        rows = pa.Table.from_pandas(frame).to_pylist()
        notes = [*frame.attrs["notes"], *(f"{name} is left out. {why}" for name, why in frame.attrs["errors"].items())]
        return {
            name: rows,
            "sources": self.sources(source for source in self.catalog.sources().values() if not source.unpublished),
            "explanation": self.public(explanation),
            "notes": list(map(self.public, notes)),
        }

    def changes(self, *, since: str = "1h", until: str | None = None, **asked: Any) -> Reply:
        """Return the changes since a time or a cursor, and the cursor for the next request.

        The cursor holds its own time, so that the limit on a request's span can be checked.
        """
        token = read_token(since, "since") if is_token(since) else None
        start, end = token.at if token else parse_time(since), min(parse_time(until or "now"), now())
        if end - start > CHANGE_SPAN + timedelta(minutes=1):
            raise UsageError(
                f"Changes are served for at most {CHANGE_SPAN.days} days at a time, and that is {spoken(end - start)}. "
                'Give "until", and go on from the cursor.'
            )
        if start > end + CLOCK_SKEW:
            raise UsageError('"since" is later than "until", or than now.')
        first: Point = start
        gaps = {}
        if token:
            # A provider that the cursor lacks is fed from its beginning, but no further back than the limit.
            earlier = {}
            with suppress(NotPublishedError, UnknownNameError):  # The providers may have been removed.
                earlier = self.catalog.changes(end - CHANGE_SPAN, end - CHANGE_SPAN, **asked).cursor
            first = earlier | token.versions
            for name in earlier.keys() - token.versions.keys():
                gaps[name] = f"The cursor lacks {name}, and its older changes are left out. Ask for its offers."
        changes = self.catalog.changes(first, end if until else None, **asked)
        table, too_large = _without_largest_polls(changes.to_arrow())
        if len(table) > MOST_CHANGES:
            raise UsageError(
                f'That is {len(table):,} changes, and the limit is {MOST_CHANGES:,}. Give "until", or a filter.'
            )
        return {
            "changes": table.select(CHANGE_FIELDS).to_pylist(),
            "cursor": str(Token(end, changes.cursor)),
            "errors": {name: self.public(error) for name, error in changes.errors.items()},
            "gaps": gaps | changes.gaps | too_large,
            "removed": changes.removed,
        }


def _check_periods(since: str, until: str, every: str) -> None:
    span, period = min(parse_time(until), now()) - parse_time(since), parse_duration(every)
    if span > PRICE_SPAN + timedelta(minutes=1) or (period and span // period > MOST_PERIODS):
        raise UsageError(
            f"The past is served for at most {PRICE_SPAN.days} days and {MOST_PERIODS:,} periods. "
            'Give a later "since", or a longer "every".'
        )


def _without_largest_polls(changes: pa.Table) -> tuple[pa.Table, dict[str, str]]:
    """Drop any poll that passes the limit by itself.

    `until` cannot split a poll, so such a poll would stop a feed for good.
    """
    if len(changes) <= MOST_CHANGES:
        return changes, {}
    gaps = {}
    for poll in changes.group_by(["provider", "version"]).aggregate([([], "count_all")]).to_pylist():
        if poll["count_all"] > MOST_CHANGES:
            changes = changes.filter(
                (pc.field("provider") != poll["provider"]) | (pc.field("version") != poll["version"])
            )
            gaps[poll["provider"]] = (
                f"The {poll['count_all']:,} changes of {poll['provider']}'s version {poll['version']} are past the "
                "limit, and are left out. Ask for its offers, or give a filter."
            )
    return changes, gaps
