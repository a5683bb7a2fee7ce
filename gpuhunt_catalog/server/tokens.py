"""This module encodes a client's position in a list of pages or in a feed, so that any replica can continue there."""

import base64
import json
from dataclasses import dataclass
from datetime import datetime

from ..model.errors import UsageError
from ..model.times import from_ms, to_ms
from ..model.versions import VERSION_NAME

_MARK = "c1."  # No time begins with this mark, so a token cannot be taken for a time.


@dataclass(frozen=True)
class Token:
    """A token holds a time, each provider's version and a position."""

    at: datetime
    versions: dict[str, str]
    offset: int = 0
    question: int = 0  # This is a checksum of the first page's parameters.

    def __str__(self) -> str:
        text = json.dumps([to_ms(self.at), self.versions, self.offset, self.question], separators=(",", ":"))
        return _MARK + base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def is_token(text: str) -> bool:
    """Return whether a text has the form of a token."""
    return text.startswith(_MARK)


def read_token(text: str, name: str) -> Token:
    """Decode a token, and refuse one that this server did not give."""
    try:
        at, versions, offset, question = json.loads(base64.urlsafe_b64decode(text.removeprefix(_MARK) + "=="))
        if type(offset) is int and offset >= 0 and all(map(VERSION_NAME.fullmatch, versions.values())):
            return Token(from_ms(at), versions, offset, question)
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        pass
    raise UsageError(f'"{name}" is not a value that this server gave. Pass it on unchanged, or start again without it.')
