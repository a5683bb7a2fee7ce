"""This module defines an offer as a scraper reports it, and derives the offer's id."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, get_args

from .fees import FeeDetail
from .gpus import Gpu

Stock = Literal["in_stock", "sold_out", "unknown"]
CpuArch = Literal["x86", "arm"]
MachineKind = Literal["vm", "container", "bare_metal"]
Continent = Literal["europe", "north-america", "south-america", "asia", "africa", "oceania"]
MACHINE_KINDS: tuple[MachineKind, ...] = get_args(MachineKind)
CPU_ARCHITECTURES: dict[str, CpuArch] = {  # The keys are all the known spellings.
    **dict.fromkeys(("x86", "x86_64", "amd64"), "x86"),
    **dict.fromkeys(("arm", "arm64", "aarch64"), "arm"),
}
# "rdma" means an RDMA network of unknown kind.
FABRICS = ("infiniband", "efa", "roce", "rdma", "gpudirect-tcpx", "gpudirect-tcpxo", "ethernet")

# These flags mean the same for every provider.
TYPICAL_SPECS = "typical-specs"  # vCPU, RAM or disk are usual or assumed values, not reported ones.
ESTIMATED_PRICE = "estimated-price"  # The price is a past bid or a figure from a rule, and not a firm quote.
EXTRAS_MAY_APPLY = "extras-may-apply"  # CPU, RAM or disk may be billed on top.
SIZED_AT_LAUNCH = "sized-at-launch"  # The renter chooses vCPU and RAM.
NOT_OFFERED = "not-offered"  # It has a price, but could not be launched in that region when last checked.
RACK_ONLY = "rack-only"  # It is rented only in multiples of provider_data's `min_instances`.
FLAGS = (TYPICAL_SPECS, ESTIMATED_PRICE, EXTRAS_MAY_APPLY, SIZED_AT_LAUNCH, NOT_OFFERED, RACK_ONLY)
UNRENTABLE = frozenset({NOT_OFFERED, RACK_ONLY})


@dataclass(frozen=True, slots=True, kw_only=True)
class Listing:
    """A listing is one thing that can be rented, at its whole price. An unknown value is None, never 0."""

    # These fields and the provider's name make the offer's id.
    instance_name: str
    gpu_count: float = 0
    region: str | None = None
    zone: str | None = None
    tier: str | None = None
    spot: bool = False
    native_key: str | None = None  # This is whatever else tells the provider's offers apart.

    price: float  # This is the price of an hour of the whole instance, in `currency`.
    currency: str = "USD"
    stock: Stock = "unknown"
    gpu: Gpu | None = None  # This describes the whole card, even if `gpu_count` is a fraction of one.
    cpu: float | None = None
    cpu_arch: CpuArch | None = None
    memory: float | None = None  # GB of 2^30 bytes.
    disk_size: float | None = None  # GB. None means that the renter chooses the size at launch.
    country: str | None = None
    cloud: str | None = None  # The underlying cloud of a reseller's offer.
    network_volumes: bool | None = None
    shared_memory: bool | None = None  # Whether the renter can set the size of /dev/shm.
    flags: tuple[str, ...] = ()
    provider_data: Mapping[str, Any] = field(default_factory=dict)
    machine_kind: MachineKind | None = None
    continent: Continent | None = None  # This is for providers that name a continent but no country.
    cuda_version: str | None = None  # This is the newest CUDA that a free host's driver runs, such as "12.10".
    stock_count: int | None = None  # How many of this offer are free.
    # Fees are in `currency`, and 0 is free. What is None here is taken from the provider's table of fees.
    disk_price: float | None = None  # This is the price of a GB beyond `disk_size`, for 730 hours.
    volume_price: float | None = None  # This is the price of a GB of network volume, for 730 hours.
    egress_price: float | None = None  # This is the price of a GB in the first paid tier.
    ingress_price: float | None = None
    billing_step: float | None = None  # Seconds.
    fabric: str | None = None  # This is the network between machines, in lower case, if the price includes it.
    fabric_gbps: float | None = None
    terms: Mapping[int, float] | None = None  # This maps months of commitment to the price of an hour.
    interruption: str | None = None  # The provider's own band, such as "5-10%".
    fee_details: Mapping[str, FeeDetail] | None = None
    # This is False for an offer that the reply did not name. Such a listing updates a known offer, and never adds one.
    listed: bool = True


IDENTIFYING = ("instance_name", "gpu_count", "region", "zone", "tier", "spot", "native_key")


def offer_id(provider: str, listing: Listing) -> str:
    """Return an offer's id. The id is part of the stored format, so a change here would split every history."""
    return id_of([json.dumps(provider), *(identity_text(name, getattr(listing, name)) for name in IDENTIFYING)])


@lru_cache(4096, typed=True)
def identity_text(name: str, value: Any) -> str:
    """Return one of the identifying fields as normalised JSON."""
    if name == "gpu_count":
        value = f"{value:.4f}".rstrip("0").rstrip(".")
    elif name == "spot":
        value = bool(value)
    elif name != "instance_name":
        value = value or None
    return json.dumps(value)


def id_of(texts: Iterable[str]) -> str:
    """Return the id for an offer's identifying fields, which is the first 60 bits of their hash.

    The id is in base 32, because a spreadsheet may read hexadecimal digits as a number.
    """
    return base64.b32encode(hashlib.sha256(f"[{','.join(texts)}]".encode()).digest()[:10])[:12].decode().lower()


def stock_of(available: bool) -> Stock:
    """Return "in_stock" if the offer is available, and otherwise "sold_out"."""
    return "in_stock" if available else "sold_out"


def machine_kind_of(text: str) -> MachineKind | None:
    """Return the kind of machine that a text such as `VM`, `bare-metal` or `baremetal` names, or None."""
    letters = re.sub("[^a-z]", "", text.lower())
    spellings: dict[str, MachineKind] = {kind.replace("_", ""): kind for kind in MACHINE_KINDS}
    return "vm" if letters == "virtualmachine" else spellings.get(letters)
