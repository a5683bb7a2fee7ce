"""This module keeps the catalog and the providers' health loaded and fresh, so that no request waits for the store."""

import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from prometheus_client.core import GaugeMetricFamily

from ..catalog.reader.health import Health
from ..catalog.reader.results import Source
from ..model.errors import CatalogError
from ..model.times import now
from .answers import Answers, Reply

# This maps a gauge's name to its help, and to a function for its value.
Gauges = dict[str, tuple[str, Callable[[Any], float | None]]]

_OF_A_SOURCE: Gauges = {
    "age_seconds": (
        "Seconds since the provider was last checked.",
        lambda source: source.checked_at and source.age.total_seconds(),
    ),
    "stale": ("1 if the provider's data is stale.", lambda source: source.checked_at and source.stale),
    "unreadable": (
        "1 if this server cannot read the provider.",
        lambda source: bool(source.error) and not source.unpublished,
    ),
}
_OF_A_HEALTH: Gauges = {
    "offers": ("Offers that are not retired.", lambda health: health.offers),
    "offers_in_stock": ("Offers that are known to be in stock.", lambda health: health.in_stock),
    "poll_failed": (
        "1 if the last poll failed, wholly or in part.",
        lambda health: bool(health.error) and not health.held,
    ),
    "polls_held": ("How many polls in a row a guard has held.", lambda health: health.held),
}

_log = logging.getLogger(__name__)


class Monitor:
    """The monitor refreshes the catalog, and is also a collector for prometheus-client."""

    def __init__(self, answers: Answers) -> None:
        self._answers = answers
        self._healths: dict[str, Health] = {}
        self._read_at: datetime | None = None
        self.error: str | None = "The store has not been read yet."

    def keep_fresh(self, every: float, stop: threading.Event) -> None:
        """Refresh until stopped, and log when the store goes out of reach and when it is back."""
        was_down = bool(self._trouble())
        while not stop.wait(every):
            self.refresh()
            trouble = self._trouble()
            if bool(trouble) != was_down:
                _log.warning(f"Answering from what is held. {trouble}" if trouble else "The store can be read again.")
            was_down = bool(trouble)

    def _trouble(self) -> str | None:
        sources = self._answers.catalog.sources().values()
        return self.error or next((source.error for source in sources if source.cached), None)

    def refresh(self) -> None:
        """Read the store again, and remember any error."""
        catalog = self._answers.catalog
        try:
            if not catalog.sources():  # A refresh reads only the providers that have been loaded.
                self._load()
            catalog.refresh(history=True)
            self._load()
            healths = catalog.status()
        except CatalogError as error:
            self.error = str(error)
            return
        except Exception:  # The next refresh must still come.
            _log.exception("The refresh failed.")
            self.error = "The last refresh failed. The server's log says why."
            return
        # What was last read of a provider stands while it cannot be read.
        self._healths = {
            health.provider: replace(self._healths.get(health.provider, health), unreadable=health.unreadable)
            if health.unreadable
            else health
            for health in healths
        }
        self._read_at, self.error = now(), None

    def _load(self) -> None:
        for gpu in (None, "0.."):  # The first query of a new version pays for putting its offers in order.
            list(self._answers.catalog.query(gpu=gpu, limit=1))

    def _sources(self) -> dict[str, Source]:
        """Return the sources of the providers that are still in the store."""
        sources = self._answers.catalog.sources()
        return {name: source for name, source in sources.items() if name in self._healths or not source.unpublished}

    def healths(self) -> list[Health]:
        """Return each provider's health, as it was last read."""
        return list(self._healths.values())

    def status(self) -> Reply:
        """Return how each provider's polls are going."""
        public, sources = self._answers.public, self._sources()

        def record(health: Health) -> Reply:
            texts = {
                name: public(text) for name in ("error", "last_error", "unreadable") if (text := getattr(health, name))
            }
            source = sources.get(health.provider)
            return vars(health) | texts | {"stale": source.stale if source and source.version else health.stale}

        return {
            "providers": list(map(record, self._healths.values())),
            "sources": self._answers.sources(sources.values()),
            "read_at": self._read_at,
            "error": self.error and public(self.error),
        }

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Yield the metrics for Prometheus."""
        healths, sources = self._healths, self._sources()
        for of_each, gauges in ((sources, _OF_A_SOURCE), (healths, _OF_A_HEALTH)):
            for name, (meaning, value_of) in gauges.items():
                family = GaugeMetricFamily(f"catalog_provider_{name}", meaning, labels=["provider"])
                for provider, figures in of_each.items():
                    if (value := value_of(figures)) is not None:
                        family.add_metric([provider], value)
                yield family
        yield GaugeMetricFamily("catalog_store_up", "1 if the last refresh read the store.", self.error is None)
