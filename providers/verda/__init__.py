"""Verda, formerly DataCrunch: on-demand and spot machines. Prices are public; stock needs a key."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, RootModel

from gpuhunt_catalog.scrape import (
    EXTRAS_MAY_APPLY,
    Api,
    Gpu,
    Key,
    Listing,
    Provider,
    Record,
    Scrape,
    ScrapeError,
    Stock,
    parse_gpu,
    stock_of,
)

BASE = "https://api.verda.com/v1"
# How location codes begin, as of November 2026. The call that gives countries needs a key.
COUNTRIES = {"FIN": "FI", "ICE": "IS"}


class Prices(Record):
    """For the whole instance."""

    price_per_hour: PositiveFloat
    spot_price: NonNegativeFloat | None = None

    def of(self, spot: bool) -> float | None:
        return self.spot_price if spot else self.price_per_hour


class LocationPrices(Prices):
    location_code: str


class Gpus(Record):
    number_of_gpus: NonNegativeInt
    description: str  # "2x H100 SXM5 80GB".


class Cpu(Record):
    number_of_cores: float


class Size(Record):
    size_in_gigabytes: float | None = None


class InstanceType(Prices):
    instance_type: str
    currency: str = "usd"
    location_prices: list[LocationPrices] | None = None
    gpu: Gpus
    gpu_memory: Size  # Of all its GPUs together.
    cpu: Cpu
    memory: Size
    storage: Size = Size()  # No size: the disk is a block volume, billed apart.
    manufacturer: str | None = None


class Availability(Record):
    location_code: str
    availabilities: list[str]


class Availabilities(RootModel[list[Availability]]):
    root: list[Availability] = Field(min_length=1)


class Location(Record):
    code: str
    country_code: str | None = None


class Token(Record):
    access_token: str


def scrape(scrape: Scrape) -> None:
    keyed = _log_in(scrape)
    raw = scrape.api(BASE).get("/instance-types", {"currency": "usd"}).parse(list[Any])
    if not raw:
        raise ScrapeError("the reply lists no instance type, though sold-out ones stay listed")
    types = []
    for kind in scrape.records(InstanceType, raw, name="instance_type"):
        if kind.gpu.number_of_gpus and not _gpu(kind):
            scrape.skip(kind.instance_type, "has GPUs, but names no model")
        else:
            types.append(kind)
    countries = _countries(scrape, keyed) if keyed else {}
    for name, spot in (("on-demand", False), ("spot", True)):
        with scrape.part(name, stock_feed=keyed is not None) as part:
            stock = keyed.get("/instance-availability", {"is_spot": spot}).parse(Availabilities).root if keyed else None
            for kind in types:
                known = part.known_as(kind.instance_type)
                part.add(*_offers(kind, spot, stock, countries, known))


def _log_in(scrape: Scrape) -> Api | None:
    client, secret = scrape.key("VERDA_CLIENT_ID"), scrape.key("VERDA_CLIENT_SECRET")
    if not client and not secret:
        scrape.note("prices only: stock needs VERDA_CLIENT_ID and VERDA_CLIENT_SECRET")
        return None
    if not client or not secret:
        missing = "VERDA_CLIENT_SECRET" if client else "VERDA_CLIENT_ID"
        raise ScrapeError(f"{missing} is not set. Set both the id and the secret for stock, or neither for prices.")
    grant = {"grant_type": "client_credentials", "client_id": client, "client_secret": secret}
    token = scrape.token(lambda: scrape.api(BASE).post("/oauth2/token", json=grant).parse(Token).access_token)
    return scrape.api(BASE, headers={"Authorization": f"Bearer {token}"})


def _countries(scrape: Scrape, api: Api) -> dict[str, str]:
    try:
        locations = api.get("/locations").parse(list[Location])
    except ScrapeError as error:
        scrape.note(f"no countries for new locations ({error})")
        return {}
    return {location.code: location.country_code for location in locations if location.country_code}


def _gpu(kind: InstanceType) -> Gpu | None:
    if not kind.gpu.number_of_gpus:
        return None
    each = (kind.gpu_memory.size_in_gigabytes or 0) / kind.gpu.number_of_gpus
    return parse_gpu(re.sub(r"^\d+x ", "", kind.gpu.description), each, vendor=kind.manufacturer)


def _offers(
    kind: InstanceType,
    spot: bool,
    availability: list[Availability] | None,
    countries: Mapping[str, str],
    known: list[Listing],
) -> Iterator[Listing]:
    # A key must not change an id, so the public reply alone decides these. None: it names no location.
    public: dict[str | None, Prices] = {local.location_code: local for local in kind.location_prices or ()}
    public = public or {None: kind}
    stocked = {place.location_code for place in availability or () if kind.instance_type in place.availabilities}
    last_country = {offer.region: offer.country for offer in known}
    gpu, disk = _gpu(kind), kind.storage.size_in_gigabytes
    for region in dict.fromkeys([*public, *sorted(stocked), *last_country]):
        price = public.get(region, kind).of(spot)
        price = kind.of(spot) if price is None else price
        if not price:
            continue
        # Stock is told once, by the offer of the location that has it.
        untold = availability is None or (region is None and bool(stocked))
        stock: Stock = "unknown" if untold else stock_of(region in stocked)
        yield Listing(
            instance_name=kind.instance_type,
            gpu_count=kind.gpu.number_of_gpus,
            region=region,
            spot=spot,
            price=price,
            currency=kind.currency,
            stock=stock,
            gpu=gpu,
            cpu=kind.cpu.number_of_cores,
            cpu_arch="arm" if gpu and gpu.on_grace else None,
            memory=kind.memory.size_in_gigabytes,
            disk_size=disk,
            country=region and (countries.get(region) or last_country.get(region) or COUNTRIES.get(region[:3])),
            network_volumes=None if disk else True,
            shared_memory=True,
            flags=() if disk else (EXTRAS_MAY_APPLY,),
            listed=region in public or region in stocked,
        )


PROVIDER = Provider(
    title="Verda",
    scrape=scrape,
    country_of=lambda region: COUNTRIES.get(region[:3]),
    reports_stock="with a key",
    checked_against="examples, and figures from real replies",
    keys=(
        Key("VERDA_CLIENT_ID", required=False, gives="stock"),
        Key("VERDA_CLIENT_SECRET", required=False, gives="stock"),
    ),
    rate=(5, 1),
)
