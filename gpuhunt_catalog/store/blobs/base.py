"""This module defines the operations that a store needs from any kind of storage."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Protocol

from msgspec import Struct

from ...model.errors import StoreError

TIMEOUT = 10.0  # Seconds, to connect and for each read.
_MAX_OBJECT_BYTES = 2 << 30
_MAX_DOCUMENT_BYTES = 32 << 20


class ConflictError(StoreError):
    """Another writer replaced the object first, so the object must be read again."""


class TooLargeError(StoreError):
    """An object is larger than the limit for its kind."""


def check_size(url: str, key: str, size: int) -> None:
    """Raise if an object is too large to read."""
    limit = _MAX_DOCUMENT_BYTES if key.endswith(".json") else _MAX_OBJECT_BYTES
    if size > limit:
        raise TooLargeError(f"{url}/{key} is larger than the limit of {limit >> 20:,} MB.")


def http_attributes(key: str) -> dict[str, str]:
    """Return the headers that a bucket serves an object with. A cache in front of it must not hold on to a head."""
    from mimetypes import guess_type

    return {
        "Content-Type": guess_type(key)[0] or "application/octet-stream",
        "Cache-Control": "max-age=31536000, immutable"
        if key.startswith("v2/") and key.endswith(".parquet")
        else "no-cache",
    }


class Blob(Struct, frozen=True):
    """A blob is an object's bytes, with the tag that identifies this version of the object."""

    data: bytes
    etag: str


class Blobs(Protocol):
    """This protocol is one kind of storage. Every failure is a StoreError, and a missing bucket is a failure."""

    url: str  # This is the address without any login, for messages.
    remote: bool

    def read(self, key: str, cached: Blob | None = None) -> Blob | None:
        """Return an object, or None if it is missing. With `cached`, return that same blob if it is still current."""

    def write(self, key: str, data: bytes) -> None:
        """Write an object, either whole or not at all."""

    def swap(self, key: str, data: bytes, etag: str | None) -> None:
        """Write only if the object still has this etag (None: is still absent), or raise ConflictError."""

    def list(self, prefix: str) -> dict[str, datetime]:
        """Return the keys under a folder, each with the time at which it was written."""

    def folders(self, prefix: str) -> Sequence[str]:
        """Return the names of the folders directly under a folder.

        The list is empty if the storage cannot be listed.
        """

    def delete(self, keys: Iterable[str]) -> None:
        """Delete these objects, and ignore any that are missing."""

    def check_writes(self) -> str:
        """Check that writing works, and return words on how writes are made safe, such as "under a lock"."""

    def clock(self) -> datetime | None:
        """Return the time by the storage's own clock, if the storage tells it."""
