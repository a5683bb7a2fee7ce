"""SkyPilot's catalog files, version 8: `<cloud>/vms.csv`."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ..catalog.api import Catalog
from ..model.offer import Offer
from ..model.places import COUNTRY_NAMES, GROUPS
from ..store.blobs import Blobs
from .exporting import Report, offers_of, to_csv
from .left_out import LeftOutError
from .skypilot_names import RUNPOD_KEYS

Row = dict[str, Any]

_COLUMNS = (
    *("InstanceType", "AcceleratorName", "AcceleratorCount", "vCPUs", "MemoryGiB", "GpuInfo"),
    *("Price", "SpotPrice", "Region"),
)
_CONTINENTS = {
    "europe": "EU",
    "north-america": "NA",
    "south-america": "SA",
    "asia": "AS",
    "africa": "AF",
    "oceania": "OC",
}
# The sizes that boot only first-generation images, by Azure's Resource SKUs of May 2026.
_AZURE_V1_ONLY = re.compile(r"Standard_(A\d+m?_v2|D\d+(_v[23](_Promo)?)?|E\d+_v3|[FG]\d+)")
_VERDA_NAMES = {"A6000": "RTX-A6000", "RTX6000Ada": "RTX-6000-Ada", "RTXPRO6000": "RTX-PRO-6000"}


def _runpod(offer: Offer) -> Row:
    if not offer.country:
        raise LeftOutError("in an unknown country")
    place = {"Region": offer.country, "AvailabilityZone": offer.region}
    if not offer.gpu_count:
        return place
    if not (key := RUNPOD_KEYS.get(offer.instance_name)):
        raise LeftOutError("with a GPU that SkyPilot cannot launch")
    return place | {"InstanceType": f"{offer.gpu_count:g}x_{key}_SECURE", "AcceleratorName": key}


def _lambda(offer: Offer) -> Row:
    words = offer.instance_name.upper().split("_")
    if not offer.gpu_count or len(words) < 3:
        return {}
    return {"AcceleratorName": "A100-80GB" if words[2:4] == ["A100", "80GB"] else words[2]}


def _verda(offer: Offer) -> Row:
    name = offer.gpu_name or ""
    sized = "A100-80GB" if (name, offer.gpu_memory) == ("A100", 80) else _VERDA_NAMES.get(name, offer.gpu_name)
    return {"UpstreamCloudId": offer.instance_name, "AcceleratorName": sized}


def _azure(offer: Offer) -> Row:
    row = {"Generation": "V1" if _AZURE_V1_ONLY.fullmatch(offer.instance_name) else "V2"}
    larger = (offer.gpu_name, offer.gpu_memory) in (("A100", 80), ("V100", 32))
    return row | ({"AcceleratorName": f"{offer.gpu_name}-{offer.gpu_memory:g}GB"} if larger else {})


def _nebius(offer: Offer) -> Row:
    platform = offer.instance_name.partition(" ")[0].split("-")
    name = platform[1].upper() if offer.gpu_count and platform[1:] else offer.gpu_name
    return {"InstanceType": offer.instance_name.replace(" ", "_"), "AcceleratorName": name}


def _vast(offer: Offer) -> Row:
    continent = next((code for name, code in _CONTINENTS.items() if offer.country in GROUPS[name]), None)
    if not continent or not offer.country:
        raise LeftOutError("in an unknown country")
    # A launch searches again with these as floors. Rounded down, they outlast a change of the cheapest machine.
    cpu, memory = (2 ** max(math.floor(math.log2(size or 1)), 0) for size in (offer.cpu, offer.memory))
    name = re.sub(r"(Ti|PCIE|SXM4|SXM|NVL)$", "", offer.instance_name.replace(" ", "").replace("Ada", "-Ada"))
    return {
        "InstanceType": f"{offer.gpu_count:g}x-{offer.instance_name.replace(' ', '_')}-{cpu}-{memory * 1024}",
        "AcceleratorName": re.sub(r"^Tesla|^Q(?=RTX)|(?<=RTX\d0\d0)[SD]$", "", name),
        "vCPUs": cpu,
        "MemoryGiB": memory,
        "Region": f"{COUNTRY_NAMES[offer.country]}, {offer.country}, {continent}",
        "HostingType": int(offer.tier == "secure"),
    }


@dataclass(frozen=True)
class Cloud:
    provider: str
    naming: Callable[[Offer], Row]  # Where its rows differ from the plain ones.
    extra_columns: tuple[str, ...] = ()


CLOUDS = {
    "runpod": Cloud("runpod", _runpod, ("AvailabilityZone",)),
    "lambda": Cloud("lambdalabs", _lambda),
    "verda": Cloud("verda", _verda, ("UpstreamCloudId",)),
    "azure": Cloud("azure", _azure, ("Generation",)),
    "nebius": Cloud("nebius", _nebius),
    "vast": Cloud("vastai", _vast, ("HostingType",)),
}
_NOT_WRITTEN = {
    "aws": "SkyPilot wants a row for each zone, and our offers are by region",
    "gcp": "SkyPilot wants machines and GPUs priced apart, and our prices are whole",
    "oci": "SkyPilot wants regions and zones, and Oracle's price list names none",
}


def export_skypilot(catalog: Catalog, blobs: Blobs) -> list[Report]:
    """A cloud with nothing to write keeps the file that it has."""
    reports = []
    for name, cloud in CLOUDS.items():
        reports.append(report := Report(name))
        rows = _rows(offers_of(catalog, cloud.provider, report) or (), cloud, report)
        if rows:
            blobs.write(f"{name}/vms.csv", to_csv((*_COLUMNS, *cloud.extra_columns), rows))
        report.rows = len(rows)
        report.warning = report.warning or (None if rows else "none of its offers can be written")
    written = {cloud.provider for cloud in CLOUDS.values()}
    others = [name for name in catalog.providers() if name not in written]
    return reports + [
        Report(name, warning=_NOT_WRITTEN.get(name, "this export has no naming for it")) for name in others
    ]


def _rows(offers: Iterable[Offer], cloud: Cloud, report: Report) -> list[Row]:
    """SkyPilot allows one row for a type and zone, and one on-demand price for a type and region."""
    rows: dict[tuple[str, str, str | None], Row] = {}
    prices: dict[tuple[str, str, bool], float] = {}
    # Sold-out offers stay, because SkyPilot raises on the cost of a type that is gone. In a clash they give way.
    for offer in sorted(offers, key=lambda offer: (offer.stock == "sold_out", offer.spot, offer.price)):
        try:
            row = _row(offer, cloud)
        except LeftOutError as reason:
            report.left_out[str(reason)] += 1
            continue
        kept = rows.setdefault((row["InstanceType"], row["Region"], row.get("AvailabilityZone")), row)
        column = "SpotPrice" if offer.spot else "Price"
        if column in kept or kept.get("HostingType") != row.get("HostingType"):
            report.left_out["with the name and place of another offer"] += 1
        else:
            kept[column] = prices.setdefault((row["InstanceType"], row["Region"], offer.spot), offer.price)
    return sorted(rows.values(), key=lambda row: (row["InstanceType"], row["Region"], row.get("AvailabilityZone")))


def _row(offer: Offer, cloud: Cloud) -> Row:
    if not offer.region:
        raise LeftOutError("with no region")
    if not offer.cpu or not offer.memory or (offer.gpu_count and not offer.gpu_memory):
        raise LeftOutError("with unknown vCPUs, RAM or GPU memory")
    row: Row = {
        "InstanceType": offer.instance_name,
        "AcceleratorName": offer.gpu_name,
        "AcceleratorCount": offer.gpu_count or None,
        "vCPUs": offer.cpu,
        "MemoryGiB": offer.memory,
        "Region": offer.region,
    } | cloud.naming(offer)
    if offer.gpu_memory:
        each = round(offer.gpu_memory * 1024)
        gpu = {"Name": row["AcceleratorName"], "Count": offer.gpu_count, "MemoryInfo": {"SizeInMiB": each}}
        row["GpuInfo"] = repr({"Gpus": [gpu], "TotalGpuMemoryInMiB": round(each * max(offer.gpu_count, 1))})
    return row
