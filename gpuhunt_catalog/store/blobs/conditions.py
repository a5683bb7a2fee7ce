"""This module finds out how an S3 server takes conditional writes, because services that speak S3 differ."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from ...model.errors import StoreError
from .base import Blobs

# How an ETag must be sent. Ceph, and so DigitalOcean Spaces, refuses one that has its quotes.
EtagForm = Literal["quoted", "bare"]
OPT_OUT = "If only one publisher ever runs, set unconditional_writes = true under [s3] in the configuration."


def in_form(etag: str, form: EtagForm) -> str:
    """Return an ETag with or without its quotes, as the server wants it."""
    return etag.strip('"') if form == "bare" else etag


def probe(blobs: Blobs, put_if: Callable[[str, bytes, str | None], bool]) -> EtagForm:
    """Check that a server honours conditional writes, and return the form in which it wants an ETag.

    The check makes writes that must succeed and writes that must be refused. If either kind misbehaved, two publishers
    could overwrite each other's versions.
    """
    # Each probe has a key of its own, since R2 takes only one write a second to a key.
    key = f"v2/.conditions-{os.urandom(6).hex()}"
    try:
        put_if(key, b"1", None)
        written = blobs.read(key)
        forms: tuple[EtagForm, ...] = ("quoted", "bare")
        for form in forms:
            if written and put_if(key, b"2", in_form(written.etag, form)):
                # The object has changed since, so its old ETag is now as wrong as its absence.
                if put_if(key, b"3", in_form(written.etag, form)) or put_if(key, b"4", None):
                    raise StoreError(
                        f"{blobs.url} ignores conditional writes, so two publishers could overwrite each other. "
                        + OPT_OUT
                    )
                return form
        raise StoreError(f"{blobs.url} refuses a conditional write even when its condition holds. {OPT_OUT}")
    finally:
        with suppress(StoreError):
            blobs.delete([key])
