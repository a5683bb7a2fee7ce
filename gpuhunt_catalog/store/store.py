"""This module defines which key of a store holds what, and checks what is read."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

import pyarrow as pa
from msgspec import Struct

from ..model.errors import StoreError, UsageError
from ..model.release import VERSION
from ..model.schema import FORMAT, OFFERS, WRITER, empty
from ..model.versions import VERSION_NAME, sequence_of
from ..settings import Settings, data_path
from .blobs.base import TIMEOUT, Blob, Blobs, ConflictError, TooLargeError
from .blobs.open import open_blobs
from .blobs.swaps import update
from .documents import DamagedError, File, Index, Manifest, Status, decode, encode
from .parquet import RangedFile, coded_from_parquet, from_parquet, to_parquet

D = TypeVar("D", Status, Index)
H = TypeVar("H", bound="Head | None")
T = TypeVar("T")

ROOT = f"v{FORMAT}"
INDEX = f"{ROOT}/index.json"
# The key of a manifest or a table. The groups are the name of the version that wrote it, and its sequence.
VERSIONED_KEY = re.compile(r"/((\d{8,})-\d{8}T\d{6}Z-[0-9a-f]{6})(?:-[0-9a-f]{12}\.parquet|\.json)$")
_PROVIDER_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


class NewerWriterError(StoreError):
    """A later release wrote the provider's head, so this release may read the provider but must not write to it."""


class StoreGoneError(StoreError):
    """A store that this process has read is no longer in its place, as when a disk is unmounted."""

    @classmethod
    def at(cls, url: str) -> "StoreGoneError":
        """Return the error for the store at this address."""
        return cls(f"The catalog at {url} has vanished. Mount it again, or restart to begin a new catalog there.")


class PrunedError(DamagedError):
    """A file that a manifest names is gone. If the manifest is not the head, read the head again."""


class Head(Struct, frozen=True):
    """A head is a provider's latest manifest, with the blob that a swap must replace."""

    manifest: Manifest
    blob: Blob


def key_of(provider: str, path: str) -> str:
    """Return the key of a path in a provider's folder."""
    if not _PROVIDER_NAME.fullmatch(provider):
        raise UsageError(f'"{provider}" cannot name a provider. Use up to 40 of a-z, 0-9, "-" and "_".')
    return f"{ROOT}/{provider}/{path}"


def no_catalog(url: str) -> str:
    """Return the message for an address that holds no catalog."""
    demo = data_path("demo")
    sample = (
        f"For the demo's sample data, add --store {demo}" if demo.exists() else "`catalog demo` makes a sample one."
    )
    return f"There is no catalog at {url}. Run `catalog collect` to make one. {sample}"


def despite_pruning(read_head: Callable[[], H], work: Callable[[H], T]) -> T:
    """Return what `work` makes of the head. If a publisher replaces and prunes that head meanwhile, start again."""
    seen = None
    while True:
        head = read_head()
        try:
            return work(head)
        except PrunedError:
            if head is None or head.manifest.version == seen:
                raise
            seen = head.manifest.version


def check_writer(manifest: Manifest) -> None:
    """Raise if a newer release wrote this manifest, because this release would lose that release's columns."""
    if manifest.min_writer > WRITER:
        raise NewerWriterError(
            f"{manifest.provider} was written by a later release than {VERSION}, and this one would lose what that "
            "added. Upgrade gpuhunt-catalog."
        )


