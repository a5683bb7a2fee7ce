"""This module keeps the local registry of a user's network volumes."""

import json
from collections.abc import Callable
from pathlib import Path

import msgspec

from ..model.errors import NotFoundError, StoreError, did_you_mean
from ..model.volumes import Volume
from .blobs.base import Blob
from .blobs.directory import DirectoryBlobs
from .blobs.swaps import update


class Registry:
    """The registry is the file that lists a user's volumes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._blobs = DirectoryBlobs(path.parent)

    def all(self) -> dict[str, Volume]:
        """Return all the volumes by name."""
        return self._decode(self._blobs.read(self._path.name))

    def get(self, name: str) -> Volume:
        """Return a volume, and raise if it is not registered."""
        volumes = self.all()
        if name not in volumes:
            hint = did_you_mean(name, volumes) or " `catalog volume list` shows them, and `register` adds one."
            raise NotFoundError(f'No volume is registered as "{name}".{hint}')
        return volumes[name]

    def update(self, change: Callable[[dict[str, Volume]], object]) -> None:
        """Let `change` edit the volumes in place. `change` runs again if another process wrote first."""

        def changed(blob: Blob | None) -> bytes:
            change(volumes := self._decode(blob))
            entries = [vars(volumes[name]) for name in sorted(volumes)]
            return json.dumps({"format": 1, "volumes": entries}, indent=1).encode()

        update(self._blobs, self._path.name, changed)

    def _decode(self, blob: Blob | None) -> dict[str, Volume]:
        if blob is None:
            return {}
        try:
            document = json.loads(blob.data)
            if document["format"] != 1:
                raise StoreError(f"{self._path} is in format {document['format']}. Upgrade gpuhunt-catalog.")
            return {volume.name: volume for volume in msgspec.convert(document["volumes"], list[Volume])}
        except (ValueError, KeyError, TypeError) as error:
            raise StoreError(f"{self._path} is damaged ({error}). Mend it, or delete it and register again.") from None
