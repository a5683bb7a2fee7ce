"""Committed prices: the Compute Savings Plan with no upfront payment. Each region has a file for each term."""

from collections import defaultdict
from dataclasses import dataclass, replace
from urllib.parse import quote

from pydantic import Field

from gpuhunt_catalog.scrape import Detail, FeeDetail, Listing, OpenPart, Record, Scrape, ScrapeError, some

PLANS = "https://b0.p.awsstatic.com/pricing/2.0/meteredUnitMaps/computesavingsplan/USD/current/compute-savings-plan-ec2"
TERMS = {12: "1 year", 36: "3 year"}  # By months, as the files' addresses spell them.


class PlanPrice(Record):
    name: str = Field(alias="ec2:InstanceType", min_length=1)
    price: float  # An hour of the whole instance.


class PlanFile(Record):
    regions: dict[str, dict[str, Detail[PlanPrice]]]


@dataclass(frozen=True)
class Plan:
    prices: dict[str, float]  # By machine type.
    whole: bool  # False if a row could not be read: it may have been any type's.

    def settles(self, name: str) -> bool:
        """Whether it tells the type's price, or that it has none."""
        return self.whole or name in self.prices


@dataclass(frozen=True)
class RegionTerms:
    """A region's terms: those that this poll read, and for the others what its offers had."""

    part: OpenPart
    fresh: dict[int, Plan]  # By months.
    fetched_before: str | None = None  # The day of the last fetch, if this poll made another.

    @property
    def are_news(self) -> bool:
        """Whether the offers get new prices, or a date on those that they keep."""
        if self.fresh:
            return True
        return self.fetched_before is not None and any(offer.terms for offer in self.part.known)

    def added_to(self, listing: Listing) -> Listing:
        name = listing.instance_name
        terms = {months: plan.prices[name] for months, plan in self.fresh.items() if name in plan.prices}
        settled = [months for months, plan in self.fresh.items() if plan.settles(name)]
        detail = FeeDetail()
        # The core keeps a column whole or not at all, and here one term can fail without the other.
        for before in self.part.known_as(name):
            if kept := {months: price for months, price in (before.terms or {}).items() if months not in settled}:
                terms |= kept
                if date := (before.fee_details or {}).get("terms", {}).get("date", self.fetched_before):
                    detail["date"] = date
        return replace(listing, terms=terms, fee_details={"terms": detail}) if terms else listing


class SavingsPlans:
    """Fetches each region's files once a day, and tells of all regions' troubles together."""

    def __init__(self, scrape: Scrape) -> None:
        self._scrape = scrape
        self._fetched_on: dict[str, str] = scrape.state.setdefault("plans fetched on", {})
        self._troubles: list[tuple[str, str]] = []  # What went wrong, and where.

    def fetch(self, part: OpenPart, region: str, title: str) -> RegionTerms:
        if not self._scrape.has_spare_time:
            self._troubles.append(("left for a later poll, for lack of time", region))
            return RegionTerms(part, {})
        fetched = self._scrape.extra(
            "terms", lambda: self._fetch(part, region, title), columns=["terms"], part=part.name, daily=True
        )
        return fetched or RegionTerms(part, {})

    def report(self) -> None:
        places = defaultdict(list)
        for trouble, place in sorted(self._troubles):
            places[trouble].append(place)
        for trouble in places:
            self._scrape.note(f"savings plans in {some(places[trouble], 4)}: {trouble}")

    def _fetch(self, part: OpenPart, region: str, title: str) -> RegionTerms:
        """A failure is not raised, as `scrape.extra` would drop the other term and make a note for each region."""
        fresh: dict[int, Plan] = {}
        for months, term in TERMS.items():
            place = f"{region} ({term})"
            try:
                fresh[months] = self._read(term, title, place)
            except ScrapeError as error:
                cause = str(error).split("/index.json: ")[-1]  # Without the address, regions fail alike.
                self._troubles.append((f"{cause}; kept what was known", place))
        fetched_before = self._fetched_on.get(region)
        self._fetched_on[region] = self._scrape.at.date().isoformat()
        return RegionTerms(part, fresh, fetched_before)

    def _read(self, term: str, title: str, place: str) -> Plan:
        path = f"/{quote(term)}/No%20Upfront/{quote(title, safe='')}/Linux/Shared/index.json"
        rows = self._scrape.api(PLANS).get(path).parse(PlanFile).regions.get(title, {}).values()
        prices = {row.name: row.price for row in rows if row and row.price > 0}
        unread = sum(row is None for row in rows)
        if len(prices) <= unread:
            raise ScrapeError("the file has no prices for the region, or most have a new shape")
        if unread:
            self._troubles.append(("some rows cannot be read; kept what was known", place))
        return Plan(prices, whole=not unread)
