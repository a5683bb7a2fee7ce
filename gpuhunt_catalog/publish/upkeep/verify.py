"""This module checks a provider's files against their hashes, and its history against its head."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...ledger.arrays import differs
from ...ledger.changes import changes_between
from ...ledger.replay import apply
from ...model.errors import StoreError
from ...model.schema import COUNTERS, OFFERS, OPTIONAL, empty
from ...model.staleness import future_dated, in_the_future
from ...model.times import now
from ...model.versions import PollRecord
from ...store.documents import DamagedError, File, Index, Manifest, decode
from ...store.history import History
from ...store.store import INDEX, Head, PrunedError, Store


@dataclass(frozen=True)
class Mismatch:
    """A mismatch says that replaying from version `after` does not give the catalog of version `sequence`."""

    after: int
    sequence: int
    difference: str
    # If only added columns differ, these are the rows that the history lacks. Release 0.1.0 dropped such columns.
    missing_drift: pa.Table | None = None


def verify(store: Store, provider: str) -> tuple[Manifest | None, list[str]]:
    """Return a provider's manifest, and the faults in its files, its history and its older versions."""
    manifest = None
    try:
        while True:
            head = store.true_head(provider)
            if head is None:
                return None, []
            manifest = head.manifest
            found = [
                *_copy_faults(store, manifest),
                *head_faults(store, manifest),
                *older_faults(store, manifest).values(),
            ]
            faults = [str(DamagedError(fault, provider)) for fault in dict.fromkeys(found)]
            if in_the_future(manifest.observed_at, now()):
                faults.append(future_dated(provider, manifest.observed_at))
            # If a publisher and `prune` are running, the head may have been replaced and lost its files while it was
            # read.
            if not faults or (again := store.head(provider)) is None or again.manifest.version == manifest.version:
                return manifest, faults
    except StoreError as error:
        return manifest, [str(error)]


def check_files(store: Store, provider: str) -> Head | None:
    """Return a provider's head. Raise DamagedError unless every file that the head names matches its hash."""
    while head := store.head_to_write_on(provider):
        manifest = head.manifest
        faults = [fault for file, fault in damaged_files(store, manifest).items() if not manifest.is_lost(file)]
        if not (faults := [*_copy_faults(store, manifest), *faults]):
            return head
        # Another publisher may have replaced this head, and pruned its files, while they were being read.
        if (again := store.head(provider)) is None or again.manifest.version == manifest.version:
            raise DamagedError(faults[0], provider)
    return None


def index_fault(store: Store) -> str | None:
    """Return a sentence if the index is damaged, is missing or lacks a provider that has a folder, or else None."""
    found = store.index_of_folders()
    try:
        blob = store.document(INDEX)
        listed = decode(Index, blob.data, f"{store.url}/{INDEX}").providers if blob else ()
    except DamagedError as error:
        return error.fault
    lacking = sorted(set(found.providers if found else ()) - set(listed))
    if not lacking:
        return None
    return f"{store.url}/{INDEX} " + (f"lacks {', '.join(lacking)}." if blob else "is missing.")


def _copy_faults(store: Store, head: Manifest) -> list[str]:
    try:
        if store.version(head.provider, head.version) != head:
            return [f"latest.json differs from versions/{head.version}.json: one of them was altered or lost."]
    except DamagedError as error:
        return [error.fault]
    return []


def head_faults(store: Store, head: Manifest) -> list[str]:
    """Return the faults in the files that the head names, and in the result of replaying its history."""
    faults = [fault for file, fault in damaged_files(store, head).items() if not head.is_lost(file)]
    try:
        found = mismatches(store, head, store.offers(head))
        faults += [
            f"The history does not replay to version {mismatch.sequence}: {mismatch.difference}." for mismatch in found
        ]
        if not parts_agree(store, head):
            faults.append("The head's times for its parts are not those in its history.")
    except DamagedError as error:
        faults.append(error.fault)
    return faults


def damaged_files(store: Store, manifest: Manifest) -> dict[File, str]:
    """Return each file of a manifest that is damaged or missing, with its fault."""
    faults = {}
    for file in manifest.files():
        try:
            store.read_file(manifest.provider, file)
        except DamagedError as error:
            faults[file] = error.fault
    return faults


def older_faults(store: Store, head: Manifest) -> dict[str, str]:
    """Return the faults, by path, of the files that only older versions use. A missing file counts as pruned."""
    faults, checked, parent = {}, set(head.files()), head.parent
    while parent:
        try:
            manifest = store.version(head.provider, parent)
        except DamagedError as error:
            faults[f"versions/{parent}.json"] = error.fault
            break
        for file in set(manifest.files() if manifest else ()) - checked:
            checked.add(file)
            try:
                store.read_file(head.provider, file)
            except DamagedError as error:
                if not isinstance(error, PrunedError):
                    faults[file.path] = error.fault
        parent = manifest.parent if manifest else None
    return faults


def mismatches(store: Store, head: Manifest, offers: pa.Table) -> Iterator[Mismatch]:
    """Replay the history from each checkpoint to the next, and yield each place where the result is not what is stored.

    The last replay is compared with the head's `offers`. Stretches with lost history are skipped.
    """
    history = History(store, head)
    start, after = empty(OFFERS), 0
    for sequence in sorted({*(checkpoint.sequence for checkpoint in head.checkpoints), head.sequence}):
        stored = (offers if sequence == head.sequence else history.checkpoint(sequence)[1]).sort_by("id")
        if not history.gaps(after, sequence):
            polls = history.polls(after, sequence)
            if [poll.sequence for poll in polls] != list(range(after + 1, sequence + 1)):
                yield Mismatch(after, sequence, f"it lacks some of the versions from {after + 1} on")
            else:
                replayed = apply(start, history.changes(after, sequence), polls).sort_by("id")
                if mismatch := _compare(replayed, stored, after, polls[-1]):
                    yield mismatch
        start, after = stored, sequence


def parts_agree(store: Store, head: Manifest) -> bool:
    """Return whether the head and the history agree on when each part was last complete, after the last gap."""
    known_from = max((gap.end for gap in head.gaps), default=None)
    times = {name: check.checked_at for name, check in head.parts.items()}
    times = {name: at for name, at in times.items() if known_from is None or at > known_from}
    logged = History(store, head).checks(head.sequence, list(times))
    return times == {name: check.checked_at for name, check in logged.items()}


def _compare(replayed: pa.Table, stored: pa.Table, after: int, poll: PollRecord) -> Mismatch | None:
    """Return how the catalog that the history replays to differs from the stored one, if it does."""
    if len(replayed) != len(stored):
        return Mismatch(after, poll.sequence, f"{len(replayed)} offers against {len(stored)}")
    wrong = {}
    for field in OFFERS:
        ours, theirs = replayed[field.name], stored[field.name]
        if field in COUNTERS:  # Floating-point powers may differ in the last digit from one machine to the next.
            rows = ~np.isclose(np.asarray(ours), np.asarray(theirs), rtol=1e-4, atol=1e-6, equal_nan=True)
        else:
            rows = differs(ours, theirs)
        if rows.any():
            wrong[field.name] = rows.sum()
    if not wrong:
        return None
    name, drift = next(iter(wrong)), None
    if wrong.keys() <= OPTIONAL:
        drift = changes_between(replayed, stored, stored.slice(0, 0), poll.sequence, poll.observed_at, OPTIONAL)
    return Mismatch(after, poll.sequence, f"{name} differs for {wrong[name]} offers", drift)
