"""What a scraper is written against. docs/adding-a-provider.md shows it in use."""

from ..model.gpus import Gpu, parse_gpu
from ..model.listing import Listing, stock_of
from ..model.places import country_code
from .http import Api, HttpError, Reply, ScrapeError
from .provider import Key, Provider
from .records import CamelRecord, Record
from .session import OpenPart, Scrape

__all__ = [
    "Api",
    "CamelRecord",
    "Gpu",
    "HttpError",
    "Key",
    "Listing",
    "OpenPart",
    "Provider",
    "Record",
    "Reply",
    "Scrape",
    "ScrapeError",
    "country_code",
    "parse_gpu",
    "stock_of",
]
