"""An offer's disk and committed prices, from the SKUs. One that cannot be read is unknown, and costs no offer."""

from collections.abc import Sequence
from dataclasses import replace

from gpuhunt_catalog.scrape import MONTH_HOURS, FeeDetail, Listing, ScrapeError

from . import facts
from .machines import series_of
from .rates import ON_DEMAND, Charge, Quote, Rates

_DISK = Charge(("Balanced PD Capacity",), MONTH_HOURS)
_DISAGREE = "its SKUs disagree; the dearest is taken"


class Fees:
    def __init__(self, rates: Rates) -> None:
        self._rates = rates
        self.faults: dict[str, str] = {}  # What was left out somewhere -> the first cause.

    def with_disk(self, offer: Listing, region: str) -> Listing:
        try:
            disk = self._rates.quote([_DISK], region, ON_DEMAND)
        except ScrapeError as error:
            self.faults.setdefault("disk prices", str(error))
            return offer
        if not disk:
            self.faults.setdefault("disk prices", f'{region} has no SKU "{_DISK.names[0]}"')
            return offer
        detail = _doubt([disk])
        if series_of(offer.instance_name) not in facts.PERSISTENT_DISK_SERIES:
            detail["estimate"] = "Persistent Disk's rate; it may need Hyperdisk"
        return replace(
            offer, disk_price=disk.usd, volume_price=disk.usd, fee_details={"disk": detail, "volume": detail}
        )

    def with_terms(self, offer: Listing, charges: Sequence[Charge], region: str) -> Listing:
        try:
            quotes = {} if offer.spot else self._rates.commitments(charges, region)
        except ScrapeError as error:
            self.faults.setdefault("terms", str(error))
            return offer
        if not quotes:
            return offer
        terms = {months: quote.usd for months, quote in quotes.items()}
        details = {**(offer.fee_details or {}), "terms": _doubt(list(quotes.values()))}
        return replace(offer, terms=terms, fee_details=details)


def _doubt(quotes: Sequence[Quote]) -> FeeDetail:
    return FeeDetail() if all(quote.firm for quote in quotes) else FeeDetail(estimate=_DISAGREE)
