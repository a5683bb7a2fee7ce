"""This module keeps a reader's cache of a remote store on disk."""

import hashlib
import json
import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ..model.errors import StoreError
from .blobs.base import Blob, Blobs
from .blobs.directory import DirectoryBlobs
from .documents import File, Index, Manifest, Status, decode, encode
from .history import History
from .store import INDEX, ROOT, Head, Store, intact, key_of

_SPARED_SECONDS = 3600  # Another process may still be reading an older version.
_ENDPOINT_VARIABLES = {
    "s3": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
    "gs": ("GOOGLE_BASE_URL",),
    "az": ("AZURE_STORAGE_CONNECTION_STRING", "AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"),
}
_HEADS: dict[tuple[str, ...], str] = {
    ("gpu",): "latest.json",
    ("cpu",): "latest.cpu.json",
    ("cpu", "gpu"): "latest.all.json",
    ("pinned",): "latest.pinned.json",
}


class CachedStore(Store):
    """This store keeps a copy on disk of each file that it reads, so that it can answer offline.

    A head is cached only by `remember`, once its offers have been read. If the cache cannot be read or written, the
    file is fetched again.
    """

    def __init__(self, blobs: Blobs, directory: Path, *, offline: bool, head: Head | None = None) -> None:
        super().__init__(blobs)
        # One bucket name may mean different buckets at different endpoints.
        variables = _ENDPOINT_VARIABLES.get(blobs.url.partition(":")[0], ())
        identity = blobs.url + next(filter(None, map(os.environ.get, variables)), "")
        self._directory = directory / hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._files = DirectoryBlobs(self._directory)
        self.offline = offline
        self._head = head

    def without_network(self, head: Head | None = None) -> "CachedStore":
        """Return a store that reads only the cache. With `head`, the store stays at that version."""
        return CachedStore(self.blobs, self._directory.parent, offline=True, head=head)

    def index(self) -> Index | None:
        seen, cached = self._seen, self._cached(INDEX)
        if self.offline and cached is None:
            raise self.lacks("list of providers")
        blob = cached if self.offline else self.document(INDEX, cached=cached)
        if blob is None:
            found = self.index_of_folders()
            blob = Blob(encode(found), "") if found else None
        index = self._same_store(decode(Index, blob.data, f"{self.url}/{INDEX}") if blob else None, seen)
        if blob and index and self._keep(INDEX, blob):
            with suppress(StoreError):
                dropped = set(self._files.folders(ROOT)) - set(index.providers)
                self._files.delete(key_of(provider, name) for provider in dropped for name in _HEADS.values())
        return index

    def status(self, provider: str) -> Status:
        return Status() if self.offline else super().status(provider)

    def head(self, provider: str, cached: Blob | None = None) -> Head | None:
        if self.offline:
            if not (kept := [self._head] if self._head else self.kept_heads(provider)):
                raise self.lacks(f"catalog of {provider}")
            return kept[0]
        known = cached or next((head.blob for head in self.kept_heads(provider)), None)
        head = super().head(provider, known)
        if head and head.blob != known:
            self._forget_undone_heads(head.manifest)
        return head

    def _forget_undone_heads(self, current: Manifest) -> None:
        """Delete the cached heads that are not ancestors of the store's head, as after a restore from a backup."""
        history = History(self, current)
        for name in _HEADS.values():
            key = key_of(current.provider, name)
            with suppress(StoreError):
                blob = self._cached(key)
                if blob and not history.has(self.manifest_in(blob, current.provider, key).version):
                    self._files.delete([key])

    def kept_heads(self, provider: str) -> list[Head]:
        """Return a provider's cached heads, the latest first."""
        heads = []
        for blob in {self._cached(key_of(provider, name)) for name in _HEADS.values()}:
            with suppress(StoreError):
                heads += [Head(self.manifest_in(blob, provider, "latest.json"), blob)] if blob else []
        return sorted(heads, key=lambda head: head.manifest.poll.published_at, reverse=True)

    def remember(self, head: Head, kinds: Collection[str], *, pinned: bool) -> None:
        """Cache a head whose files of offers have been read, and delete the cached files that no cached head needs.

        A head is kept for each set of `kinds`, because a later query may read only the GPU offers of a later head.
        """
        provider, name = head.manifest.provider, _HEADS.get(("pinned",) if pinned else tuple(sorted(kinds)))
        if name and self._keep(key_of(provider, name), head.blob):
            needed = {
                key_of(provider, file.path)
                for kept_head in self.kept_heads(provider)
                for file in kept_head.manifest.files()
            }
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
        if self.offline:
            raise StoreError(f"The cache has no intact copy of {key}. Ask once while the store can be reached.")
        data = super().read_file(provider, file)
        with suppress(StoreError):
            self._files.write(key, data)
        return data

    def fetch_missing(self, manifest: Manifest) -> None:
        """Cache every file of this version and of its history."""
        held = self._files.list(key_of(manifest.provider, ""))
        for file in manifest.files():
            if key_of(manifest.provider, file.path) not in held and not manifest.is_lost(file):
                self.read_file(manifest.provider, file)

    def lacks(self, what: str) -> StoreError:
        """Return the error for something that is not in the cache."""
        return StoreError(f"The cache has no {what} from {self.url}. Ask once while the store can be reached.")

    def _cached(self, key: str) -> Blob | None:
        with suppress(StoreError, ValueError, TypeError, AttributeError):
            if stored := self._files.read(key):
                digest, etag, text = json.loads(stored.data)
                if hashlib.sha256(text.encode()).hexdigest() == digest:
                    return Blob(text.encode(), etag)
        return None

    def _keep(self, key: str, blob: Blob) -> bool:
        """Write an object to the cache, and return whether the object was new."""
        if blob == self._cached(key):
            return False
        with suppress(StoreError):
            entry = [hashlib.sha256(blob.data).hexdigest(), blob.etag, blob.data.decode()]
            self._files.write(key, json.dumps(entry).encode())
        return True
