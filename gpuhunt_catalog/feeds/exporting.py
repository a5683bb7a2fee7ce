"""What the two exports share."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..catalog.api import Catalog
from ..catalog.results import Offers
from ..model.errors import CatalogError, NotPublishedError


@dataclass
class Report:
    """How one provider's export went."""

    name: str
    rows: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    warning: str | None = None
    instead: str = "nothing new"  # What was written, where there is a warning.
    unreadable: bool = False


def offers_of(catalog: Catalog, provider: str, report: Report) -> Offers | None:
    """All of a provider's offers but the retired. None, with the cause in the report, if there are none to give."""
    if provider not in catalog.providers():
        report.warning = "the store has no catalog of it"
        return None
    try:
        return catalog.query(provider=provider, gpu="0..")
    except NotPublishedError:
        report.warning = "no poll of it has succeeded yet"
        return None
    except CatalogError as error:
        report.warning, report.unreadable = str(error), True
        return None


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    """For programs, which would take a BOM or a guarding apostrophe for data."""
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n", extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
