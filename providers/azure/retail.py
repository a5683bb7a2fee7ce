"""The retail prices API: its pages, its throttling, and which of its rows are prices of a Linux machine."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AwareDatetime, Field, FiniteFloat, StringConstraints

from gpuhunt_catalog.scrape import CamelRecord, HttpError, Record, Scrape, ScrapeError

URL = "https://prices.azure.com/api/retail/prices"
SERVICE = "Virtual Machines"
# Azure refuses not(contains(...)).
LINUX = (
    f"serviceName eq '{SERVICE}' and priceType eq 'Consumption' and contains(productName, 'Windows') eq false"
    " and contains(productName, 'Dedicated') eq false and contains(meterName, 'Low Priority') eq false"
)
PAGE_ROWS = 1000
MOST_PAGES = 40  # A region takes about 4, and so do all the GPU sizes.
THROTTLE_SECONDS = 60
# These reuse a machine's name at another price. " Win" slips past the filter's "Windows".
_OTHER_PRODUCT = re.compile(r" Win|Cloud ?Services|Dedicated ?Host")


class ThrottledError(ScrapeError):
    """Azure asks for a longer wait than the poll has time for."""


class Page(Record):
    items: list[Any] = Field(alias="Items")
    next_link: str | None = Field(None, alias="NextPageLink")


class Price(CamelRecord):
    size: Annotated[str, StringConstraints(strip_whitespace=True)] = Field(alias="armSkuName")
    region: str = Field(alias="armRegionName")
    service_name: str
    product_name: str
    sku_name: str
    meter_name: str
    type: str
    unit_of_measure: str
    retail_price: FiniteFloat
    currency_code: str = "USD"
    effective_start_date: AwareDatetime = datetime(1970, 1, 1, tzinfo=UTC)
    effective_end_date: AwareDatetime | None = None

    @property
    def spot(self) -> bool:
        return self.sku_name.rstrip().endswith(" Spot")

    @property
    def is_linux_hour(self) -> bool:
        return (
            (self.service_name, self.type, self.unit_of_measure) == (SERVICE, "Consumption", "1 Hour")
            and bool(self.size)
            and self.retail_price > 0
            and not _OTHER_PRODUCT.search(self.product_name)
            and "Low Priority" not in self.sku_name + self.meter_name
        )


def size_of(item: Any) -> str:
    return str.strip(item["armSkuName"])


def current_prices(rows: Iterable[Price], at: datetime) -> list[Price]:
    """One for each size, region and market: of those in force, the latest to start, and then the lowest."""
    current = {}
    for row in sorted(rows, key=lambda row: (row.effective_start_date, -row.retail_price)):
        if row.is_linux_hour and row.effective_start_date <= at <= (row.effective_end_date or at):
            current[row.size, row.region, row.spot] = row
    return list(current.values())


class PriceList:
    def __init__(self, scrape: Scrape) -> None:
        self._api = scrape.api(URL)
        self._used_up = False

    def fetch(self, condition: str) -> list[Any]:
        """Every Linux row that meets an OData condition."""
        query = {"$filter": f"{LINUX} and {condition}"}  # With $top, the next link would be one that Azure rejects.
        items: list[Any] = []
        page = self._page("", query)
        for _ in range(MOST_PAGES):
            items += page.items
            if page.next_link:
                if not page.next_link.replace(":443/", "/", 1).startswith(f"{URL}?"):
                    raise ScrapeError("NextPageLink leads away from the price list")
                page = self._page(page.next_link)
            elif len(page.items) >= PAGE_ROWS:
                # The link has been known to end too early.
                page = self._page("", query | {"$skip": str(len(items))})
            else:
                return items
        raise ScrapeError(f"the price list does not end within {MOST_PAGES} pages")

    def _page(self, link: str, query: dict[str, str] | None = None) -> Page:
        try:
            reply = self._api.get(link, query)
        except ScrapeError as error:
            throttled = error.status == 429 if isinstance(error, HttpError) else self._used_up
            if throttled:
                raise ThrottledError(str(error)) from None
            raise
        # Both headers come with every reply, so the wait means nothing until the allowance is used up.
        self._used_up = reply.headers.get("x-ms-ratelimit-remaining-retailprices-requests") == "0"
        if self._used_up:
            wait = reply.headers.get("x-ms-ratelimit-retailprices-retry-after", "")
            self._api.pause(int(wait) if wait.isdecimal() else THROTTLE_SECONDS)
        return reply.parse(Page)
