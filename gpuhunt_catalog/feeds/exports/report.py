"""This module holds what the two exports share."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...catalog.api import Catalog
from ...model.errors import CatalogError, NotPublishedError
from ...model.offer import Offer, can_be_rented


@dataclass
class ExportReport:
    """This says how one provider's export went."""

    name: str
    rows: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    warning: str | None = None
    instead: str = "nothing new"  # If there is a warning, this says what was written instead.
    unreadable: bool = False


def offers_of(catalog: Catalog, provider: str, report: ExportReport) -> list[Offer] | None:
    """Return the offers of a provider that can be rented, or None with the cause in the report."""
    if provider not in catalog.providers():
        report.warning = "the store has no catalog of it"
        return None
    try:
        offers = catalog.query(provider=provider, gpu="0..")
    except NotPublishedError:
        report.warning = "no poll of it has succeeded yet"
        return None
    except CatalogError as error:
        report.warning, report.unreadable = str(error), True
        return None
    rentable = list(filter(can_be_rented, offers))
    if len(rentable) < len(offers):
        report.left_out["that cannot be rented"] = len(offers) - len(rentable)
    return rentable


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    """Return CSV for programs.

    It has no BOM and no apostrophe before formulas, since a program would read those as data.
    """
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n", extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
