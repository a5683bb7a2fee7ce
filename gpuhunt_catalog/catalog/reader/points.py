"""This module reads a point in the history, which is a time, one version, or a version for each provider."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta

from ...model.errors import NotFoundError, UsageError
from ...model.times import EPOCH, parse_time
from ...model.versions import VERSION_NAME, PollRecord, time_of
from ...store.history import History
from .loader import Loaded, Loader
from .snapshot import Published

Point = str | int | datetime | timedelta | Mapping[str, str]
Resolved = datetime | Mapping[str, str]

_SEQUENCE = re.compile(r"\d{1,7}")


def is_version(text: str) -> bool:
    """Return whether a text is the name or the number of a version."""
    return bool(VERSION_NAME.fullmatch(text) or _SEQUENCE.fullmatch(text))


def resolve(point: Point, loader: Loader, providers: list[Loaded], *, resuming: bool = False) -> Resolved:
    """Return a point as a time, or as a version for each provider.

    A single version becomes the time of its poll, so that it applies to the other providers too.
    """
    if isinstance(point, Mapping):
        return point
    if isinstance(point, datetime | timedelta):
        return parse_time(point)
    text = str(point).strip()
    if not is_version(text):
        return parse_time(text)
    if text.isdecimal() and len(providers) != 1:
        raise UsageError(f'Each provider numbers its own versions, so "{text}" needs one --provider.')
    error = NotFoundError(f'No provider has a version "{text}". `catalog versions` lists them.')
    for loaded in providers:
        if loaded.published:
            try:
                poll = loader.consult(loaded, lambda published: _find_lone(published.history, text, resuming))
                return poll.observed_at if poll else EPOCH
            except NotFoundError as missing:
                error = missing if len(providers) == 1 else error
    raise error


def sequence_at(point: Resolved, published: Published, *, resuming: bool = False) -> int:
    """Return the sequence number of the version that a provider had at a point.

    The number is 0 before the provider's first version, and is never past the version that is loaded.
    """
    if isinstance(point, datetime):
        poll = published.history.at(point)
    else:
        version = point.get(published.snapshot.provider)
        if not version or (resuming and of_removed_history(published.history, str(version))):
            return 0
        poll = _find(published.history, str(version), resuming)
    return min(poll.sequence if poll else 0, published.snapshot.sequence)


def _find_lone(history: History, version: str, resuming: bool) -> PollRecord | None:
    """Find a version that was given without its provider.

    An unknown name raises, since it may be another provider's.
    """
    return _find(history, version, resuming and history.withdrawn_after(version) is not None)


def _find(history: History, version: str, resuming: bool) -> PollRecord | None:
    """Return a version's poll record.

    With `resuming`, a version that was withdrawn gives the last good version before it, or None if there is none.
    """
    try:
        return history.find(version)
    except NotFoundError:
        if not resuming:
            raise
        if (good := history.withdrawn_after(version)) is not None:
            return history.find(str(good)) if good else None
        if not VERSION_NAME.fullmatch(version):
            raise
        return history.at(time_of(version))  # The store was restored from a backup that is older than the version.


def of_removed_history(history: History, version: str) -> bool:
    """Return whether a version dates from before its provider was removed and began again."""
    if not VERSION_NAME.fullmatch(version) or history.has(version):
        return False
    return history.withdrawn_after(version) is None and time_of(version) < history.polls(0, 1)[0].published_at
