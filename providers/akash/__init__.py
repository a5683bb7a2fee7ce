"""Akash Network: containers on independent hosts, which bid for each order.

An offer is one GPU of one model at one host, priced at a past bid of that host. Free GPUs are summed over a
host's machines, so nothing says that several can be had together.
"""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field

from gpuhunt_catalog.scrape import (
    ESTIMATED_PRICE,
    EXTRAS_MAY_APPLY,
    SIZED_AT_LAUNCH,
    Api,
    CamelRecord,
    Detail,
    Facts,
    Listing,
    OpenPart,
    Provider,
    Scrape,
    ScrapeError,
    parse_gpu,
    stock_of,
)

from .bids import BestBid, Bid
from .hosts import PERSISTENT_CLASSES, Card, Host, continent_of, country_of

BASE = "https://console-api.akash.network/v1"
MOST_FREE = 100_000  # Hosts count their own GPUs, and the whole network has some hundreds.


class Allocation(CamelRecord):
    allocatable: float
    allocated: float

    @property
    def free(self) -> float:
        return max(self.allocatable - self.allocated, 0)


class Holder(Allocation):
    owner: str


class Holders(CamelRecord):
    providers: list[Holder] | None = None


class Bidder(CamelRecord):
    provider: Holder
    best_bid: BestBid


class NetworkPrice(CamelRecord):
    med: float


class Model(Card):
    price: Detail[NetworkPrice] = None
    # The lists of hosts come only with `debug=true`, which Akash's schema does not promise.
    provider_availability: Holders
    providers_with_best_bid: list[Bidder] | None = None

    @property
    def names_hosts(self) -> bool:
        return self.provider_availability.providers is not None and self.providers_with_best_bid is not None


class Models(CamelRecord):
    models: list[Any] = Field(min_length=1)  # Sold-out models stay listed, so none at all is a fault.


class Installed(Allocation):
    model: str
    ram: str
    interface: str


class ByVendor(CamelRecord):
    details: dict[str, list[Installed]]


class Inventory(CamelRecord):
    gpus: ByVendor


@dataclass(frozen=True)
class Supply:
    """One host's GPUs of one model."""

    card: Card
    owner: str
    free: float
    bid: Bid | None


def scrape(scrape: Scrape) -> None:
    api = scrape.api(BASE)
    with scrape.part("gpus") as part:
        raw = api.get("/gpu-prices", {"debug": "true"}).parse(Models).models
        models = part.records(Model, raw, name=lambda item: Card.model_validate(item).name)
        hosts = {host.owner: host for host in part.records(Host, api.get("/providers").parse(list[Any]), name=None)}
        if not hosts:
            raise ScrapeError("the reply lists no provider, though offline ones stay listed")
        if any(model.names_hosts for model in models):
            supplies = [supply for model in models for supply in _bid_for(part, model)]
        else:
            scrape.note("the reply has no bids of single hosts, so prices are the network's medians")
            supplies = _ask_each_host(scrape, api, models, list(hosts.values()))

        # A bid drops out of the reply after 31 days, which says nothing of the host's stock.
        last_bids = {
            (offer.instance_name, offer.native_key): Bid(offer.price, offer.provider_data.get("bid_at"))
            for offer in part.known
        }
        unpriced = 0
        for supply in supplies:
            bid = supply.bid or last_bids.get((supply.card.name, supply.owner))
            if bid is None:
                unpriced += 1
            elif supply.owner not in hosts:
                part.skip(supply.card.name, "its host is not in the list of providers")
            elif offer := _offer(supply, hosts[supply.owner], bid):
                part.add(offer)
            else:
                part.skip(supply.card.name, "names no GPU model")
        if unpriced:
            scrape.note(f"offers left out for want of a bid to price them: {unpriced}")


def _bid_for(part: OpenPart, model: Model) -> list[Supply]:
    if not model.names_hosts:
        part.skip(model.name, "it lacks the lists of hosts and bids that other models have")
        return []
    bids = {bidder.provider.owner: bidder.best_bid.for_one_gpu() for bidder in model.providers_with_best_bid or ()}
    return [
        Supply(model, holder.owner, holder.free, bids.get(holder.owner))
        for holder in model.provider_availability.providers or ()
    ]


def _ask_each_host(scrape: Scrape, api: Api, models: list[Model], hosts: list[Host]) -> list[Supply]:
    medians = {model.name: Bid(model.price.med, None) for model in models if model.price}
    supplies: list[Supply] = []

    def ask(host: Host) -> None:
        for vendor, rows in api.get("/gpu", {"provider": host.owner}).parse(Inventory).gpus.details.items():
            for row in rows:
                card = Card(vendor=vendor, model=row.model, ram=row.ram, interface=row.interface)
                supplies.append(Supply(card, host.owner, row.free, medians.get(card.name)))

    if not any(host.gpu_models for host in hosts):
        raise ScrapeError("neither reply says which hosts have GPUs (providersWithBestBid, gpuModels)")
    # A host that does not say whether it has GPUs is asked too.
    scrape.each(ask, [host for host in hosts if host.is_online and host.gpu_models != []])
    return sorted(supplies, key=lambda supply: (supply.card.name, supply.owner))


def _offer(supply: Supply, host: Host, bid: Bid) -> Listing | None:
    card = supply.card
    gpu = parse_gpu(f"{card.model} {card.ram}", form=card.interface, vendor=card.vendor)
    if gpu is None:
        return None
    classes = sorted(host.storage_classes(persistent=True) & PERSISTENT_CLASSES)
    sets_shared_memory = "ram" in host.storage_classes(persistent=False)
    # The counts go on including a host for three hours after it went offline.
    free = supply.free if host.is_online else 0
    offer = Listing(
        instance_name=card.name,
        gpu_count=1,
        region=host.region,
        tier=host.tier,
        native_key=host.owner,
        price=bid.price,
        stock=stock_of(free >= 1),
        stock_count=int(free) if free <= MOST_FREE else None,
        gpu=gpu,
        cpu_arch=host.cpu_arch,
        country=host.located_in,
        network_volumes=bool(classes) if host.storage_is_known else None,
        shared_memory=sets_shared_memory if host.storage_is_known else None,
        flags=(ESTIMATED_PRICE, EXTRAS_MAY_APPLY, SIZED_AT_LAUNCH),
        provider_data={"gpu": host.selector(card), "storage_classes": classes, "bid_at": bid.made_at},
    )
    return replace(offer, **facts_of(offer))


def facts_of(offer: Listing) -> Facts:
    facts = Facts(machine_kind="container")
    if offer.gpu and offer.gpu.on_grace:
        facts["cpu_arch"] = "arm"
    if offer.region and not offer.country:
        facts["continent"] = continent_of(offer.region)
    return facts


PROVIDER = Provider(
    title="Akash Network",
    console="https://console.akash.network",
    scrape=scrape,
    reports_stock="yes",
    checked_against="the vendor's schema and server source; figures from a real reply",
    rate=(5, 1),
    timeout=60,  # Prices take some 16 s when the server's cache is cold.
    country_of=country_of,
    facts_of=facts_of,
    private_fields=("email", "hostUri", "host", "name", "website", "statusPage", "ipLat", "ipLon", "deployment"),
)
