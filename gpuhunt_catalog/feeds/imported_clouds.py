"""Where a peer's rows of one cloud differ from the offers that our scraper would give. One table, for all imports."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..model.gpus import parse_gpu
from ..model.listing import Listing
from ..model.places import country_code
from .from_own import provider_data_in
from .sheets import Row
from .skypilot_names import RUNPOD_IDS

Step = Callable[[Listing, Row], Listing]


def _unchanged(listing: Listing, row: Row) -> Listing:
    return listing


@dataclass(frozen=True, kw_only=True)
class Cloud:
    from_gpuhunt: Step = _unchanged
    from_skypilot: Step = _unchanged
    as_scraped: Callable[[Listing], Listing] = lambda listing: listing  # After either: the scraper's identity.
    # Whether our offer stands for several of a peer's rows, and so takes the cheapest of them.
    is_coarser: Callable[[Listing], bool] = lambda listing: False
    skypilot_sums_gpu_memory: bool = False  # GpuInfo's size is that of all the cards.
    other_names: tuple[str, ...] = ()  # Of its file in a zip.


def _gcp_from_gpuhunt(listing: Listing, row: Row) -> Listing:
    zone = re.fullmatch(r"(.+\d)-[a-z]", listing.region or "")
    return replace(listing, region=zone[1], zone=zone[0]) if zone else listing


def _gcp_as_scraped(listing: Listing) -> Listing:
    if listing.gpu and listing.instance_name.startswith("n1-"):
        return replace(listing, native_key=f"nvidia-tesla-{listing.gpu.name.lower()}")
    return listing


def _lambda_from_gpuhunt(listing: Listing, row: Row) -> Listing:
    def in_gib(size: float | None) -> float | None:
        """gpuhunt turns Lambda's GiB into decimal GB."""
        return round(size / 1.074) if size and size % 1 else size

    return replace(listing, memory=in_gib(listing.memory), disk_size=in_gib(listing.disk_size))


def _runpod_from_gpuhunt(listing: Listing, row: Row) -> Listing:
    """A data center's id has a hyphen, and a Community host's country has none."""
    return replace(listing, tier="secure" if "-" in (listing.region or "") else "community", disk_size=None)


def _runpod_from_skypilot(listing: Listing, row: Row) -> Listing:
    name = listing.instance_name
    pod = re.fullmatch(r"\d+x_(.+)_(SECURE|COMMUNITY)", name)
    gpu_id = RUNPOD_IDS.get(pod[1], pod[1]) if pod else name
    return replace(
        listing,
        instance_name=gpu_id,
        gpu=parse_gpu(gpu_id, form=name) if pod and pod[1] in RUNPOD_IDS else listing.gpu,
        tier=pod[2].lower() if pod else "secure",
        region=listing.zone,
        zone=None,
        country=country_code(listing.region),
        # Old files name no data center, so the country must tell their rows apart.
        native_key=None if listing.zone else listing.region,
    )


def _runpod_as_scraped(listing: Listing) -> Listing:
    return replace(listing, region=None, country=None, native_key=None) if listing.tier == "community" else listing


def _vast_from_skypilot(listing: Listing, row: Row) -> Listing:
    machine = re.fullmatch(r"\d+x-(.+)-\d+-\d+", listing.instance_name)
    if not machine:
        return listing
    place = [word.strip() for word in (listing.region or "").split(",")]
    country, hosting = country_code(place[-2] if place[1:] else None), row.number("hostingtype")
    memory = listing.gpu.memory if listing.gpu else None
    return replace(
        listing,
        instance_name=machine[1].replace("_", " "),
        gpu=parse_gpu(machine[1], memory, form="SXM" if machine[1] == "H200" else ""),
        region=country,
        country=country,
        tier=None if hosting is None else "secure" if hosting else "community",
        native_key=f"{memory:g}GB" if memory else None,
    )


CLOUDS = {
    "aws": Cloud(as_scraped=lambda listing: replace(listing, zone=None), is_coarser=lambda listing: True),
    "gcp": Cloud(from_gpuhunt=_gcp_from_gpuhunt, as_scraped=_gcp_as_scraped),
    "lambdalabs": Cloud(from_gpuhunt=_lambda_from_gpuhunt),
    "nebius": Cloud(
        from_gpuhunt=lambda listing, row: replace(listing, provider_data=provider_data_in(row)),
        from_skypilot=lambda listing, row: replace(listing, instance_name=listing.instance_name.replace("_", " ", 1)),
    ),
    "oci": Cloud(as_scraped=lambda listing: replace(listing, region=None, zone=None), is_coarser=lambda listing: True),
    "runpod": Cloud(
        from_gpuhunt=_runpod_from_gpuhunt,
        from_skypilot=_runpod_from_skypilot,
        as_scraped=_runpod_as_scraped,
        is_coarser=lambda listing: listing.tier == "community",
    ),
    "vastai": Cloud(from_skypilot=_vast_from_skypilot, is_coarser=lambda listing: True, skypilot_sums_gpu_memory=True),
    "verda": Cloud(other_names=("datacrunch",)),
}
