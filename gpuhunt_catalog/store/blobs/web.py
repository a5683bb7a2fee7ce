"""This module reads blobs over plain HTTP."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any, NoReturn

import httpx

from ...model.errors import StoreError, UsageError
from ...model.redaction import without_secrets
from ...threads import PerProcess
from .base import Blob, check_size
from .deadline import in_time, time_left, too_slow


class WebBlobs:
    """This implements `Blobs` over HTTP, and refuses to write or list."""

    remote = True

    def __init__(self, url: str, timeout: float) -> None:
        self._date = ""
        self.url = without_secrets(url, {}).rstrip("/")
        try:
            self._client = PerProcess(lambda: httpx.Client(base_url=url, timeout=timeout, follow_redirects=True))
        except httpx.InvalidURL as error:
            raise UsageError(f"{self.url} is not a URL: {error}") from None

    def read(self, key: str, cached: Blob | None = None) -> Blob | None:
        give_up = time.monotonic() + time_left()
        return in_time(self.url, key, lambda: self._read(key, cached, give_up))

    def _read(self, key: str, cached: Blob | None, give_up: float) -> Blob | None:
        # If-Modified-Since is not used, because it cannot tell apart two heads that were written in one second.
        headers = {"If-None-Match": cached.etag} if cached and cached.etag else {}
        return self._get(key, key, headers, cached, give_up)

    def _get(
        self,
        key: str,
        address: str,
        headers: dict[str, str],
        cached: Blob | None,
        give_up: float,
        absent: Sequence[int] = (404,),
    ) -> Blob | None:
        try:
            with self._client.get().stream("GET", address, headers=headers) as reply:
                self._date = reply.headers.get("date", "")
                if reply.status_code == 304 and cached:
                    return cached
                if reply.status_code in absent:
                    return None
                if reply.status_code != 200:
                    raise StoreError(f"Cannot read {self.url}/{key}: HTTP {reply.status_code}")
                data = bytearray()
                for chunk in reply.iter_bytes():
                    data += chunk
                    check_size(self.url, key, len(data))
                    if time.monotonic() > give_up + 1:  # Nobody is waiting any more.
                        raise too_slow(self.url, key)
                return Blob(bytes(data), reply.headers.get("etag", ""))
        except httpx.HTTPError as error:
            raise StoreError(f"Cannot read {self.url}/{key}: {error or type(error).__name__}") from None

    def folders(self, prefix: str) -> Sequence[str]:
        return []

    def clock(self) -> datetime | None:
        with suppress(ValueError):
            return parsedate_to_datetime(self._date)
        return None

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise StoreError(f"{self.url} can only be read. {self._way_to_write()}")

    check_writes = write = swap = list = delete = _refuse

    def _way_to_write(self) -> str:
        return "To write, name a directory or a bucket."
