"""This module keeps the reports of failed launches in one file, on this machine or in a shared store."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

import msgspec

from ..model.errors import StoreError
from ..model.times import now, to_ms
from .blobs.base import Blob, Blobs
from .blobs.deadline import deadline
from .blobs.swaps import update

Scope = Literal["offer", "region", "cloud"]

FORMAT = 2
SHARED_KEY = "reports/reports.json"
KEPT = timedelta(days=7)  # A report with no duration ends by then, since its offer is stale in any case.
_READ_SECONDS, _SECONDS_AFTER_A_FAILURE = 2, 30


@dataclass(frozen=True)
class LaunchReport:
    """This records that a launch on an offer failed. Times are in milliseconds."""

    id: str
    at: int
    scope: Scope = "offer"
    cloud: str | None = None
    region: str | None = None
    until: int | None = None  # Without an end, the report lasts until a newer poll.

    def covers(self, id: str, cloud: str, region: str | None) -> bool:
        """Return whether the report applies to this offer."""
        if self.scope == "offer":
            return id == self.id
        return cloud == self.cloud and (self.scope == "cloud" or region == self.region)

    @property
    def ends_by(self) -> int:
        """Return the time after which the report no longer applies, whatever was polled."""
        return self.until or self.at + KEPT // timedelta(milliseconds=1)


class Reports:
    """This is the file of reports. Other processes report too, so each query asks whether the file has changed."""

    def __init__(self, blobs: Blobs, key: str) -> None:
        self._blobs, self._key = blobs, key
        self._last: tuple[Blob | None, tuple[LaunchReport, ...]] = None, ()
        self._next_try = 0.0
        # This says why the last read failed. The reports that were read before still apply.
        self.error: str | None = None

    def all(self) -> tuple[LaunchReport, ...]:
        """Return the current reports, or those that were last read if the file is out of reach.

        After a failed read the file is not tried for 30 seconds, so that an outage does not slow every query.
        """
        known, reports = self._last
        if time.monotonic() < self._next_try:
            return reports
        try:
            with deadline(_READ_SECONDS):
                blob = self._blobs.read(self._key, known)
        except StoreError as error:
            self.error, self._next_try = str(error), time.monotonic() + _SECONDS_AFTER_A_FAILURE
            return reports
        self.error = None
        if blob != known:
            self._last = blob, (reports := self._decode(blob))
        return reports

    def change(self, changed: Callable[[Sequence[LaunchReport]], Sequence[LaunchReport]]) -> None:
        """Replace the reports with what `changed` makes of them, and drop those that have ended."""

        def encoded(blob: Blob | None) -> bytes:
            reports = changed([report for report in self._decode(blob) if report.ends_by > to_ms(now())])
            return json.dumps({"format": FORMAT, "reports": list(map(vars, reports))}).encode()

        update(self._blobs, self._key, encoded)
        self._next_try = 0

    def _decode(self, blob: Blob | None) -> tuple[LaunchReport, ...]:
        try:
            document: Any = json.loads(blob.data) if blob else {"format": FORMAT, "reports": []}
            if document["format"] == 1:
                document["reports"] = [{"id": id, "at": at} for id, at in document["failed"].items()]
            return msgspec.convert(document["reports"], tuple[LaunchReport, ...])
        except (ValueError, KeyError, TypeError, AttributeError):
            raise StoreError(f"{self._blobs.url}/{self._key}, with the reports, is damaged. Delete it.") from None
