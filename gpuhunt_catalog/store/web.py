"""Blobs behind plain HTTP, which can only be read."""

from collections.abc import Iterable
from datetime import datetime
from typing import NoReturn

import httpx

from ..model.errors import StoreError, UsageError
from ..model.redaction import without_secrets
from .blobs import MAX_OBJECT_BYTES, Blob


class WebBlobs:
    remote = True

    def __init__(self, url: str, timeout: float) -> None:
        self.url = without_secrets(url, {}).rstrip("/")
        try:
            self._client = httpx.Client(base_url=url, timeout=timeout, follow_redirects=True)
        except httpx.InvalidURL as error:
            raise UsageError(f"{self.url} is not a URL: {error}") from None

    def read(self, key: str, cached: Blob | None = None) -> Blob | None:
        # Not If-Modified-Since, which cannot tell two heads of one second apart.
        headers = {"If-None-Match": cached.etag} if cached and cached.etag else {}
        try:
            with self._client.stream("GET", key, headers=headers) as reply:
                if reply.status_code == 304 and headers:
                    return cached
                if reply.status_code == 404:
                    return None
                if reply.status_code != 200:
                    raise StoreError(f"Cannot read {self.url}/{key}: HTTP {reply.status_code}")
                data = bytearray()
                for chunk in reply.iter_bytes():
                    data += chunk
                    if len(data) > MAX_OBJECT_BYTES:
                        raise StoreError(f"{self.url}/{key} is larger than {MAX_OBJECT_BYTES >> 30} GB.")
                return Blob(bytes(data), reply.headers.get("etag", ""))
        except httpx.HTTPError as error:
            raise StoreError(f"Cannot read {self.url}/{key}: {error or type(error).__name__}") from None

    def write(self, key: str, data: bytes) -> None:
        self._refuse()

    def swap(self, key: str, data: bytes, etag: str | None) -> None:
        self._refuse()

    def list(self, prefix: str) -> dict[str, datetime]:
        self._refuse()

    def delete(self, keys: Iterable[str]) -> None:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise StoreError(f"{self.url} can only be read. To write, name a directory or s3://bucket/prefix.")
