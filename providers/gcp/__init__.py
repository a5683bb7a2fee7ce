"""Google Compute Engine: the machine types of each zone, priced as sums of SKUs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote

from gpuhunt_catalog.scrape import (
    ESTIMATED_PRICE,
    EXTRAS_MAY_APPLY,
    FeeTable,
    HttpError,
    Listing,
    OpenPart,
    Provider,
    Scrape,
    ScrapeError,
)

from . import facts, login
from .api import PROJECTS, SKUS, AcceleratorType, Inventory, MachineType, list_skus, list_types, region_of
from .egress import Egress
from .fees import Fees
from .machines import Configuration, configurations, facts_of, series_of
from .rates import ON_DEMAND, SPOT, Rates, Sku

# A poll takes about a hundred requests, and Google's prices can be 12 hours old as it is.
REFRESH_HOURS = 6


def scrape(scrape: Scrape) -> None:
    hours = scrape.options.get("refresh_hours", REFRESH_HOURS)
    if isinstance(hours, bool) or not isinstance(hours, int | float) or not 0 <= hours <= 168:
        raise ScrapeError("providers.gcp.options.refresh_hours must be a number from 0 to 168.")
    if max(map(scrape.age, scrape.known_parts), default=timedelta.max) < timedelta(hours=hours):
        scrape.note(f"not asked: its prices were checked less than {hours:g} hours ago")
        return
    rates, fees, inventory = _fetch(scrape)
    listed: set[str] = set()
    priced: set[str] = set()
    for region in sorted({*map(region_of, inventory.machines), *inventory.faults, *scrape.known_parts}):
        with scrape.part(region) as part:
            _check_whole(part, inventory, region)
            zones = [zone for zone in inventory.machines if region_of(zone) == region]
            offers: list[Listing] = []
            for zone in zones:
                for configuration in _configurations(part, inventory, zone):
                    listed.add(series_of(configuration.offer.instance_name))
                    offers += _offers(part, configuration, zone, rates, fees)
            if zones and not offers and part.known:
                cause = f": {part.skipped[0].reason}" if part.skipped else ""
                raise ScrapeError(f"the SKUs no longer price any machine in {region}{cause}")
            priced |= {series_of(offer.instance_name) for offer in offers}
            part.add(*offers)
    if unpriced := sorted(listed - priced):
        scrape.note(f"left out the series {', '.join(unpriced)}: no SKUs are known to price them")
    if unknown := _unknown_gpus(inventory):
        scrape.note(f"left out {', '.join(unknown)}: not in providers/gcp/facts.py")
    for what, cause in fees.faults.items():
        scrape.note(f"left out some {what}: {cause}")


def _fetch(scrape: Scrape) -> tuple[Rates, Fees, Inventory]:
    headers = {"authorization": f"Bearer {scrape.token(lambda: login.log_in(scrape))}"}
    if not (project := scrape.key(login.PROJECT.name)):
        raise ScrapeError(f"the service account's key names no project. Set {login.PROJECT.name}.")
    try:
        items = list(list_skus(scrape.api(SKUS, headers=headers)))
        skus = scrape.records(Sku, items, name=None)
        rates = Rates(skus, whole=len(skus) == len(items))
        inventory = list_types(scrape.api(f"{PROJECTS}/{quote(project, safe='')}", headers=headers))
        return rates, Fees(rates, Egress(skus)), inventory
    except HttpError as error:
        # A refusal may name the project by its number.
        for number in re.findall(rb"project\w*\W{1,3}(\d{6,})", error.reply.content):
            scrape.secret(number.decode())
        raise


def _check_whole(part: OpenPart, inventory: Inventory, region: str) -> None:
    if region in inventory.faults:
        raise ScrapeError(inventory.faults[region])
    # The last page has no token, so one that has lost its token looks the same.
    for zone in sorted({offer.zone or "" for offer in part.known}):
        if inventory.accelerators.get(zone) and zone not in inventory.machines:
            raise ScrapeError(f"the list of machine types is not whole: it lacks {zone}, which still has accelerators")


def _configurations(part: OpenPart, inventory: Inventory, zone: str) -> Iterator[Configuration]:
    try:
        accelerators = part.records(AcceleratorType, inventory.accelerators[zone], name=None)
    except ScrapeError as error:
        # Only the GPUs that attach to N1 machines need them.
        part.skip(None, f"the accelerator types of {zone}: {error}")
        accelerators = []
    on_sale = [kind for kind in accelerators if kind.on_sale]
    for machine in part.records(MachineType, inventory.machines[zone], name="name"):
        if machine.on_sale:
            try:
                yield from configurations(machine, on_sale)
            except ScrapeError as error:
                part.skip(machine.name, str(error))


def _unknown_gpus(inventory: Inventory) -> list[str]:
    kinds = (kind for zone in inventory.accelerators.values() for kind in zone if isinstance(kind, dict))
    names = {kind["name"] for kind in kinds if isinstance(kind.get("name"), str)}
    known = {*facts.GPUS, *facts.RETIRED_GPUS, *facts.TPUS}
    # "-vws" is the same card with a workstation licence.
    return sorted(name for name in names - known if not name.endswith("-vws"))


def _offers(part: OpenPart, configuration: Configuration, zone: str, rates: Rates, fees: Fees) -> Iterator[Listing]:
    offer, region = configuration.offer, region_of(zone)
    if _has_lost_its_ssd(part, offer):
        part.skip(offer.instance_name, "it no longer gives bundledLocalSsds, which are part of its price")
        return
    for spot in (True,) if re.fullmatch(facts.NOT_ON_DEMAND, offer.instance_name) else (False, True):
        try:
            price = rates.quote(configuration.charges, region, SPOT if spot else ON_DEMAND)
        except ScrapeError as error:
            part.skip(offer.instance_name, str(error))
            continue
        if price:
            flags = offer.flags if price.essential else (*offer.flags, ESTIMATED_PRICE)
            country = facts.country_of(region)
            priced = replace(offer, region=region, zone=zone, country=country, spot=spot, price=price.usd, flags=flags)
            with_fees = fees.with_egress(fees.with_disk(priced, region), region)
            yield fees.with_terms(with_fees, configuration.charges, region)


def _has_lost_its_ssd(part: OpenPart, offer: Listing) -> bool:
    """A machine type that never gave the size of its SSD is published without the SSD, and is flagged."""
    if EXTRAS_MAY_APPLY not in offer.flags:
        return False
    return any("local_ssd_gb" in known.provider_data for known in part.known_as(offer.instance_name))


PROVIDER = Provider(
    title="Google Cloud",
    console="https://console.cloud.google.com/compute",
    scrape=scrape,
    country_of=facts.country_of,
    facts_of=facts_of,
    fees=FeeTable(Path(__file__).with_name("fees.toml")),
    reports_stock="no",
    checked_against="the vendor's schema, recorded SKU descriptions and a few recorded rates; no whole reply",
    keys=(login.CREDENTIALS, login.PROJECT),
    options=("refresh_hours",),
    rate=(4, 1),
    timeout=60,
    deadline=600,
)
