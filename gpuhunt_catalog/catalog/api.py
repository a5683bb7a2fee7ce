"""`Catalog`: the library's way in."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Self, Unpack

from ..model.errors import UsageError
from ..model.offer import Offer
from ..model.providers import provider_name
from ..model.times import parse_duration
from ..query.conditions import Condition
from ..query.engine import parse_sort
from ..query.filters import Filters
from ..settings import load_settings
from .points import Point
from .reader import Reader
from .results import Offers
from .shelves import Shelves
from .snapshot import Holding

if TYPE_CHECKING:
    import pandas as pd

    from .changes import Changes

Duration = str | float | timedelta

# Seconds between two looks while waiting for stock.
WAIT_STEPS = {"directory": 1.0, "remote": 15.0, "live": 30.0}


@dataclass(frozen=True, kw_only=True)
class Version:
    provider: str
    version: str
    sequence: int
    observed_at: datetime
    source: str  # "poll", "import" or "rollback".
    offers: int  # Not retired.
    in_stock: int
    changes: Mapping[str, int]
    failed: Mapping[str, str]  # Part -> cause.


class Catalog:
    """A reader of one store: a directory, `s3://bucket/prefix` or `https://`. Threads may share it.

    Providers are loaded when first asked for, and then refreshed in the background every `refresh`
    (None: only by `refresh()`). With `pin`, a map of provider to version, it holds those versions and no others.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | None = None,
        *,
        config: str | os.PathLike[str] | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        offline: bool = False,
        unsigned: bool = False,
        pin: Mapping[str, str] | None = None,
        refresh: Duration | None = "1m",
        timeout: Duration | None = None,
    ) -> None:
        if pin is not None and not (isinstance(pin, Mapping) and all(pin.values())):
            raise UsageError("A pin maps each provider to a version, as `Offers.pin` does.")
        settings = load_settings(store, config)
        settings = replace(
            settings,
            cache_dir=os.fspath(cache_dir or settings.cache_dir),
            timeout=parse_duration(timeout or settings.timeout),
            s3=replace(settings.s3, unsigned=unsigned or settings.s3.unsigned),
        )
        self._offline = offline
        self._shelves = Shelves(
            settings,
            offline=offline,
            pin=None if pin is None else {provider_name(name): str(version) for name, version in pin.items()},
            refresh=parse_duration(refresh).total_seconds() if refresh else None,
        )
        self._reader = Reader(settings, self._shelves)

    def query(
        self,
        *,
        sort: str = "price",
        limit: int | None = None,
        at: Point | None = None,
        live: bool = False,
        wait: Duration | None = None,
        **filters: Unpack[Filters],
    ) -> Offers:
        """The offers that pass every filter: cheapest first, and the sold-out ones after the rest.

        `at` answers as of a past time or version. `live` asks the providers again. `wait` returns the matches
        in stock as soon as there is one, or an empty result when the time is up.
        """
        question = self._reader.question({**filters, "in_stock": True} if wait is not None else filters)
        if wait is not None:  # That it was in stock last week is not what anyone waits for.
            question.conditions.append(Condition("leaving out old news", lambda view: view.fresh(live)))
        sort = parse_sort(sort)
        _check_limit(limit)
        frozen = at is not None or self._shelves.pin is not None or self._offline
        if frozen and (live or wait is not None):
            raise UsageError("--live and --wait are about the present, and do not go with --at, --pin or --offline.")
        deadline = time.monotonic() + parse_duration(wait or 0).total_seconds()
        step = WAIT_STEPS["live" if live else "remote" if self._shelves.store.blobs.remote else "directory"]
        while True:
            offers = self._reader.answer(question, sort, at, live)
            if offers or (left := deadline - time.monotonic()) <= 0:
                return offers[:limit]
            time.sleep(min(step, left))
            self._shelves.refresh(question.providers)

    def get(self, id: str) -> Offer:
        """The offer with this id, or the only one whose id begins so. Retired offers too."""
        return self._reader.get(str(id))

    def changes(
        self,
        since: Point | None = None,
        until: Point | None = None,
        *,
        id: str | None = None,
        **filters: Unpack[Filters],
    ) -> "Changes":
        """Every change after `since` (by default, ever), to one offer, to those that pass the filters, or to all.

        It reads the heads again first. Pass the result's `cursor` as the next `since` to miss none and repeat none.
        """
        from .past import logged_changes

        self._shelves.refresh(self._reader.question(filters).providers)
        return logged_changes(self._reader, since, until, id, filters)

    def history(
        self,
        id: str | None = None,
        *,
        since: Point | None = None,
        until: Point | None = None,
        **filters: Unpack[Filters],
    ) -> "pd.DataFrame":
        """`changes`, as a DataFrame."""
        return self.changes(since, until, id=id, **filters).to_pandas()

    def diff(self, old: Point | None = None, new: Point | None = None, **filters: Unpack[Filters]) -> "Changes":
        """What differs between two points: by default, each provider's last version and the one before it."""
        from .past import net_changes

        return net_changes(self._reader, old, new, filters)

    def versions(self, provider: str | Sequence[str] | None = None, *, limit: int | None = None) -> list[Version]:
        """Newest first, with at most `limit` of each provider. Pruned versions are listed, and can be read."""
        _check_limit(limit)

        def read(holding: Holding) -> list[Version]:
            last = holding.snapshot.sequence
            names = [name for name in Version.__annotations__ if name != "provider"]
            return [
                Version(provider=holding.snapshot.provider, **{name: getattr(poll, name) for name in names})
                for poll in holding.history.polls(0 if limit is None else last - limit, last)
            ]

        found, _ = self._reader.consult(
            self._reader.shelves_for(self._reader.question({"provider": provider}), ("gpu",)), read
        )
        versions = [version for each in found.values() for version in each]
        return sorted(versions, key=lambda version: version.observed_at, reverse=True)

    def gpus(self, **filters: Unpack[Filters]) -> "pd.DataFrame":
        """Each GPU model: its lowest price per GPU, where that is, and how many offers are in stock."""
        from .overviews import gpus

        return gpus(self.query(**filters))

    def regions(self, **filters: Unpack[Filters]) -> "pd.DataFrame":
        """Each GPU model in each region, with its stock and the region's volume support."""
        from .overviews import regions

        return regions(self.query(**filters))

    def refresh(self) -> None:
        """Read the heads again. Other threads keep answering from the last versions meanwhile."""
        self._shelves.refresh()

    def close(self) -> None:
        """Stop refreshing in the background."""
        self._shelves.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _check_limit(limit: object) -> None:
    if limit is not None and (not isinstance(limit, int) or limit < 0):
        raise UsageError(f'"{limit}" is no limit. Give a whole number from 0 up.')
