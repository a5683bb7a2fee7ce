"""This module works out what a cloud bills for sending a job's data from one of its regions to each offer."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...model.errors import UsageError, did_you_mean
from ...model.fees import FeeDetail
from ...model.listing import Listing
from ...model.offer import Offer
from ...model.providers import cloud_key, provider_name
from ...query.columns import Columns, Numbers, Rows
from ...query.names import of_cloud
from ...query.ranges import parse_size
from ...scrape.registry import load_provider, provider_names
from .tariffs import Fee, Rules

_LETTERED_ZONES = ("aws", "gcp")  # A zone is its region and a letter, such as us-east-1a or us-central1-a.


@dataclass(frozen=True)
class DataHome:
    """This says where a job's data lies, and what it costs to send all of the data. NaN means unknown."""

    cloud: str
    region: str
    size: float  # GB.
    to_the_internet: float  # USD.
    to_another_region: float

    def costs(self, columns: Columns, rows: Rows) -> Numbers:
        """Return what the data's cloud bills for sending the data to each of these offers."""
        # An offer without a region, as in Oracle's price list, can be launched in any.
        region = columns.text("region")
        here = (region.lowered.among({self.region.lower()}) | region.is_null())[rows]
        within_cloud = np.where(here, 0, self.to_another_region)
        return np.where(of_cloud(columns, self.cloud)[rows], within_cloud, self.to_the_internet)


def read_home(text: str, offers_in: Callable[[str, str], Sequence[Offer]]) -> DataHome:
    """Read `CLOUD:REGION:SIZE`. The fee is that of the cloud's offers in the region, or else its scraper's table's."""
    words = [word.strip() for word in str(text).split(":")]
    if len(words) != 3 or not all(words):
        raise UsageError(f'--data must be a cloud, a region and a size, such as aws:us-east-1:2TB, not "{text}".')
    cloud, region, size = provider_name(words[0]), words[1], parse_size(words[2], "size for --data")
    region = re.sub(r"(?<=[0-9])-?[a-z]$", "", region) if cloud in _LETTERED_ZONES else region
    offers = [offer for offer in offers_in(cloud, region) if (offer.region or "").lower() == region.lower()]
    offers = offers or [offer for offer in offers_in(cloud, region) if offer.region is None]
    scraper = load_provider(cloud) if cloud in provider_names() else None
    if not offers and not scraper:
        raise UsageError(
            f'--data names the cloud "{words[0]}", which is not known.{did_you_mean(cloud, provider_names())}'
        )
    priced: list[Offer | Listing] = [offer for offer in offers if offer.egress_price is not None]
    if scraper and scraper.fees:
        priced.append(scraper.fees.filled(Listing(instance_name="", price=0, region=region.lower())))
    internet = _egress_cost(priced[0], size) if priced else np.nan
    if not offers and scraper and np.isnan(internet) and not scraper.country_of(region.lower()):
        raise UsageError(f'{cloud} has no region called "{region}". `catalog regions --provider {cloud}` lists them.')
    between = scraper.fees.transfer_price(region.lower()) if scraper and scraper.fees else None
    return DataHome(cloud_key(cloud), region, size, internet, internet if between is None else between * size)


def _egress_cost(offer: Offer | Listing, size: float) -> float:
    """Return the cost of sending the data. The data is read once, so all of it is billed in one month."""
    detail = (offer.fee_details or {}).get("egress", FeeDetail())
    fee = Fee(np.array([offer.egress_price], np.float64), np.ones(1), Rules([detail]), np.zeros(1, np.intp))
    return float(fee.of(max(size - detail.get("free", 0), 0))[0]) if offer.egress_price is not None else np.nan
