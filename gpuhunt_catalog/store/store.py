"""The layout of a store: which key holds what, and the checks made on reading it."""

import hashlib
import random
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa

from ..model.errors import StoreError, UsageError
from ..model.schema import FORMAT, OFFERS, empty
from ..settings import Settings, data_path
from .blobs import TIMEOUT, Blob, Blobs, ConflictError, open_blobs
from .documents import File, Index, Manifest, Status, decode, encode
from .parquet import from_parquet, to_parquet

D = TypeVar("D", Status, Index)

ROOT = f"v{FORMAT}"
INDEX = f"{ROOT}/index.json"
RACES = 40  # How often a writer tries again after losing a swap.
_PROVIDER_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


class DamagedError(StoreError):
    """A file is not what its manifest says."""


class PrunedError(DamagedError):
    """A file that a manifest names is gone. If the manifest is not the head, read the head again."""


@dataclass(frozen=True)
class Head:
    manifest: Manifest
    blob: Blob


def key_of(provider: str, path: str) -> str:
    if not _PROVIDER_NAME.fullmatch(provider):
        raise UsageError(f'"{provider}" cannot name a provider. Use up to 40 of a-z, 0-9, "-" and "_".')
    return f"{ROOT}/{provider}/{path}"


def no_catalog(url: str) -> str:
    demo = data_path("demo")
    sample = (
        f"For the demo's sample data, add --store {demo}" if demo.exists() else "`catalog demo` makes a sample one."
    )
    return f"There is no catalog at {url}. Run `catalog collect` to make one. {sample}"


def back_off(attempt: int) -> None:
    time.sleep(random.uniform(0, min(0.02 * 2**attempt, 1)))


class Store:
    def __init__(self, blobs: Blobs) -> None:
        self.blobs = blobs
        self.url = blobs.url

    @classmethod
    def open(cls, settings: Settings, timeout: float = TIMEOUT) -> "Store":
        return cls(open_blobs(settings.store, settings.s3, timeout))

    def index(self) -> Index | None:
        blob = self.blobs.read(INDEX)
        return decode(Index, blob.data, f"{self.url}/{INDEX}") if blob else None

    def status(self, provider: str) -> Status:
        key = key_of(provider, "status.json")
        blob = self.blobs.read(key)
        return decode(Status, blob.data, f"{self.url}/{key}") if blob else Status()

    def head(self, provider: str, cached: Blob | None = None) -> Head | None:
        """None only if the provider has never been published."""
        key = key_of(provider, "latest.json")
        blob = self.blobs.read(key, cached)
        if blob is None:
            if not (version := self.status(provider).version):
                return None
            blob = self.blobs.read(key)  # Its first version may have come out between the two reads.
            if blob is None:
                raise StoreError(
                    f"{self.url}/{key} is missing, though version {version} was published. "
                    f"Copy to it versions/{version}.json, or the last version that descends from that."
                )
        return Head(decode(Manifest, blob.data, f"{self.url}/{key}"), blob)

    def head_to_write_on(self, provider: str) -> Head | None:
        """The head, unless it has gone backwards: a commit would fork the history, and `prune` delete the rest."""
        published, head = self.status(provider).version, self.head(provider)
        if published and head and published[:8] > head.manifest.version[:8]:
            raise StoreError(
                f"The head of {provider} is older than version {published}, which was published. "
                f"Copy versions/{published}.json to latest.json or, to give that version up, delete status.json."
            )
        return head

    def version(self, provider: str, version: str) -> Manifest | None:
        key = key_of(provider, f"versions/{version}.json")
        blob = self.blobs.read(key)
        return decode(Manifest, blob.data, f"{self.url}/{key}") if blob else None

    def read_file(self, provider: str, file: File) -> bytes:
        key = key_of(provider, file.path)
        blob = self.blobs.read(key)
        if blob is None:
            raise PrunedError(f"{self.url}/{key} is missing.")
        if not intact(blob.data, file):
            how = "truncated" if len(blob.data) < file.size else "altered"
            raise DamagedError(f"{self.url}/{key} is {how}: it does not match the hash in the manifest.")
        return blob.data

    def read_table(self, provider: str, file: File, schema: pa.Schema, ids: Sequence[str] | None = None) -> pa.Table:
        return from_parquet(self.read_file(provider, file), schema, ids=ids)

    def offers(self, manifest: Manifest) -> pa.Table:
        tables = [self.read_table(manifest.provider, file, OFFERS) for file in manifest.offers.values()]
        offers = pa.concat_tables([empty(OFFERS), *tables])
        if len(offers) < manifest.poll.offers:
            raise StoreError(
                f"The head of {manifest.provider} was altered: its files hold fewer offers than it counts."
            )
        return offers

    def write_table(self, provider: str, folder: str, version: str, table: pa.Table) -> File:
        data = to_parquet(table, history=folder.startswith("history"))
        digest = hashlib.sha256(data).hexdigest()
        file = File(f"{folder}/{version}-{digest[:12]}.parquet", digest, len(data), len(table))
        self.blobs.write(key_of(provider, file.path), data)
        return file

    def publish(self, manifest: Manifest, parent: Head | None) -> None:
        """The head comes last, so that whatever it names already exists."""
        data = encode(manifest)
        self.blobs.write(key_of(manifest.provider, f"versions/{manifest.version}.json"), data)
        self.blobs.swap(key_of(manifest.provider, "latest.json"), data, parent.blob.etag if parent else None)

    def enrol(self, provider: str, *, sample: bool) -> None:
        """Make sure that the index has the provider, and that sample and real data never share a store."""

        def add(index: Index | None) -> Index:
            self.check_kind(index, sample=sample)
            return Index(tuple(sorted({provider, *(index.providers if index else ())})), sample)

        key_of(provider, "")
        self._update(INDEX, Index, add)

    def check_kind(self, index: Index | None, *, sample: bool) -> None:
        if index and index.sample and not sample:
            raise StoreError(f"{self.url} holds the demo's sample data and takes no real data. Name another --store.")
        if index and sample and not index.sample:
            raise StoreError(f"{self.url} holds real data and takes no sample data. Name another --store.")

    def update_status(self, provider: str, change: Callable[[Status], Status]) -> None:
        self._update(key_of(provider, "status.json"), Status, lambda status: change(status or Status()))

    def _update(self, key: str, kind: type[D], change: Callable[[D | None], D]) -> None:
        for attempt in range(RACES):
            blob = self.blobs.read(key)
            old = decode(kind, blob.data, f"{self.url}/{key}") if blob else None
            new = change(old)
            if new == old:
                return None
            try:
                return self.blobs.swap(key, encode(new), blob.etag if blob else None)
            except ConflictError:
                back_off(attempt)
        raise StoreError(f"Cannot write {self.url}/{key}: other writers won {RACES} times in a row.")


def intact(data: bytes, file: File) -> bool:
    return len(data) == file.size and hashlib.sha256(data).hexdigest() == file.sha256