class Store:
    """A store reads and writes the documents and tables of format v2, on any kind of storage."""

    def __init__(self, blobs: Blobs) -> None:
        self.blobs = blobs
        self.url = blobs.url
        self._seen: frozenset[str] = frozenset()  # The providers in the last index that was read.

    @classmethod
    def open(cls, settings: Settings, timeout: float = TIMEOUT) -> "Store":
        """Open the store that the settings name."""
        return cls(open_blobs(settings.store, settings.s3, timeout, settings.api_root))

    def index(self) -> Index | None:
        """Return the list of providers, or None for an empty store. A lost index is read from the folders."""
        seen, blob = self._seen, self.document(INDEX)
        index = decode(Index, blob.data, f"{self.url}/{INDEX}") if blob else self.index_of_folders()
        return self._same_store(index, seen)

    def _same_store(self, index: Index | None, seen: frozenset[str]) -> Index | None:
        """Return the index.

        Raise if it has none of the providers that this process saw before, since the store is then gone.
        """
        if seen and seen.isdisjoint((*index.providers, *index.removed) if index else ()):
            raise StoreGoneError.at(self.url)
        self._seen = frozenset(index.providers if index else ())
        return index

    def index_of_folders(self) -> Index | None:
        """Return an index that is made from the providers' folders, or None if there are none."""
        names = [name for name in self.blobs.folders(ROOT) if _PROVIDER_NAME.fullmatch(name) and self._holds(name)]
        for name in names:
            with suppress(StoreError):
                if head := self.head(name):
                    return Index(tuple(sorted(names)), head.manifest.sample)
        return Index(tuple(sorted(names))) if names else None

    def _holds(self, provider: str) -> bool:
        documents = (self.blobs.read(key_of(provider, name)) for name in ("latest.json", "status.json"))
        try:
            return any(documents) or bool(self._written_sequences(provider))
        except TooLargeError:
            return True

    def document(self, key: str, provider: str | None = None, cached: Blob | None = None) -> Blob | None:
        """Read a JSON document's blob. A document that is too large counts as damaged."""
        try:
            return self.blobs.read(key, cached)
        except TooLargeError as error:
            raise DamagedError(str(error), provider) from None

    def status(self, provider: str) -> Status:
        """Return a provider's status."""
        key = key_of(provider, "status.json")
        blob = self.document(key, provider)
        return decode(Status, blob.data, f"{self.url}/{key}", provider) if blob else Status()

    def head(self, provider: str, cached: Blob | None = None) -> Head | None:
        """Return a provider's head, or None if the provider has never published."""
        key = key_of(provider, "latest.json")
        blob = self.document(key, provider, cached)
        if blob is None:
            if not (version := self.status(provider).version):
                return None
            blob = self.document(key, provider)  # Its first version may have come out between the two reads.
            if blob is None:
                raise DamagedError(f"{self.url}/{key} is missing, though version {version} was published.", provider)
        return Head(self.manifest_in(blob, provider, key), blob)

    def manifest_in(self, blob: Blob, provider: str, key: str) -> Manifest:
        """Decode and check the manifest in a blob."""
        manifest = decode(Manifest, blob.data, f"{self.url}/{key}", provider)
        if manifest.provider != provider:
            raise DamagedError(f"{self.url}/{key} is a manifest of {manifest.provider}, not of {provider}.", provider)
        return manifest

    def true_head(self, provider: str) -> Head | None:
        """Return the head, and raise if it is lost or has gone backwards.

        A commit on such a head would fork the history.
        """
        published, head = self.status(provider).version, self.head(provider)
        if head is None:
            # The status is read after the listing, because a first commit sets `begun` before it writes a table.
            written = self._written_sequences(provider)
            killed_first_commit = written == {1} and self.status(provider).begun
            if written and not killed_first_commit and (head := self.head(provider)) is None:
                raise DamagedError(f"{self.url} has files of {provider}, but its head is missing.", provider)
        behind = head and published and sequence_of(published) > head.manifest.sequence
        # A rollback that withdraws versions may have come between the two reads.
        if behind and self.status(provider).version == published:
            raise DamagedError(
                f"The head of {provider} is older than version {published}, which was published.", provider
            )
        return head

    def head_to_write_on(self, provider: str) -> Head | None:
        """Return the head for a commit to build on. Raise if the head is damaged, or if a later release wrote it."""
        head = self.true_head(provider)
        if head:
            check_writer(head.manifest)
        return head

    def _written_sequences(self, provider: str) -> set[int]:
        keys = self.blobs.list(key_of(provider, "").rstrip("/"))
        return {int(match[2]) for match in map(VERSIONED_KEY.search, keys) if match}

    def kept_versions(self, provider: str) -> list[str]:
        """Return the names of the versions whose manifests `prune` has left, oldest first.

        The list may include a version that lost a race and never became the head.
        """
        listed = self.blobs.list(key_of(provider, "versions"))
        names = {key.rpartition("/")[2].removesuffix(".json"): written for key, written in listed.items()}
        return sorted(filter(VERSION_NAME.fullmatch, names), key=lambda name: (sequence_of(name), names[name], name))

    def version(self, provider: str, version: str) -> Manifest | None:
        """Return a version's manifest, or None if the manifest is gone."""
        key = key_of(provider, f"versions/{version}.json")
        blob = self.document(key, provider)
        return self.manifest_in(blob, provider, key) if blob else None

    def read_file(self, provider: str, file: File) -> bytes:
        """Return a file's bytes, after checking its size and its hash."""
        key = key_of(provider, file.path)
        blob = self.blobs.read(key)
        if blob is None:
            raise PrunedError(f"{self.url}/{key} is missing.", provider)
        if not intact(blob.data, file):
            how = "truncated" if len(blob.data) < file.size else "altered"
            raise DamagedError(f"{self.url}/{key} is {how}: it does not match the hash in the manifest.", provider)
        return blob.data

    def read_table(self, provider: str, file: File, schema: pa.Schema, ids: Sequence[str] | None = None) -> pa.Table:
        """Read a Parquet file as a table. `ids`, which must be sorted, picks rows."""
        return self._parsed(provider, file, lambda data: from_parquet(data, schema, ids=ids))

    def read_coded(self, provider: str, file: File) -> pa.Table:
        """Read a file of offers in the dictionary-coded form that queries use."""
        return self._parsed(provider, file, lambda data: coded_from_parquet(data, OFFERS))

    def read_in_ranges(self, provider: str, file: File, schema: pa.Schema) -> RangedFile:
        """Open a Parquet file whose rows are read a range of ids at a time."""
        return self._parsed(provider, file, lambda data: RangedFile(data, schema))

    def _parsed(self, provider: str, file: File, parse: Callable[[bytes], T]) -> T:
        data = self.read_file(provider, file)
        try:
            return parse(data)
        except (pa.ArrowException, ValueError, OSError) as error:
            raise DamagedError(f"{self.url}/{key_of(provider, file.path)} is damaged: {error}.", provider) from None

    def offers(self, manifest: Manifest) -> pa.Table:
        """Return all the offers of a version as one table."""
        provider = manifest.provider
        offers = pa.concat_tables(
            [empty(OFFERS), *(self.read_table(provider, f, OFFERS) for f in manifest.offers.values())]
        )
        if len(offers) < manifest.poll.offers:
            raise DamagedError(
                f"The head of {provider} was altered: its files hold fewer offers than it counts.", provider
            )
        return offers

    def write_table(self, provider: str, folder: str, version: str, table: pa.Table) -> File:
        """Write a table as a Parquet file of a version, and return the file's description."""
        return self.write_tables(provider, folder, version, [table], table.schema)

    def write_tables(
        self, provider: str, folder: str, version: str, tables: Iterable[pa.Table], schema: pa.Schema
    ) -> File:
        """Write the rows of several tables as one file. The tables need not be in memory at the same time."""
        data, rows = to_parquet(tables, schema, history=folder.startswith("history"))
        digest = hashlib.sha256(data).hexdigest()
        file = File(f"{folder}/{version}-{digest[:12]}.parquet", digest, len(data), rows)
        self.blobs.write(key_of(provider, file.path), data)
        return file

    def publish(self, manifest: Manifest, parent: Head | None) -> None:
        """Write a manifest, and then make it the head.

        The head comes last, so that every file that it names already exists.
        """
        data, head = encode(manifest), key_of(manifest.provider, "latest.json")
        copy = key_of(manifest.provider, f"versions/{manifest.version}.json")
        self.blobs.write(copy, data)
        try:
            self.blobs.swap(head, data, parent.blob.etag if parent else None)
        except ConflictError:
            if self.blobs.read(head) is None:  # The provider was removed, and the copy would pass for its lost head.
                self.blobs.delete([copy])
            raise

    def register_provider(self, provider: str, *, sample: bool) -> None:
        """Add a provider to the index. Raise if that would mix the demo's sample data with real data."""

        def add(index: Index | None) -> Index:
            index = self._same_store(index or self.index_of_folders(), seen)
            self.check_kind(index, sample=sample)
            providers, removed = (index.providers, index.removed) if index else ((), ())
            return Index(tuple(sorted({provider, *providers})), sample, tuple(sorted({*removed} - {provider})))

        key_of(provider, "")
        seen = self._seen
        self.update_index(add)
        self._seen |= {provider}

    def update_index(self, change: Callable[[Index | None], Index]) -> None:
        """Change the index, and try again if another writer changed it first."""
        self._update(INDEX, Index, change)

    def check_kind(self, index: Index | None, *, sample: bool) -> None:
        """Raise if sample data and real data would be mixed in one store."""
        if index and index.sample and not sample:
            raise StoreError(f"{self.url} holds the demo's sample data and takes no real data. Name another --store.")
        if index and sample and not index.sample:
            raise StoreError(f"{self.url} holds real data and takes no sample data. Name another --store.")

    def update_status(self, provider: str, change: Callable[[Status], Status]) -> None:
        """Change a provider's status, and try again if another writer changed it first."""
        self._update(key_of(provider, "status.json"), Status, lambda status: change(status or Status()), provider)

    def _update(self, key: str, kind: type[D], change: Callable[[D | None], D], provider: str | None = None) -> None:
        def changed(blob: Blob | None) -> bytes | None:
            old = decode(kind, blob.data, f"{self.url}/{key}", provider) if blob else None
            new = change(old)
            return None if new == old else encode(new)

        try:
            update(self.blobs, key, changed)
        except TooLargeError as error:
            raise DamagedError(str(error), provider) from None


def intact(data: bytes, file: File) -> bool:
    """Return whether bytes have the size and the hash that a manifest gives for the file."""
    return len(data) == file.size and hashlib.sha256(data).hexdigest() == file.sha256
