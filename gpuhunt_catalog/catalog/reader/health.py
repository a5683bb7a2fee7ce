"""This module reads how each provider is doing from its head and its status."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from ...model.errors import StoreError
from ...model.gpu_table import FAMILIES
from ...model.poll import IMPORT_PART, WHOLE_POLL
from ...model.staleness import future_dated, in_the_future, is_stale
from ...model.times import now
from ...store.documents import Manifest
from ...store.store import Store
from ...threads import in_parallel
from .snapshot import head_or_loss


@dataclass(frozen=True, kw_only=True)
class Health:
    """This says how one provider's polls are going."""

    provider: str
    version: str | None = None
    checked_at: datetime | None = None
    changed_at: datetime | None = None
    failing_since: datetime | None = None  # Of the parts that now fail, the oldest was last complete at this time.
    stale: bool = False
    offers: int | None = None
    imported: bool = False  # True if the provider has only had imports.
    attempted_at: datetime | None = None
    outcome: str | None = None
    error: str | None = None  # This is the error of the last attempt.
    last_error: str | None = None  # This is the latest error of any attempt.
    last_error_at: datetime | None = None
    held: int = 0
    unknown_gpus: tuple[str, ...] = ()
    unreadable: str | None = None
    warning: str | None = None  # If the data is stale for another reason than its age, this gives the reason.
    sample: bool = False
    in_stock: int | None = None  # This is None if the provider reports no stock.
    parts_stale: bool = False  # Some part has failed for so long that its offers are stale.
    implausible: tuple[str, ...] = ()  # The offers that are set aside for their price.
    damage: str | None = None  # What the schedule found in the provider's files and could not mend.


def read_health(store: Store, providers: Sequence[str]) -> list[Health]:
    """Read the health of these providers from the store."""

    def read(provider: str) -> Health:
        try:
            head, status = store.head(provider), store.status(provider)
            head = head or head_or_loss(store, provider, status)
        except StoreError as error:
            return Health(provider=provider, unreadable=str(error))
        names = ("attempted_at", "outcome", "error", "last_error", "last_error_at", "held", "damage")
        attempt = {name: getattr(status, name) for name in names}
        attempt["implausible"] = tuple(offer for offers in status.implausible.values() for offer in offers)
        if head is None:
            return Health(provider=provider, **attempt)
        manifest, limit = head.manifest, timedelta(seconds=head.manifest.stale_after)
        ahead = in_the_future(manifest.observed_at, now())
        failing_since = _failing_since(manifest)
        return Health(
            provider=provider,
            version=manifest.version,
            checked_at=manifest.checked_at,
            changed_at=manifest.changed_at,
            failing_since=failing_since,
            parts_stale=failing_since is not None and is_stale(failing_since, limit, now()),
            stale=is_stale(manifest.checked_at, limit, now()),
            warning=future_dated(provider, manifest.observed_at) if ahead else None,
            sample=manifest.sample,
            offers=manifest.poll.offers,
            in_stock=manifest.poll.in_stock or (0 if manifest.feed_week.parts else None),
            imported=not manifest.polled,
            unknown_gpus=tuple(name for name in manifest.gpus if name not in FAMILIES),
            **attempt,
        )

    return in_parallel(read, providers, 8)


def _failing_since(manifest: Manifest) -> datetime | None:
    """Return the last success of the failing parts. A failure may name a group of parts, such as `spot`."""
    failed, missed = manifest.poll.failed, manifest.parts.keys() - {IMPORT_PART, *manifest.poll.parts}
    failing = (name for name in missed if failed.keys() & {name, name.partition("/")[0], WHOLE_POLL})
    return min((manifest.parts[name].checked_at for name in failing), default=None)
