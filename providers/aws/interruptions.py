"""How often spot machines are taken back, from the file behind AWS's Spot Instance Advisor."""

from pydantic import Field

from gpuhunt_catalog.scrape import Detail, Record, Scrape, ScrapeError, some

ADVISOR = "https://spot-bid-advisor.s3.amazonaws.com/spot-advisor-data.json"

Bands = dict[tuple[str, str], str]  # By region and machine type.


class Band(Record):
    index: int
    label: str = Field(min_length=1)


class Advice(Record):
    band: int = Field(alias="r")


class RegionAdvice(Record):
    linux: dict[str, Detail[Advice]] = Field({}, alias="Linux")


class AdvisorFile(Record):
    ranges: list[Band]
    spot_advisor: dict[str, RegionAdvice]


def interruption_bands(scrape: Scrape) -> Bands:
    """Empty between daily fetches and on a failure, when known offers keep their bands."""
    return scrape.extra("interruption bands", lambda: _fetch(scrape), columns=["interruption"], daily=True) or {}


def _fetch(scrape: Scrape) -> Bands:
    file = scrape.api(ADVISOR).get().parse(AdvisorFile)
    labels = {band.index: band.label for band in file.ranges}
    bands: Bands = {}
    unread = set()
    for region, advised in file.spot_advisor.items():
        for name, advice in advised.linux.items():
            if advice and advice.band in labels:
                bands[region, name] = labels[advice.band]
            else:
                unread.add(name)
    if not bands:
        raise ScrapeError("the spot advisor has no band for Linux that can be read")
    if unread:
        scrape.note(f"left out interruption bands that cannot be read, of {some(sorted(unread), 5)}")
    return bands
