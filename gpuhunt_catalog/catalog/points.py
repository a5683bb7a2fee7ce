"""A point in the history, as callers name one: a time, a version, or a version for each provider."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta

from ..model.errors import NotFoundError, UsageError
from ..model.times import parse_time
from .shelves import Shelf
from .snapshot import Holding

Point = str | int | datetime | timedelta | Mapping[str, str]
Resolved = datetime | Mapping[str, str]

_VERSION = re.compile(r"\d{8,}-\d{8}T\d{6}Z-[0-9a-f]+")
_SEQUENCE = re.compile(r"\d{1,7}")


def is_version(text: str) -> bool:
    return bool(_VERSION.fullmatch(text) or _SEQUENCE.fullmatch(text))


def resolve(point: Point, shelves: list[Shelf]) -> Resolved:
    """A lone version stands for the time of its poll, so that it means something to the other providers too."""
    if isinstance(point, Mapping):
        return point
    if isinstance(point, datetime | timedelta):
        return parse_time(point)
    text = str(point).strip()
    if not is_version(text):
        return parse_time(text)
    if text.isdecimal() and len(shelves) != 1:
        raise UsageError(f'Each provider numbers its own versions, so "{text}" needs one --provider.')
    error = NotFoundError(f'No provider has a version "{text}". `catalog versions` lists them.')
    for shelf in (shelf for shelf in shelves if shelf.holding):
        try:
            return shelf.consult(lambda holding: holding.history.find(text)).observed_at
        except NotFoundError as missing:
            error = missing if len(shelves) == 1 else error
    raise error


def sequence_at(point: Resolved, holding: Holding) -> int:
    """0 before the provider's first version, and never past the version held."""
    if isinstance(point, datetime):
        poll = holding.history.at(point)
    else:
        version = point.get(holding.snapshot.provider)
        poll = holding.history.find(str(version)) if version else None
    return min(poll.sequence if poll else 0, holding.snapshot.sequence)
