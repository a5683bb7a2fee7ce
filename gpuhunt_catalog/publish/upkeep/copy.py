"""This module copies a store's current versions and whole history to another store."""

from collections.abc import Callable
from dataclasses import replace

from ...model.errors import StoreError
from ...store.documents import File, Manifest
from ...store.history import History
from ...store.store import ROOT, VERSIONED_KEY, Head, Store, check_writer, despite_pruning, intact, key_of, no_catalog
from ...threads import in_parallel

Progress = Callable[[int], object]  # It is told the size of each file that was copied.

_FILES_AT_ONCE = 8
_OTHER_FOLDERS = ("watches", "reports")


def providers_to_copy(source: Store, target: Store) -> list[str]:
    """Return the source's providers. Raise if the target holds anything that did not come from the source."""
    ours, theirs = source.index(), target.index()
    if ours is None:
        raise StoreError(no_catalog(source.url))
    target.check_kind(theirs, sample=ours.sample)
    held = theirs.providers if theirs else ()
    for provider in held:
        if provider not in (*ours.providers, *ours.removed):
            raise _own_history(target, provider)
    # One provider's trouble must not stop the backup of the others, so one shared history is proof enough.
    errors = []
    for provider in (shared := [provider for provider in held if provider in ours.providers]):
        try:
            _check_descent(source, target, provider, source.head(provider))
        except StoreError as error:
            errors.append(error)
    if shared and len(errors) == len(shared):
        raise errors[0]
    return list(ours.providers)


def copy_provider(source: Store, target: Store, provider: str, progress: Progress) -> None:
    """Copy the files that the target lacks, and then the head, so that the target is whole at every moment."""
    index, status = source.index(), source.status(provider)

    def copy_version(head: Head | None) -> str | None:
        if head is None:
            return None
        check_writer(head.manifest)  # A later release's manifest may name files in keys that this one does not know.
        parent = _check_descent(source, target, provider, head)
        _copy_files(source, target, head.manifest, progress)
        if parent is None or parent.manifest.version != head.manifest.version:
            target.publish(head.manifest, parent)
        return head.manifest.version

    version = despite_pruning(lambda: source.head(provider), copy_version)
    target.update_status(provider, lambda old: replace(status, version=version, verified_at=None, damage=None))
    target.register_provider(provider, sample=bool(index and index.sample))


def copy_the_rest(source: Store, target: Store, progress: Progress) -> bool:
    """Copy the watches' state and the shared reports. Return False if the source cannot be listed to find them."""
    if not source.blobs.folders(ROOT):
        return False
    for folder in _OTHER_FOLDERS:
        for key in source.blobs.list(folder):
            blob, old = (None, None) if "/." in key else (source.blobs.read(key), target.blobs.read(key))
            if blob and not (old and old.data == blob.data):
                target.blobs.write(key, blob.data)
                progress(len(blob.data))
    return True


def _copy_files(source: Store, target: Store, manifest: Manifest, progress: Progress) -> None:
    """Copy each file that the target lacks, or holds with the wrong hash."""

    def copy(file: File) -> None:
        key = key_of(manifest.provider, file.path)
        if not ((held := target.blobs.read(key)) and intact(held.data, file)):
            target.blobs.write(key, source.read_file(manifest.provider, file))
            progress(file.size)

    in_parallel(copy, [file for file in manifest.files() if not manifest.is_lost(file)], _FILES_AT_ONCE)


def _check_descent(source: Store, target: Store, provider: str, head: Head | None) -> Head | None:
    """Return the target's head. Raise unless the target's versions are earlier versions of the source."""
    theirs = target.head(provider)
    if theirs:
        versions = {theirs.manifest.version}
    else:  # A copy that was killed leaves tables without a head, and so does a store that lost its manifests.
        keys = target.blobs.list(key_of(provider, "").rstrip("/"))
        versions = {found[1] for found in map(VERSIONED_KEY.search, keys) if found}
    history = head and History(source, head.manifest)
    for version in versions:
        # The name of a version in a gap is not known. Such a target may also hold the only copy of what was lost.
        is_ancestor = history and history.has(version) and history.find(version).source != "lost"
        if not (is_ancestor or (history and history.withdrawn_after(version) is not None)):
            raise _own_history(target, provider)
    return theirs


def _own_history(target: Store, provider: str) -> StoreError:
    return StoreError(f"{target.url} has a history of {provider} that the source lacks. Copy to an empty place.")
