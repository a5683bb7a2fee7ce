"""A reader's disk cache of a remote store."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path

from ..model.errors import StoreError
from .blobs import Blob, Blobs
from .directory import DirectoryBlobs
from .documents import File, Index, Manifest, decode
from .store import INDEX, Head, Store, intact, key_of

_SPARED_SECONDS = 3600  # Another process may still be reading an older version.


class CachedStore(Store):
    """Files are kept as they are read. A head is kept only by `remember`, once its offers have been read.

    The cache is a convenience: what cannot be read from it or written to it is fetched again.
    """

    def __init__(self, blobs: Blobs, directory: Path, *, offline: bool) -> None:
        super().__init__(blobs)
        # One bucket name may mean different buckets at different endpoints.
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")
        identity = blobs.url + (endpoint if blobs.url.startswith("s3:") else "")
        self._directory = directory / hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._files = DirectoryBlobs(self._directory)
        self._offline = offline

    def without_network(self) -> "CachedStore":
        return CachedStore(self.blobs, self._directory.parent, offline=True)

    def index(self) -> Index | None:
        cached = self._cached(INDEX)
        blob = self._required(cached, "list of providers") if self._offline else self.blobs.read(INDEX, cached)
        if blob is None:
            return None
        index = decode(Index, blob.data, f"{self.url}/{INDEX}")
        self._keep(INDEX, blob)
        return index

    def head(self, provider: str, cached: Blob | None = None) -> Head | None:
        key = key_of(provider, "latest.json")
        cached = cached or self._cached(key)
        if not self._offline:
            return super().head(provider, cached)
        blob = self._required(cached, f"catalog of {provider}")
        return Head(decode(Manifest, blob.data, f"the cached {key}"), blob)

    def remember(self, head: Head) -> None:
        provider = head.manifest.provider
        if self._keep(key_of(provider, "latest.json"), head.blob):
            needed = {key_of(provider, file.path) for file in head.manifest.files()}
            with suppress(StoreError):
                self._files.delete(
                    key
                    for key, written in self._files.list(key_of(provider, "")).items()
                    if key not in needed and key.endswith((".parquet", ".tmp"))
                    if written.timestamp() < time.time() - _SPARED_SECONDS
                )

    def read_file(self, provider: str, file: File) -> bytes:
        key = key_of(provider, file.path)
        with suppress(StoreError):
            if (blob := self._files.read(key)) and intact(blob.data, file):
                return blob.data
        if self._offline:
            raise StoreError(f"The cache has no intact copy of {key}. Ask once while the store can be reached.")
        data = super().read_file(provider, file)
        with suppress(StoreError):
            self._files.write(key, data)
        return data

    def _required(self, blob: Blob | None, what: str) -> Blob:
        if blob is None:
            raise StoreError(f"The cache has no {what} from {self.url}. Ask once while the store can be reached.")
        return blob

    def _cached(self, key: str) -> Blob | None:
        with suppress(StoreError, ValueError, TypeError, AttributeError):
            if stored := self._files.read(key):
                digest, etag, text = json.loads(stored.data)
                if hashlib.sha256(text.encode()).hexdigest() == digest:
                    return Blob(text.encode(), etag)
        return None

    def _keep(self, key: str, blob: Blob) -> bool:
        """Whether it was new."""
        if blob == self._cached(key):
            return False
        with suppress(StoreError):
            entry = [hashlib.sha256(blob.data).hexdigest(), blob.etag, blob.data.decode()]
            self._files.write(key, json.dumps(entry).encode())
        return True
