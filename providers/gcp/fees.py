"""An offer's disk, egress and committed prices, from the SKUs. An unreadable price is unknown, and costs no offer."""

from collections.abc import Sequence
from dataclasses import replace

from gpuhunt_catalog.scrape import MONTH_HOURS, FeeDetail, Listing, ScrapeError

from . import facts
from .egress import Egress
from .machines import series_of
from .rates import ON_DEMAND, Charge, Quote, Rates

_PERSISTENT_DISK = Charge(("Balanced PD Capacity",), MONTH_HOURS)
_HYPERDISK = Charge(("Hyperdisk Balanced Capacity",), MONTH_HOURS)
_HYPERDISK_EXTRAS = "Hyperdisk Balanced; IOPS and throughput above its baseline are extra"
_DISAGREE = "its SKUs disagree; the dearest is taken"


class Fees:
    def __init__(self, rates: Rates, egress: Egress) -> None:
        self._rates = rates
        self._egress = egress
        self.faults: dict[str, str] = {}  # This maps each kind of price that was left out to its first cause.

    def with_disk(self, offer: Listing, region: str) -> Listing:
        charge = _PERSISTENT_DISK if series_of(offer.instance_name) in facts.PERSISTENT_DISK_SERIES else _HYPERDISK
        try:
            disk = self._rates.quote([charge], region, ON_DEMAND)
        except ScrapeError as error:
            self.faults.setdefault("disk prices", str(error))
            return offer
        if not disk:
            self.faults.setdefault("disk prices", f'{region} has no SKU "{charge.names[0]}"')
            return offer
        detail = _doubt([disk])
        if charge is _HYPERDISK:
            detail.setdefault("estimate", _HYPERDISK_EXTRAS)
        return replace(
            offer, disk_price=disk.usd, volume_price=disk.usd, fee_details={"disk": detail, "volume": detail}
        )

    def with_egress(self, offer: Listing, region: str) -> Listing:
        try:
            fee = self._egress.of(region)
        except ScrapeError as error:
            self.faults.setdefault("egress prices", str(error))
            return offer
        return replace(
            offer, egress_price=fee["price"], fee_details={**(offer.fee_details or {}), "egress": fee["detail"]}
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
    return FeeDetail() if all(quote.essential for quote in quotes) else FeeDetail(estimate=_DISAGREE)
