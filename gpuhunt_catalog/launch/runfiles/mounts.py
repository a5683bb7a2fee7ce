"""This module describes what a job mounts, and where."""

from dataclasses import dataclass

from ...model.errors import UsageError
from ...model.volumes import Volume


@dataclass(frozen=True)
class Mount:
    """A mount puts a volume or a folder of the host at a path in the container."""

    sources: tuple[str | Volume, ...]  # The source is any one of these volumes, or one path on the host.
    path: str | None
    optional: bool = False  # In dstack, an optional path on the host may be missing.

    @property
    def on_host(self) -> bool:
        """Return whether the source is a path on the host."""
        return isinstance(self.sources[0], str) and self.sources[0].startswith(("/", "~", "."))


def parse_mount(text: str) -> Mount:
    """Parse `NAME:/path`, `A,B:/path` or `/host/path:/path`."""
    source, _, path = text.partition(":")
    if not source.replace(",", "").strip() or not path.startswith("/") or ":" in path:
        raise UsageError(f'"{text}" is not a mount. Write NAME:/path, with an absolute path and no options after it.')
    mount = Mount((source,), path)
    return mount if mount.on_host else Mount(tuple(name.strip() for name in source.split(",") if name.strip()), path)
