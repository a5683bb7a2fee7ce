"""This module lists the versions that each provider has published."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ..reader.answers import consult
from ..reader.loader import Loaded, Loader
from ..reader.snapshot import Published


@dataclass(frozen=True, kw_only=True)
class Version:
    """A version is what one commit of one provider published."""

    provider: str
    version: str
    sequence: int
    observed_at: datetime
    source: str  # "poll", "import", "rollback" or "repair".
    offers: int  # Retired offers are not counted.
    in_stock: int
    changes: Mapping[str, int]
    failed: Mapping[str, str]  # This maps each failed part to the cause.
    parts: Sequence[str] = ()  # These parts were complete.
    rates: Mapping[str, float] = field(default_factory=dict)  # This maps each currency to USD for one unit.


def list_versions(loader: Loader, providers: list[Loaded], limit: int | None) -> list[Version]:
    """Return at most `limit` versions of each provider, newest first."""

    def read(published: Published) -> list[Version]:
        last = published.snapshot.sequence
        names = [name for name in Version.__annotations__ if name != "provider"]
        return [
            Version(provider=published.snapshot.provider, **{name: getattr(poll, name) for name in names})
            for poll in published.history.polls(0 if limit is None else last - limit, last)
            if poll.source != "lost"
        ]

    found, _ = consult(loader, providers, read)
    versions = [version for of_provider in found.values() for version in of_provider]
    return sorted(versions, key=lambda version: version.observed_at, reverse=True)
